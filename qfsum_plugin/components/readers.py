"""Dataset readers for the extractor."""

import copy
import functools
import hashlib
import logging
from collections.abc import Iterable, Mapping
from typing import Any

from allennlp.data import DatasetReader, Field, Instance
from more_itertools import always_iterable

from qfsum_plugin.components.agreement import agreed
from qfsum_plugin.components.teachers import Teacher, taught
from qfsum_plugin.corpora import lcsts
from qfsum_plugin.corpora.corpus import Corpus
from qfsum_plugin.corpora.reading import read_rows
from qfsum_plugin.corpora.record import Record, Row
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.documents import Document, Preparer
from qfsum_plugin.extraction.subwords import Subwords
from qfsum_plugin.extraction.windows import Layout
from qfsum_plugin.modules.pretrained import EncoderSource
from qfsum_plugin.modules.teachers import SentenceEmbedder
from qfsum_plugin.preparation.drafts import Reading
from qfsum_plugin.preparation.labels import ExampleMaker, Labeller
from qfsum_plugin.preparation.queries import QueryMix, QueryWriter
from qfsum_plugin.preparation.store import ExampleStore, Maker, NumberedRows

logger = logging.getLogger(__name__)


class DocumentField(Field):
    """A whole document. Batches are lists, which the model packs without padding."""

    __slots__ = ("document",)

    def __init__(self, document: Document) -> None:
        self.document = document

    def __len__(self) -> int:
        return sum(self.document.windows.lengths)

    def get_padding_lengths(self) -> dict[str, int]:
        return {"num_tokens": len(self)}

    def as_tensor(self, padding_lengths: dict[str, int]) -> Document:
        return self.document

    def batch_tensors(self, tensor_list: list[Document]) -> list[Document]:
        return tensor_list

    def human_readable_repr(self) -> list[str]:
        return self.document.units


class CachingReader(DatasetReader):
    """Reads any supported format, and makes its examples once, into the cache.

    # Parameters

    encoder : It supplies the tokenizer. In a run it is the model's, and need not be repeated.
    titles, min_rating, exclude : See `Corpus`.
    skip_bad_records : Warn, with a count, instead of stopping.
    """

    shared_settings: tuple[str, ...] = ("encoder",)
    make: Maker
    # For another format, a subclass replaces this by a method that yields a path's records.
    read_records = staticmethod(read_rows)

    def __init__(
        self,
        encoder: EncoderSource | None = None,
        titles: str | None = None,
        min_rating: float | None = None,
        exclude: str | None = None,
        skip_bad_records: bool = False,
        max_instances: int | None = None,
        serialization_dir: str | None = None,
    ) -> None:
        super().__init__(
            max_instances=max_instances,
            manual_distributed_sharding=True,
            manual_multiprocess_sharding=True,
            serialization_dir=serialization_dir,
        )
        source = agreed("encoder", encoder, serialization_dir)
        self.subwords = Subwords.load(source.folder(serialization_dir))
        self._corpus = Corpus("", titles, min_rating, exclude, max_instances)
        self._skip_bad_records = skip_bad_records

    def corpus(self, file_path: Any) -> Corpus:
        """`file_path` is a path, a list of paths, or the fields of `Corpus` for this data alone."""
        fields = dict(file_path) if isinstance(file_path, Mapping) else {"path": file_path}
        fields["path"] = ",".join(map(str, always_iterable(fields["path"])))
        Corpus.check_params(fields)
        return copy.replace(self._corpus, **fields, read=self.read_records)

    def open(self, file_path: Any) -> ExampleStore:
        """All the examples, unsharded, for reading in any order."""
        corpus = self.corpus(file_path)
        path = corpus.path
        tokenizer = hashlib.sha256(ascii(self.subwords.__reduce__()[1]).encode()).hexdigest()
        key = (corpus.fingerprint(), tokenizer, type(self).__qualname__, self._settings())
        store = ExampleStore.open(path, key, self._rows(corpus), self.make, self._skip_bad_records)
        logger.info("Using %s: %d examples, %d tokens", path, len(store), store.sizes.sum())
        return store

    def _rows(self, corpus: Corpus) -> NumberedRows:
        return corpus.rows()

    def _settings(self) -> object:
        """All that changes the examples, apart from the data and the tokenizer."""
        raise NotImplementedError

    def to_instance(self, example: Any) -> Instance:
        raise NotImplementedError

    def _read(self, file_path: Any) -> Iterable[Instance]:
        store = self.open(file_path)
        return (self.to_instance(store[index]) for index in self.shard_iterable(range(len(store))))


