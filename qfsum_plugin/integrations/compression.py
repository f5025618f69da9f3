"""What the retrieval frameworks share: the settings, and cutting passages down to the evidence.

This folder has no `__init__.py` on purpose. AllenNLP's `--include-package` imports every module
of a regular package, and would then need each framework, or spend seconds on importing it.
"""

import functools
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, PrivateAttr

from qfsum_plugin.corpora.request import Request
from qfsum_plugin.extraction.candidates import join
from qfsum_plugin.runtime.summarizer import Summarizer

# Far below even odds, because a lost fact costs more than a spare sentence.
DEFAULT_MIN_RELEVANCE = 0.1
# Other PDF loaders leave these in their text, and qfsum would refuse the passage.
_BAD_CHARACTERS = re.compile("[\0\ud800-\udfff]")

_bundled = functools.cache(lambda threads: Summarizer.load(threads=threads))


class Compression(BaseModel):
    """
    # Parameters

    min_relevance : Sentences below it are dropped, and with them any passage left empty.
    num_sentences, max_words, ratio : At most one, as a ceiling on all the passages together.
    focus : From 0, salience only, to 1, relevance only, for choosing under that ceiling.
    model, threads : As for `Summarizer.load`.
    """

    min_relevance: float | None = DEFAULT_MIN_RELEVANCE
    num_sentences: int | None = None
    max_words: int | None = None
    ratio: float | None = None
    focus: float | None = None
    model: str | Path | None = None
    threads: int | None = None
    _summarizer: Summarizer = PrivateAttr()

    def model_post_init(self, context: Any, /) -> None:
        Request.parse(vars(self))
        self._summarizer = (
            Summarizer.load(self.model, threads=self.threads)
            if self.model
            else _bundled(self.threads)
        )

    def _compress(self, passages: Sequence[str], query: str) -> dict[int, str]:
        """The text to keep, by the passage's position and in order.

        What cannot be judged is kept whole: everything if there is no query, or a huge passage.
        """
        if not query.strip():
            return dict(enumerate(passages))
        sources = [
            {"id": position, "document": _BAD_CHARACTERS.sub(" ", text)}
            for position, text in enumerate(passages)
            if any(map(str.isalnum, text))
        ]
        if not sources:
            return {}
        request = vars(Request.parse(vars(self)))
        summary = self._summarizer.summarize_together(sources, query, **request)
        kept: dict[Any, str] = {
            # A passage's first sentence follows no gap, since passages stay apart here.
            source: join(each.as_quoted if each.index else each.text for each in sentences)
            for source, sentences in itertools.groupby(summary.selected, lambda each: each.source)
        }
        unread = {failure.id for failure in summary.failures}
        return {n: kept.get(n, text) for n, text in enumerate(passages) if n in kept or n in unread}
