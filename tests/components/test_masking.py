import multiprocessing
import random
from collections import Counter

import pytest
import torch
from allennlp.data import Vocabulary
from allennlp.data.data_loaders import MultiProcessDataLoader
from allennlp.models import load_archive
from allennlp_models.lm.modules.language_model_heads import LanguageModelHead
from conftest import write_jsonl

from qfsum_plugin import Summarizer
from qfsum_plugin.components.loader import TokenBudgetLoader
from qfsum_plugin.components.masking import MaskedTextReader, SpanMaskingIndexer
from qfsum_plugin.modules.pretrained import EncoderSource
from qfsum_plugin.modules.stored import archived_weights
from qfsum_plugin.preparation.masking import NOT_MASKED, Masker

CHINESE = (
    "记者今天获悉，地铁三号线将于下月正式通车，全程票价最高6元。这条线路全长28公里，共设21座车站。"
)
ENGLISH = "The refitted ferry waits unexpectedly at the northern pier. Passengers cheered loudly."


@pytest.fixture
def make_reader(encoder, tmp_path):
    def make(**options):
        shared = {"encoder": EncoderSource(encoder), "serialization_dir": tmp_path}
        return MaskedTextReader(SpanMaskingIndexer(**shared, **options), **shared)

    return make


def indexed(reader, text):
    instance = reader.text_to_instance(text)
    reader.apply_token_indexers(instance)
    instance.index_fields(Vocabulary())
    return instance


def draw(instance):
    return {
        key: value.tolist() for key, value in instance.as_tensor_dict()["text"]["tokens"].items()
    }


@pytest.mark.parametrize("text", [CHINESE, ENGLISH])
def test_each_sentence_gets_one_span_of_whole_words(make_reader, subwords, text):
    instance = indexed(make_reader(), text)
    sentences = [[], []]  # For each word, its positions.
    position = 0
    for token in instance["text"].tokens:
        size = len(subwords.encode_word(token.text))
        start = position + 1 + 2 * token.type_id
        sentences[token.type_id].append(range(start, start + size))
        position += size
    assert any(len(word) > 1 for word in sentences[0])
    random.seed(0)
    for _ in range(300):
        drawn = draw(instance)
        masked = {at for at, target in enumerate(drawn["targets"]) if target != NOT_MASKED}
        explained = set()
        for words in sentences:
            hit = [index for index, word in enumerate(words) if masked.intersection(word)]
            assert hit == list(range(hit[0], hit[-1] + 1))
            assert 0.1 <= len(hit) / len(words) <= 0.5
            explained.update(at for index in hit for at in words[index])
        assert masked == explained
        for name in ("cls", "sep"):
            assert drawn["token_ids"].count(subwords.special[name]) == 2


def test_span_lengths_are_geometric_from_a_tenth_to_a_half():
    rng = random.Random(0)
    counts = Counter(Masker(geometric_p=0.5).span_length(11, rng) for _ in range(15_000))
    assert counts == pytest.approx({2: 8000, 3: 4000, 4: 2000, 5: 1000}, rel=0.07)
    assert Masker().span_length(1, rng) == 0


def test_a_span_shares_one_fate_at_80_10_10(subwords):
    rng, ids, fates = random.Random(0), list(range(100, 160)), Counter()
    for _ in range(5000):
        corrupted, targets = Masker()(ids, [range(0, 61, 2)], subwords, rng)
        pairs = [pair for pair in zip(corrupted, targets, strict=True) if pair[1] != NOT_MASKED]
        masks = sum(new == subwords.special["mask"] for new, _ in pairs)
        same = sum(new == old for new, old in pairs)
        assert masks in (0, len(pairs))
        assert same == len(pairs) or same <= 2  # A random token may be the original.
        fates["mask" if masks else "same" if same == len(pairs) else "random"] += 1
    assert fates == pytest.approx({"mask": 4000, "random": 500, "same": 500}, abs=70)


def test_the_control_masks_15_percent_of_tokens(subwords):
    _, targets = Masker("token")([9] * 20_002, [[1, 20_001]], subwords, random.Random(0))
    assert targets.count(9) == pytest.approx(3000, abs=150)
    assert targets[0] == targets[-1] == NOT_MASKED


def test_masks_are_new_at_each_pass_and_follow_the_seed(make_reader):
    instance = indexed(make_reader(), CHINESE)
    random.seed(1)
    first, second = draw(instance), draw(instance)
    random.seed(1)
    assert first != second
    assert draw(instance) == first
    fixed = indexed(make_reader(fixed=True), CHINESE)
    assert draw(fixed) == draw(fixed)


def test_epochs_beyond_the_planned_ones_get_new_masks(make_reader, tmp_path):
    path = write_jsonl(tmp_path / "one.jsonl", [{"document": CHINESE * 3}])
    loader = TokenBudgetLoader(make_reader(), path, passes=2, validations=2)
    loader.index_with(Vocabulary())
    masks = [str(batch["text"]["tokens"]["targets"]) for _ in range(5) for batch in loader]
    assert len(masks) == len(set(masks)) == 5


@pytest.mark.parametrize("start_method", ["fork", "forkserver"])
def test_workers_and_their_passes_all_differ(make_reader, tmp_path, start_method):
    multiprocessing.set_forkserver_preload(["qfsum_plugin.components"])  # Import torch only once.
    path = write_jsonl(tmp_path / "same.jsonl", [{"document": CHINESE * 3}] * 2)
    loader = MultiProcessDataLoader(
        make_reader(),
        str(path),
        batch_size=1,
        num_workers=2,
        max_instances_in_memory=1,
        start_method=start_method,
    )
    loader.index_with(Vocabulary())
    masks = [str(batch["text"]["tokens"]["targets"]) for _ in range(2) for batch in loader]
    assert len(masks) == len(set(masks)) == 4


@pytest.mark.parametrize("sentence_layers", [1, 3])
def test_the_pretrained_archive_is_the_extractors_encoder(train, subwords, sentence_layers):
    pretrained = train("lcsts_pretrain", min_word_count=2) / "model.tar.gz"
    model = load_archive(pretrained).model
    assert "点球" not in model.subwords.words  # It occurs once.
    assert "水獭" in model.subwords.words
    assert isinstance(model.head, LanguageModelHead)
    assert model.head.weight is model.encoder.transformer.get_input_embeddings().weight

    settings = {"encoder": str(pretrained), "sentence_layers": sentence_layers, "learning_rate": 0}
    archive = train("lcsts", **settings) / "model.tar.gz"
    key = "encoder.transformer.embeddings.word_embeddings.weight"
    assert torch.equal(
        archived_weights(archive)[f"network.{key}"], archived_weights(pretrained)[key]
    )
    pretrained.unlink()
    summarizer = Summarizer.load(archive)
    ((otter,),) = summarizer.pipeline.prepare.subwords.encode(["水獭"])
    assert otter >= subwords.size
    assert len(summarizer.summarize(CHINESE).selected) == 2
