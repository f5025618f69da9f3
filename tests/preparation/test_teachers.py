"""Teachers and variations, with stand-ins whose right answers are known."""

import numpy as np
import pytest
import torch
import transformers
from conftest import FIXTURES, read_jsonl, write_jsonl

from qfsum_plugin.corpora.row import Row
from qfsum_plugin.modules.teachers import AnswerFinder, CrossEncoder, SalienceProbe
from qfsum_plugin.preparation import variations
from qfsum_plugin.preparation.teaching import by_language, teach_relevance, teach_salience

BRIDGE = ["The old bridge crosses the mill stream.", "Ada Lane built the bridge.", "It is shut."]
FERRY = ["A ferry runs where the bridge was built.", "The crossing takes ten minutes."]
BAKERY = ["The bakery opens at six every day.", "Rye bread sells out first."]
QUESTIONS = [
    {"document": BRIDGE, "query": "Who built the bridge?", "annotations": [[1]]},
    {"document": FERRY, "query": "How long is the crossing?", "annotations": [[1]]},
    {"document": BAKERY, "query": "bread", "annotations": [[1]]},
]


def reading(records):
    return lambda: enumerate(map(Row, records), 1)


def varied(prepare, records=QUESTIONS, share=1):
    return [row for _, row in variations.vary(reading(records), "sentence", "", share, prepare)]


def test_an_answer_is_removed_from_a_question_but_not_from_a_topic():
    bridge, _, bakery = varied(lambda _: variations.remove_answer)
    assert (bridge["document"], bridge["annotations"]) == ([BRIDGE[0], BRIDGE[2]], [[]])
    assert bakery == QUESTIONS[2]


def test_a_share_of_the_records_is_varied():
    rows = varied(lambda _: variations.remove_answer, QUESTIONS[:1] * 1000, share=0.2)
    assert 160 < sum(row["annotations"] == [[]] for row in rows) < 240


def test_a_similar_passage_never_holds_the_answer():
    excerpt = {"document": BRIDGE[1:], "query": "Is it open?", "annotations": [[1]]}
    bridge = varied(variations.swap_passages, [QUESTIONS[0], excerpt, QUESTIONS[1]])[0]
    assert (bridge["document"], bridge["annotations"]) == (FERRY, [[]])


def test_a_preamble_keeps_the_question_and_its_answer():
    bridge = varied(variations.add_preambles)[0]
    assert "Who built the bridge?" in bridge["query"] != "Who built the bridge?"
    assert (bridge["document"], bridge["annotations"]) == (BRIDGE, [[1]])


def test_a_query_is_glossed_in_the_other_language():
    meanings = {"who": 0, "谁": 0, "built": 1, "建造": 1, "bridge": 2, "大桥": 2}

    def embed(words):
        return np.array([np.arange(3) == meanings.get(word) for word in words], dtype=float)

    records = [
        {"document": BRIDGE, "query": "Who built bridge?", "annotations": [[1]]},
        {"document": ["大桥很长。"], "query": "谁建造大桥？", "annotations": [[]]},
    ]
    rows = varied(lambda near: variations.gloss_queries(near, embed), records)
    assert [row["query"] for row in rows] == ["谁建造大桥？", "who built bridge?"]


def test_a_relevance_teacher_labels_only_what_lacks_labels():
    records = [QUESTIONS[0], {"document": " ".join(FERRY), "query": "ferry"}, {"document": 7}]
    rows = teach_relevance(reading(records), "sentence", lambda _: [np.array([0.75, 0.25])])
    assert [row for _, row in rows] == [
        QUESTIONS[0],
        {"document": FERRY, "query": "ferry", "relevance_labels": [0.75, 0.25]},
        {"document": 7},
    ]


def test_a_trusted_teacher_shades_known_answers_with_the_model_for_their_language():
    def judge(value):
        return lambda questions: [np.full(len(units), value) for _, units in questions]

    chinese = {"document": ["大桥很长。"], "query": "谁建造大桥？", "annotations": [[]]}
    records = reading([QUESTIONS[0], chinese, QUESTIONS[1]])
    rows = teach_relevance(records, "sentence", by_language(judge(0.5), judge(1)), trust=0.2)
    assert [row["relevance_labels"] for _, row in rows] == [[0.1, 0.9, 0.1], [0.2], [0.1, 0.9]]


