"""A LangChain document compressor."""

import copy
from collections.abc import Sequence

try:
    from langchain_core.callbacks import Callbacks
    from langchain_core.documents import BaseDocumentCompressor, Document
except ModuleNotFoundError as error:
    error.add_note("In qfsum's folder, run: pip install '.[langchain]'")
    raise

from qfsum_plugin.integrations.compression import Compression


class QfsumCompressor(Compression, BaseDocumentCompressor, extra="forbid"):
    """Cuts each retrieved document down to the sentences that help to answer the query.

    >>> ContextualCompressionRetriever(base_compressor=QfsumCompressor(), base_retriever=retriever)

    See `Compression` for the settings.
    """

    def compress_documents(
        self, documents: Sequence[Document], query: str, callbacks: Callbacks | None = None
    ) -> Sequence[Document]:
        kept = self._compress([document.page_content for document in documents], query)
        return [
            documents[position].model_copy(
                update={"page_content": text, "metadata": copy.copy(documents[position].metadata)}
            )
            for position, text in kept.items()
        ]
