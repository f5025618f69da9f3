import random

import pytest
from reading_files import blocks, convert, mark_at


def srt(*cues):
    def clock(seconds):
        return f"00:{seconds // 60:02}:{seconds % 60:02},000"

    return "".join(
        f"{n + 1}\n{clock(2 * n)} --> {clock(2 * n + 2)}\n{c}\n\n" for n, c in enumerate(cues)
    )


@pytest.mark.parametrize(
    ("cues", "expected"),
    [
        (
            ["{\\an8}It floods\nabout", '<font color="red">once</font> in', "10", "years."],
            ["It floods about once in 10 years."],
        ),
        (["[music]", "- Who pays?\n- The county.", "(laughs)"], ["Who pays?", "The county."]),
        (
            ["Ann Lee: The county", "Ann Lee: pays.", "Bo: Good."],
            ["Ann Lee: The county pays.", "Bo: Good."],
        ),
        (["It is", "It is going to", "It is going to rain."], ["It is going to rain."]),
        (["We said that", "that is no", "nothing."], ["We said that that is no nothing."]),
        (["河水每十年", "淹没一次下城。"], ["河水每十年淹没一次下城。"]),
        (["河水上涨了", "我们得走了"], ["河水上涨了 我们得走了"]),
        (["河水\nThe river", "上涨了。\nrose."], ["河水上涨了。", "The river rose."]),
    ],
)
def test_cues_join_into_sentences(tmp_path, cues, expected):
    assert blocks(convert(tmp_path / "a.srt", srt(*cues))) == expected


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("The café’s shut.", "cp1252"),
        ("河水每十年淹没一次下城。", "gbk"),
        ("河水每十年淹沒一次下城。", "big5"),
        ("Café.", "utf-16"),
    ],
)
def test_subtitles_as_windows_saves_them(tmp_path, text, encoding):
    assert convert(tmp_path / "a.srt", srt(text).replace("\n", "\r\n"), encoding).text == text


def test_webvtt_names_notes_voices_and_times(tmp_path):
    source = """\ufeffWEBVTT
Kind: captions

intro
00:01.500 --> 00:03.000 align:start
<v Ann>The<00:00:02.000><c> river</c><00:00:02.500><c> rose</c></v>

NOTE check this
with Bo

a1b2/7-0
00:03.000 --> 00:05.000
<v Ann>by 2 &lt; 3 feet</v>

01:00:05.000 --> 01:00:06.000
<v Bo>so we left.
"""
    document = convert(tmp_path / "a.vtt", source)
    assert blocks(document) == ["The river rose by 2 < 3 feet", "so we left."]
    assert [mark_at(document, document.times, x) for x in ("The", "by", "so")] == [1.5, 3, 3605]


@pytest.mark.parametrize("seed", range(5))
def test_rolling_captions_say_each_word_once(tmp_path, seed):
    rng = random.Random(seed)
    lines = [" ".join(f"w{n}x{m}" for m in range(rng.randint(1, 7))) for n in range(40)]
    cues = []
    for n, line in enumerate(lines):
        cues += ["\n".join(lines[max(0, n - 1) : n + 1]), line][: rng.randint(1, 2)]
    document = convert(tmp_path / "a.srt", srt(*cues))
    assert document.text.split() == " ".join(lines).split()
    assert max(map(len, blocks(document))) < 200
