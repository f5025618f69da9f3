import pytest

from qfsum_plugin.text.lines import unwrap
from qfsum_plugin.text.scripts import foreign_script


@pytest.mark.parametrize(
    ("wrapped", "line"),
    [
        ("had diffi-\nculty and was with-\r\n  drawn", "had difficulty and was withdrawn"),
        ("a well-\nknown, evidence-\nbased plan", "a well-known, evidence-based plan"),
        (
            "a long-\ner high-\nway, so-\ncial in-\ndependent",
            "a longer highway, social independent",
        ),
        ("state-of-\nthe-art, day-\nto-day", "state-of-the-art, day-to-day"),
        ("pre-\nand post-war", "pre- and post-war"),
        ("COVID-\n19, anti-\nEU, EU-\nwide e-\nmail", "COVID-19, anti-EU, EU-wide e-mail"),
        ("GREAT DIFFI-\nCULTY", "GREAT DIFFICULTY"),
        ("well\u00ad\nspring", "wellspring"),
        ("see example.org/some-\npage", "see example.org/some-page"),
        ("wait -\nno,\tgo  on\n", "wait - no, go on"),
        ("明年春天开始\n维修，\n持续\n8个月。", "明年春天开始维修，持续8个月。"),
        ("We met\n李明\nin the old town.", "We met 李明 in the old town."),
        (" \n", ""),
    ],
)
def test_unwrap(wrapped, line):
    assert unwrap(wrapped) == line


@pytest.mark.parametrize(
    ("text", "script"),
    [
        ("今日は雨が降っています。", "Japanese"),
        ("東京都知事選挙は七月七日に投開票。", "Japanese"),
        ("政府は十日、経済対策を閣議決定した。", "Japanese"),
        ("コンピューター", "Japanese"),
        ("오늘은 비가 옵니다.", "Korean"),
        ("Компания Apple открыла новый магазин.", "Cyrillic"),
        ("افتتح المجلس الجسر الجديد", "Arabic"),
        ("วันนี้ฝนตกหนักมากที่ Bangkok", "Thai"),
        ("Η γέφυρα έκλεισε χθες.", "Greek"),
        ("पुल कल बंद हो गया।", "Devanagari"),
        ("The café’s naïve owner — 😀 — paid €5.", None),
        ("Who is Владимир Иванов?", None),
        ("α = 0.5, β = 2, γ = 3 µm", None),
        ("𝐁𝐨𝐥𝐝 ｗｉｄｅ ﬁsh", None),
        ("We saw 千と千尋の神隠し at the cinema in the old town.", None),
        ("奈雪の茶开了新店。", None),
        ("午後の紅茶很好喝。", None),
        ("他喜欢《となりのトトロ》这部电影。", None),
        ("他很喜歡となりのトトロ這部電影。", None),
        ("作家Лев Толстой写了这本书。", None),
    ],
)
def test_foreign_script(text, script):
    assert foreign_script(text) == script
    assert foreign_script(f"{text} " * 1000) == script


def test_a_preface_does_not_decide_the_script_of_a_long_text():
    english, russian = "The bridge is shut. ", "Мост закрыт до осени. "
    assert foreign_script(english * 200 + russian * 2000) == "Cyrillic"
    assert foreign_script(russian * 200 + english * 2000) is None
