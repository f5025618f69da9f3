"""Query-focused extractive summarization for English and Chinese."""

import sys
from typing import TYPE_CHECKING, Any

from qfsum_plugin.errors import QfsumError

if TYPE_CHECKING:
    from qfsum_plugin.runtime.summarizer import Failure, Sentence, Summarizer, Summary

__all__ = ["Failure", "QfsumError", "Sentence", "Summarizer", "Summary"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from qfsum_plugin.runtime import summarizer

    return getattr(summarizer, name)


# AllenNLP imports only the top level of a plugin, and others should not pay for AllenNLP.
if "allennlp" in sys.modules:
    import qfsum_plugin.components  # noqa: F401