def test_the_salience_teacher_learns_from_summaries_and_labels_text_without_one():
    class Probe:
        def fit(self, examples):
            self.examples = examples

        def salience(self, documents):
            return [np.array([0.5])] * len(documents)

    probe, records = Probe(), [{"document": BAKERY, "summary": BAKERY[1]}, {"document": FERRY}]
    rows = teach_salience(reading(records), "sentence", probe, 10, None, trust=0.6)
    assert [row["salience_labels"] for _, row in rows] == [[0.3, 1], [0.5, 0]]
    assert [(units, labels.tolist()) for units, labels in probe.examples] == [(BAKERY, [0, 1])]


def with_head(encoder, kind, folder, **options):
    torch.manual_seed(0)
    kind.from_pretrained(encoder, **options).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(encoder).save_pretrained(folder)
    return str(folder)


def test_label_with_a_cross_encoder_gives_its_own_scores(encoder, qfsum, tmp_path):
    kind = transformers.AutoModelForSequenceClassification
    name = with_head(encoder, kind, tmp_path / "model", num_labels=1)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = kind.from_pretrained(name)
    expected = [
        model(**tokenizer("Bridge", text, return_tensors="pt")).logits.sigmoid().item()
        for text in BRIDGE
    ]
    data = write_jsonl(tmp_path / "in.jsonl", [{"document": BRIDGE, "title": "Bridge"}])
    code, *_ = qfsum("label", data, tmp_path / "out.jsonl", "--teacher", f"cross_encoder={name}")
    assert code == 0
    (labelled,) = read_jsonl(tmp_path / "out.jsonl")
    assert labelled["relevance_labels"] == pytest.approx(expected, abs=0.01)
    exact = CrossEncoder(name, "fp32").logits("Bridge", BRIDGE)
    assert 1 / (1 + np.exp(-exact)) == pytest.approx(expected, abs=1e-5)
    assert "cross_encoder" in qfsum("label", data, tmp_path / "x.jsonl", "--teacher", "oops")[2]
    assert "JSON Lines" in qfsum("label", data, tmp_path / "x.csv")[2]


def test_an_answers_chance_goes_to_the_sentence_that_it_starts_in(encoder, tmp_path):
    finder = AnswerFinder(with_head(encoder, transformers.AutoModelForQuestionAnswering, tmp_path))
    wanted = finder.tokenizer.convert_tokens_to_ids("salmon")

    def point_at_salmon(function, batch):
        logits = 30.0 * (batch["input_ids"] == wanted)
        logits[:, 0] = 15  # "No answer" wins where there is no salmon.
        return transformers.modeling_outputs.QuestionAnsweringModelOutput(start_logits=logits)

    finder.run = point_at_salmon
    units = ["The gates will close."] * 150 + ["Then salmon.", "Birds nest."]
    fish, salmon = finder.relevance([("Which fish?", units), ("Which salmon?", units[:3])])
    assert fish.round(2).tolist() == [0] * 150 + [1, 0]
    assert salmon.round(2).tolist() == [0, 0, 0]


def test_the_probe_learns_what_its_encoder_can_see(encoder, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    sizes = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "vocab_size": len(tokenizer)}
    config = transformers.BartConfig(**sizes, encoder_ffn_dim=16, decoder_ffn_dim=16)
    torch.manual_seed(0)
    transformers.BartForConditionalGeneration(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    rng = np.random.default_rng(0)
    words = (FIXTURES / "article.txt").read_text(encoding="utf-8").split()

    def example():
        labels = rng.permutation([1, 0, 0, 0, 0])
        return [" ".join(["cost"] * 4 if x else rng.choice(words, 4)) for x in labels], labels

    probe = SalienceProbe(str(tmp_path))
    probe.fit([example() for _ in range(30)])
    tests = [example() for _ in range(10)]
    documents, labels = zip(*tests, strict=True)
    assert (np.argmax(probe.salience(documents), axis=1) == np.argmax(labels, axis=1)).sum() >= 9
    # Several documents at once are padded, as on a GPU.
    uneven = [documents[0][:2], documents[1]]
    for together, units in zip(probe._describe(uneven, 99), uneven, strict=True):
        np.testing.assert_allclose(together, probe._describe([units], 99)[0], atol=0.05)
    # Eight tokens are [CLS], [SEP] and six more, which reach into the second unit only.
    short = SalienceProbe(str(tmp_path), max_tokens=8)
    short.fit([example() for _ in range(3)])
    assert len(short.salience([["the the the the"] * 5])[0]) == 2
