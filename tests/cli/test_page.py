from lxml import html

from qfsum_plugin.cli import page
from qfsum_plugin.extraction.results import Failure, Sentence, Summary


def sentence(index, text, selected=True, **place):
    return Sentence(index, text, None, None, 0.5, 0.25, 0.4, selected, **place)


def parse(*results):
    return html.fromstring("".join(page.render(results)))


def texts(tree, path):
    return [element.text_content().strip() for element in tree.xpath(path)]


def test_each_chosen_sentence_links_to_its_place_and_cites_it():
    together = [
        sentence(0, "It rained.", False, source="a.pdf", page=1),
        sentence(1, "It flooded.", source="a.pdf", page=12, after_gap=True),
        sentence(0, "河水\n上涨了。", source="b.srt", time=3725.5),
        sentence(0, "We left.", source=0),
    ]
    tree = parse(Summary(None, "", together), Summary("c", "", [sentence(0, "It dried.")]))
    assert texts(tree, "//h1") == ["Summary of 3 sources", "c"]
    assert texts(tree, "//li") == [
        "[…] It flooded. a.pdf, p. 12",
        "河水上涨了。 b.srt, 1:02:05",
        "We left. source 0, sentence 1",
        "It dried. sentence 1",
    ]
    for link in tree.xpath("//li/a"):
        assert texts(tree, f"//*[@id='{link.get('href')[1:]}']//mark") == [link.text]
    assert texts(tree, "//a[@lang='zh']") == ["河水上涨了。"]


def test_an_empty_summary_says_that_nothing_answers():
    tree = parse(Summary("a", "", [sentence(0, "It rained.", False)], "who pays?"))
    assert texts(tree, "//*[@class='summary']") == ["Nothing answers the query."]
    assert texts(tree, "//td") == ["1", "It rained.", "0.50", "0.25"]


def test_names_and_errors_stay_text():
    name = '"><script>alert(1)</script>'
    failure = Failure(name, name)
    tree = parse(
        Summary(name, "", [sentence(0, name, source=name)], name, failures=[failure]), failure
    )
    assert not tree.xpath("//script")
    assert texts(tree, "//*[@class='error']") == [f"Left out: {name}", name]
    assert texts(tree, "//h2") == [name]
