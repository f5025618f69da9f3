"""Teachers: what rewrites a data set's records before training, in a reader or `qfsum label`."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from allennlp.common import Registrable

from qfsum_plugin.errors import QfsumError
from qfsum_plugin.modules.teachers import (
    AnswerFinder,
    CrossEncoder,
    SalienceProbe,
    SentenceEmbedder,
)
from qfsum_plugin.preparation import variations
from qfsum_plugin.preparation.drafts import Draft, Reading, with_queries
from qfsum_plugin.preparation.store import NumberedRows
from qfsum_plugin.preparation.teaching import Judge, by_language, teach_relevance, teach_salience


class Teacher(Registrable):
    """Its `repr` is part of the example cache's key, so it must show every setting."""

    def teach(self, read: Reading, unit: str) -> NumberedRows:
        """Each row that `read` gives, rewritten or not."""
        raise NotImplementedError


def taught(read: Reading, unit: str, query_source: str, teachers: Sequence[Teacher]) -> Reading:
    """Each teacher reads what the one before it wrote."""
    if teachers and query_source != "query":
        read = functools.partial(with_queries, read, query_source)
    for teacher in teachers:
        read = functools.partial(teacher.teach, read, unit)
    return read


@Teacher.register("cross_encoder")
@dataclass(frozen=True)
class CrossEncoderTeacher(Teacher):
    """Registered as `cross_encoder`. A reranker scores each sentence against the query.

    # Parameters

    english_model : Takes the place of `model` where the query and the document are English.
    trust : The teacher's share of a label where the answers are known. It adds what a single
        marked answer leaves out: how near the other sentences come.
    temperature : Divides the logits. Above 1, the order among poor matches reaches the labels.
    """

    model: str = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
    english_model: str | None = None
    trust: float = 0.0
    temperature: float = 1.0

    def __post_init__(self) -> None:
        if not 0 <= self.trust < 0.5:
            raise QfsumError(f"'trust' must be from 0 to below 0.5, not {self.trust!r}")
        if not self.temperature > 0:
            raise QfsumError(f"'temperature' must be above 0, not {self.temperature!r}")

    def teach(self, read: Reading, unit: str) -> NumberedRows:
        def judge(name: str) -> Judge:
            return functools.partial(CrossEncoder(name).relevance, temperature=self.temperature)

        chosen = judge(self.model)
        if self.english_model:
            chosen = by_language(judge(self.english_model), chosen)
        return teach_relevance(read, unit, chosen, self.trust)


@Teacher.register("question_answering")
@dataclass(frozen=True)
class AnswerTeacher(Teacher):
    """Registered as `question_answering`. A sentence's label is its chance to hold the answer."""

    model: str = "deepset/roberta-base-squad2"

    def teach(self, read: Reading, unit: str) -> NumberedRows:
        return teach_relevance(read, unit, AnswerFinder(self.model).relevance)


@Teacher.register("salience")
@dataclass(frozen=True)
class SalienceTeacher(Teacher):
    """Registered as `salience`. Labels English text by a probe on a summarization model.

    # Parameters

    fit_records : How many of the first records with summaries the probe is fitted to.
    max_records : Label only the first ones, and leave the rest to the oracle.
    trust : The teacher's share of a label where there is a summary too. The oracle has the rest.
    max_tokens : How far into a document the model reads. The oracle labels what lies beyond.
    """

    model: str = "facebook/bart-large-cnn"
    fit_records: int = 2000
    max_records: int | None = None
    trust: float = 0.7
    max_tokens: int = 1024

    def __post_init__(self) -> None:
        if not 8 <= self.max_tokens <= 1024:
            raise QfsumError(f"'max_tokens' must be from 8 to 1024, not {self.max_tokens!r}")

    def teach(self, read: Reading, unit: str) -> NumberedRows:
        probe = SalienceProbe(self.model, self.max_tokens)
        return teach_salience(read, unit, probe, self.fit_records, self.max_records, self.trust)


@dataclass(frozen=True)
class Variation(Teacher):
    """Changes a `share` of the records whose answers are known, in their place."""

    share: float = 0.1

    def __post_init__(self) -> None:
        if not 0 < self.share <= 1:
            raise QfsumError(f"'share' must be above 0 and up to 1, not {self.share!r}")

    def prepare(self, neighbours: list[Draft]) -> variations.Change:
        raise NotImplementedError

    def teach(self, read: Reading, unit: str) -> NumberedRows:
        return variations.vary(read, unit, type(self).__name__, self.share, self.prepare)


@Teacher.register("answer_removed")
class AnswerRemoved(Variation):
    """Registered as `answer_removed`. Leaves a passage on the topic, with no answer."""

    def prepare(self, neighbours: list[Draft]) -> variations.Change:
        return variations.remove_answer


@Teacher.register("similar_passage")
class SimilarPassage(Variation):
    """Registered as `similar_passage`. Swaps the passage for another record's that looks apt."""

    def prepare(self, neighbours: list[Draft]) -> variations.Change:
        return variations.swap_passages(neighbours)


@Teacher.register("preamble")
class Preamble(Variation):
    """Registered as `preamble`. Makes a question part of a long query."""

    def prepare(self, neighbours: list[Draft]) -> variations.Change:
        return variations.add_preambles(neighbours)


@Teacher.register("other_language")
@dataclass(frozen=True)
class OtherLanguage(Variation):
    """Registered as `other_language`. Glosses an English query in Chinese, or the reverse."""

    model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

    def prepare(self, neighbours: list[Draft]) -> variations.Change:
        return variations.gloss_queries(neighbours, SentenceEmbedder(self.model))
