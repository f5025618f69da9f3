import asyncio
import copy
import pickle
import pkgutil

import pytest
from langchain_classic.retrievers import ContextualCompressionRetriever
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.vectorstores import InMemoryVectorStore
from llama_index.core import MockEmbedding, Settings, VectorStoreIndex
from llama_index.core.llms import MockLLM
from llama_index.core.schema import ImageNode, NodeWithScore, TextNode

import qfsum_plugin
from qfsum_plugin.corpora.record import MAX_DOCUMENT_LENGTH
from qfsum_plugin.integrations.langchain import QfsumCompressor
from qfsum_plugin.integrations.llama_index import QfsumPostprocessor

QUERY = "Who will pay for the flood wall?"
ANSWER = "The county will pay for the flood wall."
PASSAGES = {
    "bread": "Knead the dough for ten minutes. Bake the loaf in a hot oven.",
    "wall": f"Swans nest in the reeds every spring. {ANSWER} Apples ripen in autumn.",
    "blank": " ",
}


def compress(texts, query=QUERY, **settings):
    documents = QfsumCompressor(**settings).compress_documents([*map(Document, texts)], query)
    return [document.page_content for document in documents]


def test_langchain_retriever_sync_and_async():
    store = InMemoryVectorStore(DeterministicFakeEmbedding(size=8))
    store.add_documents([Document(t, id=n, metadata={"file": n}) for n, t in PASSAGES.items()])
    retriever = ContextualCompressionRetriever(
        base_compressor=QfsumCompressor(min_relevance=0.5), base_retriever=store.as_retriever()
    )
    expected = [Document(ANSWER, id="wall", metadata={"file": "wall"})]
    assert retriever.invoke(QUERY) == asyncio.run(retriever.ainvoke(QUERY)) == expected


def test_llama_index_query_engine_sync_and_async(monkeypatch):
    monkeypatch.setattr(Settings, "_llm", MockLLM())
    nodes = [TextNode(text=t, id_=n, metadata={"file": n}) for n, t in PASSAGES.items()]
    index = VectorStoreIndex(nodes, embed_model=MockEmbedding(8), transformations=[lambda n: n])
    engine = index.as_query_engine(
        MockLLM(),
        similarity_top_k=3,
        node_postprocessors=[QfsumPostprocessor(min_relevance=0.5)],
        response_mode="context_only",
    )
    for response in (engine.query(QUERY), asyncio.run(engine.aquery(QUERY))):
        (found,) = response.source_nodes
        assert (found.node_id, found.text, found.metadata) == ("wall", ANSWER, {"file": "wall"})
        assert found.score == pytest.approx(1)
        assert ANSWER in response.response and "Swans" not in response.response
    assert index.docstore.get_node("wall").text == PASSAGES["wall"]


def test_inputs_never_change():
    documents = [Document(PASSAGES["wall"], metadata={"page": 1})]
    nodes = [NodeWithScore(node=TextNode(text=PASSAGES["wall"], metadata={"page": 1}))]
    before = copy.deepcopy((documents, nodes))
    QfsumCompressor().compress_documents(documents, QUERY)[0].metadata.clear()
    QfsumPostprocessor().postprocess_nodes(nodes, query_str=QUERY)[0].metadata.clear()
    assert (documents, nodes) == before


def test_nothing_relevant_gives_nothing():
    assert compress([]) == compress([" "]) == compress([PASSAGES["bread"]]) == []


def test_chinese():
    passage = "天鹅每年春天在芦苇中筑巢。防洪墙的费用由县政府支付。"
    assert compress([passage], "谁支付防洪墙的费用？") == ["防洪墙的费用由县政府支付。"]


def test_a_length_holds_for_all_passages_together():
    assert compress(PASSAGES.values(), num_sentences=1, min_relevance=None) == [ANSWER]


def test_what_cannot_be_judged_is_kept():
    huge = "a" * (MAX_DOCUMENT_LENGTH + 1)
    assert compress([huge, f"\0{ANSWER}"], min_relevance=0) == [huge, ANSWER]
    assert compress([PASSAGES["bread"]], " ") == [PASSAGES["bread"]]
    nodes = [NodeWithScore(node=ImageNode(image="AAAA")), NodeWithScore(node=TextNode(text="Hm."))]
    assert QfsumPostprocessor().postprocess_nodes(nodes) == nodes
    assert QfsumPostprocessor().postprocess_nodes(nodes[:1], query_str=QUERY) == nodes[:1]


@pytest.mark.parametrize("kind", [QfsumCompressor, QfsumPostprocessor])
def test_settings_are_checked_at_once_and_survive_pickling(kind):
    with pytest.raises(ValueError, match="give one length"):
        kind(max_words=50, ratio=0.5)
    restored = pickle.loads(pickle.dumps(kind(max_words=50)))
    assert (restored.max_words, restored._compress([ANSWER], QUERY)) == (50, {0: ANSWER})


def test_llama_index_serialization():
    assert QfsumPostprocessor.from_json(QfsumPostprocessor(ratio=0.5).to_json()).ratio == 0.5


def test_include_package_does_not_reach_the_frameworks():
    found = {module.name for module in pkgutil.iter_modules(qfsum_plugin.__path__)}
    assert "components" in found and "integrations" not in found
