"""Windows without markers, long queries, SentencePiece, and the refusal of other languages."""

import json
import random

import numpy as np
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from qfsum_plugin import QfsumError
from qfsum_plugin.corpora.record import Record
from qfsum_plugin.corpora.row import Row
from qfsum_plugin.extraction.documents import Preparer
from qfsum_plugin.extraction.queries import fit_query, is_question
from qfsum_plugin.extraction.rating import Logits, Rater
from qfsum_plugin.extraction.subwords import Subwords
from qfsum_plugin.extraction.windows import FIRST_MATCH_ROLE, Layout, lay_out
from qfsum_plugin.modules.vocabulary import trim
from qfsum_plugin.preparation.labels import ExampleMaker, Labeller

WORDS = ["▁who", "▁pays", "▁rain", "▁fell", "▁wasser", "▁мост", "票价", "全程票", "价", "车站"]
PIECES = ["<s>", "</s>", "<unk>", *WORDS, "▁", "?", ".", *"abcdefghijklmnopqrstuvwxyz"]
PLAIN = {"markers": 0, "segments": "query", "lexical": True}


def definition():
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in PIECES], unk_id=2))
    tokenizer.add_special_tokens(PIECES[:3])
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 1), ("<s>", 0))
    return tokenizer.to_str()


@pytest.fixture(scope="module")
def pieces():
    return Subwords(definition(), {"cls": 0, "sep": 1, "unk": 2, "mask": 2}, 512)


def spelt(ids):
    return "".join(PIECES[index] for index in ids).replace("▁", " ")


def test_a_window_is_the_pair_that_a_cross_encoder_reads(pieces):
    windows = lay_out(["rain fell.", "rain."], "who pays?", Layout(**PLAIN), pieces)
    pair = Tokenizer.from_str(definition()).encode("who pays?", "rain fell. rain.")
    assert windows.tokens[0].tolist() == pair.ids
    assert [spelt(pair.ids[a:b]) for a, b in windows.spans] == [" rain fell.", " rain."]


def test_every_unit_is_in_a_window_that_fits(pieces):
    rng = random.Random(0)
    for _ in range(100):
        units = [" ".join(rng.choices(["rain", "fell"], k=rng.randrange(9))) for _ in range(12)]
        layout = Layout(window_tokens=rng.randint(16, 40), query_tokens=4, **PLAIN)
        windows = lay_out(units, rng.choice(["", "who pays?"]), layout, pieces)
        found = [spelt(ids[a:b]).strip() for (ids, _, _), spans, _ in windows for a, b in spans]
        assert found == units
        assert max(windows.lengths) <= layout.window_tokens


def test_chinese_matches_by_character_however_it_is_cut(pieces):
    def matched(by_character):
        layout = Layout(match_characters=by_character, **PLAIN)
        ids, _, roles = lay_out(["全程票价", "车站"], "票价", layout, pieces).tokens
        return spelt(ids[roles >= FIRST_MATCH_ROLE])

    assert (matched(False), matched(True)) == ("", "全程票价")


@pytest.mark.parametrize(
    "query",
    [
        "Rain fell. " * 30 + "who pays?",
        "who pays? " + "Rain fell. " * 30,
        "Rain fell. " * 15 + "who pays? " + "Rain fell. " * 15,
        "rain fell " * 10 + "who pays?",
    ],
)
def test_a_long_query_keeps_its_question(subwords, query):
    ids, question = subwords.encode([query, "who pays?"])
    kept = fit_query(query, ids, 16, subwords)
    assert len(kept) == 16
    assert str(question)[1:-1] in str(kept)


def test_a_question_has_its_own_default_focus(pieces):
    questions = ["who pays", "Is it open", "cost?", "门票多少钱", "什么时候开门"]
    assert all(map(is_question, questions))
    assert not any(map(is_question, ["cost", "however, whole grains", "island ferries", "票价"]))
    rater = Rater(focus=0.3, question_focus=0.9, has_relevance=True)
    for query, expected in (("who pays", 0.9), ("rain", 0.3)):
        record = Record.parse(Row({"document": "rain fell.", "query": query}))
        document = Preparer(pieces, Layout(**PLAIN))(record)
        assert rater.rate(document, Logits(np.zeros((1, 2)))).focus == pytest.approx(expected)


def test_sampled_windows_keep_each_label_with_its_sentence(pieces):
    units = ["rain fell rain fell."] * 30
    units[17] = "who pays who pays."
    row = Row({"document": units, "query": "who", "annotations": [[17]]})
    prepare = Preparer(pieces, Layout(window_tokens=20, query_tokens=4, **PLAIN))
    ((_, example),) = ExampleMaker(prepare, Labeller(), sampled_windows=2)(Record.parse(row))
    found = [spelt(ids[a:b]) for (ids, _, _), spans, _ in example.windows for a, b in spans]
    assert len(example.windows.lengths) == 2
    assert example.relevance.tolist() == ["who" in text for text in found]
    assert example.relevance.sum() == 1


def test_a_trimmed_vocabulary_keeps_english_and_chinese():
    trimmed = json.loads(definition())
    new_ids = trim(trimmed, ["who", "pays", "rain", "fell"])
    assert [piece for i, piece in enumerate(PIECES) if i not in new_ids] == ["▁wasser", "▁мост"]
    text = "who pays? 车站票价"
    before = Tokenizer.from_str(definition()).encode(text).ids
    assert Tokenizer.from_str(json.dumps(trimmed)).encode(text).ids == [new_ids[i] for i in before]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("le conseil a voté pour la fermeture du pont et des routes.", "neither English nor"),
        ("der rat hat die brücke für den sommer mit einem zaun gesperrt.", "neither English nor"),
        ("el consejo cerró los puentes del pueblo por una semana.", "neither English nor"),
        ("市議会は昨日、橋の閉鎖を決定した。", "Japanese"),
    ],
)
def test_other_languages_are_refused_by_name(pieces, text, cause):
    with pytest.raises(QfsumError, match=cause):
        lay_out([text], "", Layout(english_or_chinese=True, **PLAIN), pieces)


def test_foreign_names_in_english_are_read(pieces):
    text = "van der meer and de la cruz met at the tour de france, where they were rivals."
    assert len(lay_out([text], "", Layout(english_or_chinese=True, **PLAIN), pieces).spans) == 1


def test_a_unit_of_twice_the_length_keeps_a_quarter_of_its_score(pieces):
    row = Row({"document": ["rain " * 3, "rain " * 5, "rain " * 10], "query": "rain"})
    document = Preparer(pieces, Layout(**PLAIN))(Record.parse(row))
    rated = Rater(long_unit_tokens=5, has_relevance=True).rate(
        document, Logits(np.zeros((3, 2))), 1
    )
    assert rated.score == pytest.approx([0.5, 0.5, 0.125])
    assert rated.relevance == pytest.approx([0.5] * 3)
