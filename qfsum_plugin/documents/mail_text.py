"""Tells what the sender of a message wrote from quoted replies and signatures."""

import re

from qfsum_plugin.documents.writer import is_finished
from qfsum_plugin.text.words import count_words

GREETING = re.compile(
    r"(?i:hi|hello|hey|dear|good (?:morning|afternoon))\b(?: [\w.'-]+){0,3}[,:!]?\n"
    r"|\w{0,10}[，,]?[您你家位]好[，：！,:!]?\n"
)
_FROM = r"\*?(?:From|发件人|寄件者)\*? ?[:：]"
_FIELD = (
    r"\*?(?:Sent|Date|To|Cc|Subject|Reply-To|Importance"
    r"|发送时间|时间|日期|寄件日期|收件[人者]|抄送|主[题旨])\*? ?[:：]"
)
# Outlook and others put an earlier message under a copy of its headers, with no quote marks.
_EARLIER_MESSAGE = re.compile(
    rf"^ *(?:-{{2,20}} ?(?:Original Message|原始邮件|原始郵件) ?-{{2,20}}$"
    rf"|{_FROM}.*(?:\n\n? *{_FIELD}.*){{2,}})",
    re.MULTILINE | re.IGNORECASE,
)
_FORWARD_LINE = re.compile(
    r"^(?:-{2,20} ?(?:Forwarded message|转发).*|Begin forwarded message:)$",
    re.MULTILINE | re.IGNORECASE,
)
_ATTRIBUTION = re.compile(
    r"^(?:On (?=.{0,40}\d).{0,200}(?:\n.{0,100})?wrote:"
    r"|.{0,200}写道[:：]|.{0,100}(?:wrote|writes):)"
    r"(?=\n+ {0,3}>|\s*\Z)",
    re.MULTILINE,
)
_QUOTED_LINE = re.compile(r"^ {0,3}>(?![=\d]).*", re.MULTILINE)
_SIGNATURE_LINE = re.compile(r"^--$", re.MULTILINE)
_BOILERPLATE = re.compile(
    r"^(?:[-_=*]{3,}$|(?:Sent from my|Get Outlook for|发自我的).{0,40}$"
    r"|(?:CONFIDENTIALITY NOTICE|DISCLAIMER:|本邮件及其?附件"
    r"|This (?:e-?mail|message)\b[^.]{0,100}(?:confidential|privileged)"
    r"[\s\S]{0,200}?(?:intended|in error))"
    r".*(?:\n.+)*)",
    re.MULTILINE,
)
_CLOSING = re.compile(
    r"(?:(?:(?:best|kind|warm|thanks and) )?regards|best(?: wishes)?|all the best|cheers|yours"
    r"|(?:many )?thanks|thank you|(?:yours )?(?:sincerely|faithfully|truly)"
    r"|谢谢|謝謝|此致|祝好|顺[祝颂]商祺)[,.!，。！]?",
    re.IGNORECASE,
)
_LIST_ITEM = re.compile(r"[-*•]\s|\d+[.)、]")
_MAX_SIGNATURE_LINES = 12


def own_words(body: str, is_forward: bool) -> str:
    """A forwarded message counts as the sender's own words, since it is what they sent."""
    body = "\n".join(map(str.rstrip, body.split("\n")))
    is_reply = not is_forward
    if "orwarded" in body or "转发" in body:
        body, forwards = _FORWARD_LINE.subn("", body)
        is_reply = is_reply and not forwards
    if not is_reply:
        body = re.sub(r"(?m)^> ?", "", _ATTRIBUTION.sub("", body))
    messages = _EARLIER_MESSAGE.split(body)
    return "\n\n".join(map(_unsigned, messages[:1] if is_reply else messages)).lstrip()


def _unsigned(text: str) -> str:
    if "wrote:" in text or "writes:" in text or "写道" in text:
        text = _ATTRIBUTION.sub("", text)
    text = _SIGNATURE_LINE.split(_QUOTED_LINE.sub("", text), maxsplit=1)[0]
    text, mark, postscript = _BOILERPLATE.sub("", text).partition("\nP.S")
    lines = text.rstrip().split("\n")
    # A closing such as "Thanks," opens a signature if only names and addresses follow it.
    for index in range(len(lines) - 1, max(0, len(lines) - 2 * _MAX_SIGNATURE_LINES), -1):
        line = lines[index].strip()
        if _CLOSING.fullmatch(line) and not GREETING.fullmatch(
            "\n".join(lines[:index]).strip() + "\n"
        ):
            del lines[index:]
        elif _LIST_ITEM.match(line) or count_words(line) > (4 if is_finished(line) else 15):
            break
    return "\n".join([*lines, mark + postscript])
