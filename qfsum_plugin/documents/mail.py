"""Mail, as one message or as a mailbox."""

import contextlib
import email
import email.policy
import mailbox
import re
from collections.abc import Iterator
from email.message import EmailMessage, MIMEPart
from pathlib import Path

from qfsum_plugin.documents.converted import Converted
from qfsum_plugin.documents.decoding import decode
from qfsum_plugin.documents.limits import check_text_length, explain, read_at_most, read_bytes
from qfsum_plugin.documents.mail_text import GREETING, own_words
from qfsum_plugin.documents.writer import Writer
from qfsum_plugin.errors import QfsumError

MAX_MEGABYTES = 100  # Of one message. A mailbox is read a message at a time, at any size.

# Mail programs name these character sets but write in the larger ones.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "iso-8859-1": "cp1252"}
_PREFIXES = re.compile(r"(?:\s*(?:re|fwd?|回复|回覆|答复|转发|轉寄) ?[:：])*", re.IGNORECASE)
_FORWARD = re.compile(r"\s*(?:fw|转|轉)", re.IGNORECASE)
_HEADERS = {"from", "to", "subject", "date", "content-type", "received"}
_SIGNATURES = """//*[contains(@class, 'signature') or @id='Signature'
    or contains(translate(@style, ' ', ''), 'display:none')]"""
_QUOTES = """//blockquote[@type='cite']
    | //*[contains(@class, 'gmail_quote') or contains(@class, 'yahoo_quoted')]"""


def read(path: Path) -> Iterator[Converted]:
    if path.suffix.lower() == ".mbox":
        yield from _read_mailbox(path)
    else:
        yield _convert(read_bytes(path, MAX_MEGABYTES).removeprefix(b"\xef\xbb\xbf"))


def _read_mailbox(path: Path) -> Iterator[Converted]:
    with path.open("rb") as file:
        if not file.read(1000).lstrip().startswith(b"From "):
            raise QfsumError("it is not a mailbox: it does not open with a 'From ' line")
    with contextlib.closing(mailbox.mbox(path, create=False)) as box:
        for number, key in enumerate(box.iterkeys(), 1):
            try:
                data = read_at_most(box.get_file(key), MAX_MEGABYTES, "the message")  # type: ignore[arg-type]
                # A mailbox escapes lines that open with "From ", which then look like quotes.
                message = _convert(data.replace(b"\n>From ", b"\nFrom "))
            except Exception as error:
                message = Converted("", problem=explain(error))
            message.name = f"message {number}"
            yield message


def _convert(data: bytes) -> Converted:
    data = data if b"\n" in data else data.replace(b"\r", b"\n")
    message: EmailMessage = email.message_from_bytes(data, policy=email.policy.default)
    if _HEADERS.isdisjoint(map(str.lower, message.keys())):
        raise QfsumError("it is not mail: it has no headers")
    subject = str(message.get("subject", ""))
    is_forward = bool(_FORWARD.match(subject))
    text = _body(message, "plain", is_forward).strip() or _body(message, "html", is_forward)
    check_text_length(len(text) // 2)  # Before the slow part; half may be quoted.
    text = own_words(text, is_forward)
    writer = Writer()
    if greeting := GREETING.match(text):
        writer.heading(greeting[0])
        text = text[greeting.end() :]
    writer.paragraph(text)
    converted = writer.finish(if_empty="the message has no text of its own")
    converted.title = " ".join(_PREFIXES.sub("", subject, count=1).split())
    return converted


def _body(message: EmailMessage, kind: str, is_forward: bool) -> str:
    part = message.get_body((kind,))
    if part is None:
        return ""
    text = _decoded(part)
    if kind == "html":
        from qfsum_plugin.documents import markup

        tree = markup.parse(text, _SIGNATURES if is_forward else f"{_SIGNATURES} | {_QUOTES}")
        return "\n\n".join(block for block, _ in markup.tree_blocks(tree))
    if " \n" in text and str(part.get_param("format")).lower() == "flowed":
        # A line that ends in a space runs on (RFC 3676), unless it is quoted or opens a signature.
        space = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        text = re.sub(r"(?m)^(?!>|-- $) ?(.*) \n(?!>|-- $|\n)", rf"\1{space}", text)
    return text


def _decoded(part: MIMEPart) -> str:
    data = part.get_payload(decode=True)
    assert isinstance(data, bytes)
    charset = part.get_content_charset("us-ascii")
    try:
        return data.decode(_SUPERSETS.get(charset, charset)).replace("\r\n", "\n")
    except LookupError, UnicodeError:  # The sender named no character set, or a wrong one.
        return decode(data)
