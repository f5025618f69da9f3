import base64

import pytest
from reading_files import blocks, convert, headings

from qfsum_plugin.documents import read_documents

NEWS = "The lift is out of service on Tuesday."
OUTLOOK = "From: Bo <bo@example.org>\nSent: Monday 3 May\nTo: All\nSubject: Lift\n\n"


def mail(body, subject="Re: Lift", kind="text/plain; charset=utf-8"):
    return f"From: ops@example.org\nSubject: {subject}\nContent-Type: {kind}\n\n{body}\n"


@pytest.mark.parametrize(
    "rest",
    [
        "On Mon, 3 May 2031 at 10:00, Bo Lee <\nbo@example.org> wrote:\n\n> Is it fixed?\n>> No.",
        "在 2031年5月3日，小李 写道：\n> 修好了吗？",
        f"________________\n{OUTLOOK}Is it fixed?",
        "-----Original Message-----\nIs it fixed?",
        "发件人： 小李\n发送时间： 2031年5月3日\n主题： 电梯\n\n修好了吗？",
        "-- \nAnn Lee runs the building and answers within a day.",
        "Best regards,\n\nAnn Lee\nFacilities, Quay Ltd.\n+44 20 7946 0000\n\nSent from my phone",
        "Thanks,\nAnn\n\nThis email is confidential and is intended\nonly for its addressee.",
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_quotes_and_signatures_are_dropped(tmp_path, rest, line_end):
    document = convert(
        tmp_path / "a.eml", mail(f"Hi all,\n\n{NEWS}\n\n{rest}").replace("\n", line_end)
    )
    assert blocks(document) == ["Hi all,", NEWS]
    assert (document.title, headings(document)) == ("Lift", ["Hi all,"])


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("> When?\nOn Tuesday.\n> Where?\nUpstairs.", ["On Tuesday.", "Upstairs."]),
        (f"Got it.\n\nThanks!\n\n{NEWS}", ["Got it.", "Thanks!", NEWS]),
        (f"{NEWS}\n\nCheers,\nAnn\n\nP.S. Use the stairs.", [NEWS, "P.S. Use the stairs."]),
        (
            "The lift beside the main door is out of\nservice on Tuesday.",
            ["The lift beside the main door is out of service on Tuesday."],
        ),
        (
            f"See below.\n\n---------- Forwarded message ---------\n{OUTLOOK}{NEWS}",
            ["See below.", NEWS],
        ),
    ],
)
def test_the_senders_words_are_kept(tmp_path, body, expected):
    assert blocks(convert(tmp_path / "a.eml", mail(body))) == expected


def test_flowed_text(tmp_path):
    source = mail("Ask \nAnn or \nBo.\n-- \nOps", kind="text/plain; format=flowed")
    assert convert(tmp_path / "a.eml", source).text == "Ask Ann or Bo."


def test_html_mail(tmp_path):
    body = f"""<html><head><style>p {{ color: red }}</style></head><body><p>{NEWS}</p>
    <div class="gmail_signature">Ann answers all mail within a day.</div>
    <div>On 3 May, Bo wrote:</div><blockquote type="cite">Is it fixed?</blockquote>"""
    assert convert(tmp_path / "a.eml", mail(body, kind="text/html")).text == NEWS


@pytest.mark.parametrize("charset", ["; charset=gb2312", "; charset=unknown-8bit", ""])
def test_chinese_mail_with_an_attachment(tmp_path, charset):
    text = "电梯星期二停用，请走楼梯，有问题请找小镕。"
    body = (
        f"--b\nContent-Type: text/plain{charset}\nContent-Transfer-Encoding: base64\n\n"
        f"{base64.b64encode(text.encode('gbk')).decode()}\n"
        "--b\nContent-Disposition: attachment\n\nNot the body.\n--b--"
    )
    source = mail(body, "=?gb2312?B?tefM3Q==?=", "multipart/mixed; boundary=b")
    document = convert(tmp_path / "a.eml", source)
    assert (document.text, document.title) == (text, "电梯")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_bad_message_costs_only_itself(tmp_path, line_end):
    messages = [mail(NEWS), "\0\1 junk\n", mail(">From May it works.")]
    source = "".join(f"From ops Mon May  3 10:00:00 2031\n{each}\n" for each in messages)
    (tmp_path / "a.mbox").write_text(source, newline=line_end)
    assert [(d.name, d.text, d.problem) for d in read_documents(tmp_path / "a.mbox")] == [
        ("message 1", NEWS, ""),
        ("message 2", "", "it is not mail: it has no headers"),
        ("message 3", "From May it works.", ""),
    ]
