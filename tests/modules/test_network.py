import math

import pytest
import torch
from conftest import FIXTURES, save_encoder

from qfsum_plugin.corpora.reading import read_rows
from qfsum_plugin.corpora.record import Record
from qfsum_plugin.extraction.documents import Preparer
from qfsum_plugin.extraction.subwords import Subwords
from qfsum_plugin.extraction.windows import Layout
from qfsum_plugin.modules.losses import Objective
from qfsum_plugin.modules.network import Architecture, Extractor
from qfsum_plugin.modules.precision import autocast
from qfsum_plugin.modules.pretrained import EncoderSource

# Salience scores of 0.8 and 0.4, and relevance scores of 0.5.
LOGITS = torch.tensor([[math.log(4), 0], [math.log(2 / 3), 0]])
TARGETS = torch.tensor([[1, 0, 0.5], [0, 1, 0.9]])


@pytest.mark.parametrize(
    ("objective", "expected"),
    [
        (Objective(), 0.733969),  # -ln 0.8 - ln 0.6
        (Objective(salience=0, relevance=1), 1.386294),  # -2 ln 0.5
        # 0.9 * 0.733969 + 0.1 * -(0.5 ln 0.8 + 0.5 ln 0.2 + 0.9 ln 0.4 + 0.1 ln 0.6)
        (Objective(salience=0.9, guide=0.1), 0.839776),
        (Objective(salience=0.7, distill=0.3), 0.615778),  # 0.7 * 0.733969 + 0.3 * (0.09 + 0.25)
    ],
)
def test_losses_against_worked_numbers(objective, expected):
    assert objective(LOGITS, TARGETS).item() == pytest.approx(expected, abs=1e-5)


def test_an_empty_query_adds_nothing():
    targets = TARGETS.clone()
    targets[:, 1:] = math.nan
    assert Objective(0.7, 1, 1, 1)(LOGITS, targets).item() == pytest.approx(0.7 * 0.733969)


def load(name, folder, **options):
    source = EncoderSource(name, **options)
    subwords = Subwords.load(source.folder(folder))
    return source.build(source.folder(folder), subwords, pretrained=True), subwords


def network_and_documents(name, folder, window_tokens=64):
    transformer, subwords = load(name, folder)
    layout = Layout(window_tokens=window_tokens, lexical=True)
    network = Extractor(transformer, layout, Architecture(heads=2, pool_tokens=True)).eval()
    prepare = Preparer(subwords, layout, query_source="title")
    rows = read_rows(f"{FIXTURES / 'news.train.jsonl'},{FIXTURES / 'article.txt'}")
    return network, [prepare(Record.parse(row)).windows for row in rows]


@pytest.mark.parametrize("kind", ["bert", "roberta", "modernbert"])
def test_scores_do_not_depend_on_the_batch(encoders, kind, tmp_path):
    network, documents = network_and_documents(encoders[kind], tmp_path)
    alone = torch.cat([network([document]).units for document in documents])
    assert alone.std() > 0.05
    torch.testing.assert_close(network(documents * 3).units, alone.repeat(3, 1), atol=1e-4, rtol=0)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_bf16_stays_close_to_fp32(encoder, tmp_path, device):
    network, documents = network_and_documents(encoder, tmp_path, window_tokens=512)
    exact = network(documents).units
    with autocast("bf16", torch.device(device), is_training_run=True):
        rough = network.to(device)(documents).units
    rough.sum().backward()
    assert rough.dtype == torch.float32
    assert 0 < (rough.cpu() - exact).abs().max() < 0.1
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


def test_new_words_start_from_the_mean_of_their_characters(encoder, subwords, tmp_path):
    source = EncoderSource(encoder)
    model = source.build(source.folder(tmp_path), subwords.with_words(["地铁"]), pretrained=True)
    table = model.get_input_embeddings().weight
    (first,), (second,) = subwords.encode(["地", "铁"])
    torch.testing.assert_close(table[subwords.size], (table[first] + table[second]) / 2)


def test_characters_can_be_borrowed_and_layers_dropped(encoder, tmp_path):
    donor = save_encoder(tmp_path / "donor", seed=1)
    definition = tmp_path / "donor" / "tokenizer.json"
    definition.write_text(definition.read_text(encoding="utf-8").replace("獭", "龘"), "utf-8")
    model, subwords = load(encoder, tmp_path / "run", characters_from=donor, layers=1)
    assert subwords.encode(["龘"]) == [[subwords.size - 1]]
    lengths = model.get_input_embeddings().weight.norm(dim=1)
    assert 0.3 < lengths[-1] / lengths.mean() < 3
    assert len(model.encoder.layer) == 1
