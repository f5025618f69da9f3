"""A LlamaIndex node postprocessor."""

import copy

try:
    from llama_index.core.postprocessor.types import BaseNodePostprocessor
    from llama_index.core.schema import ImageNode, MetadataMode, NodeWithScore, QueryBundle
except ModuleNotFoundError as error:
    error.add_note("In qfsum's folder, run: pip install '.[llama-index]'")
    raise

from qfsum_plugin.integrations.compression import Compression


class QfsumPostprocessor(Compression, BaseNodePostprocessor):
    """Cuts each retrieved node down to the sentences that help to answer the query.

    >>> index.as_query_engine(node_postprocessors=[QfsumPostprocessor()])

    See `Compression` for the settings. Nodes keep the retriever's scores, and images pass through.
    """

    @classmethod
    def class_name(cls) -> str:
        return "QfsumPostprocessor"

    def _postprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        passages = [each.node.get_content(MetadataMode.NONE) for each in nodes]
        kept = self._compress(passages, query_bundle.query_str if query_bundle else "")
        return [
            _with_text(each, kept.get(position, passages[position]))
            for position, each in enumerate(nodes)
            if position in kept or isinstance(each.node, ImageNode)
        ]


def _with_text(original: NodeWithScore, text: str) -> NodeWithScore:
    """A copy, since the node may be the very one that the index stores."""
    node = original.node.model_copy(update={"metadata": copy.copy(original.node.metadata)})
    node.set_content(text)
    return NodeWithScore(node=node, score=original.score)