@DatasetReader.register("qfsum_records")
class RecordReader(CachingReader):
    """Registered as `qfsum_records`. Splits, tokenizes and labels users' own records.

    # Parameters

    layout : In a run it is the model's, and need not be repeated.
    unit : `sentence` or `clause`.
    query_source : What stands in for a missing `query`: `title`, `caption`, or with `query`,
        nothing.
    labels : How the oracle labels a record that has no labels.
    generated_queries : Makes queries from the documents.
    teachers : They then label or vary the records, in turn.
    sampled_windows : To train relevance alone: keep at most this many of a document's windows
        that hold an answer, and as many that do not.
    """

    shared_settings = ("encoder", "layout")

    def __init__(
        self,
        layout: Layout | None = None,
        unit: str = Preparer.unit,
        query_source: str = Preparer.query_source,
        labels: Labeller | None = None,
        generated_queries: QueryMix | None = None,
        teachers: list[Teacher] | None = None,
        sampled_windows: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        shared = agreed("layout", layout, self.serialization_dir)
        self.prepare = Preparer(self.subwords, shared, unit, query_source)
        self._labeller = labels or Labeller()
        self.make = ExampleMaker(self.prepare, self._labeller, sampled_windows)
        self._teachers, self._sampled_windows = teachers or [], sampled_windows
        self._mix = generated_queries

    @property
    def rewrites_records(self) -> bool:
        return bool(self._mix or self._teachers)

    @property
    def _needs_own_queries(self) -> bool:
        return self.prepare.query_source != "query" and self.prepare.layout.query_tokens > 0

    def _settings(self) -> object:
        prepare = self.prepare
        labelling = self._labeller, self._mix, self._teachers, self._sampled_windows
        return prepare.layout, prepare.unit, prepare.query_source, labelling

    def _rows(self, corpus: Corpus) -> NumberedRows:
        read: Reading = corpus.rows
        if self._mix:
            embed = SentenceEmbedder(self._mix.topic_teacher) if self._mix.topic_teacher else None
            writer = QueryWriter(self._mix, self.prepare.unit, embed)
            read = functools.partial(writer.rewrite, read)
        # A few held-out records may all lack a caption, though the corpus has some.
        elif self._needs_own_queries and corpus.part != "held_out":
            self._check_for_queries(corpus.rows(), corpus.path)
        yield from taught(read, self.prepare.unit, self.prepare.query_source, self._teachers)()

    def _check_for_queries(self, rows: NumberedRows, path: str) -> None:
        source = self.prepare.query_source
        field = "title" if source == "title" else "captions"
        has_documents = False
        for _, row in rows:
            if row.get("query") or row.get(field):
                return
            has_documents |= bool(row.get("document") and row.get("summary"))
        if has_documents:  # Otherwise the records' own errors say more.
            raise QfsumError(
                f"the model takes its query from the {source}, but no record in {path} has "
                f"'{field}' or 'query'. Add one of them to the records, or set the reader's "
                "'titles' to a table with the columns id, title and captions"
            )

    def to_instance(self, example: Document) -> Instance:
        return Instance({"documents": DocumentField(example)})

    def text_to_instance(self, document: str | list[str], **fields: Any) -> Instance:
        """`fields` are a record's others, such as `query`. A `summary` brings labels."""
        record = Record.parse(Row({"document": document, **fields}))
        return self.to_instance(self.make(record)[0][1] if record.summary else self.prepare(record))


@DatasetReader.register("qfsum_cnn_dm")
class CnnDailyMailReader(RecordReader):
    """Registered as `qfsum_cnn_dm`. Triples of article, title or first caption, and highlights."""

    def __init__(self, query_source: str = "title", **kwargs: Any) -> None:
        super().__init__(query_source=query_source, **kwargs)


@DatasetReader.register("qfsum_lcsts")
class LcstsReader(RecordReader):
    """Registered as `qfsum_lcsts`. By custom it leaves out the pairs rated below 3."""

    def __init__(self, min_rating: float | None = lcsts.MIN_RATING, **kwargs: Any) -> None:
        super().__init__(min_rating=min_rating, **kwargs)
