"""Varies a share of the answered questions: no answer, the other language, or a long preamble."""

import itertools
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from qfsum_plugin.extraction.queries import is_question
from qfsum_plugin.preparation.drafts import Draft, Reading, drafts
from qfsum_plugin.preparation.queries import Embed
from qfsum_plugin.preparation.store import NumberedRows
from qfsum_plugin.text.words import count_han, is_chinese, tokens, word_tokens

Change = Callable[[Draft, random.Random], None]
Lexicon = tuple[list[str], np.ndarray]  # Words, the commonest first, and their vectors.
_NEIGHBOURHOOD = 20_000
_GLOSSARY_WORDS = 12_000
_RIVALS = 10


def vary(
    read: Reading, unit: str, name: str, share: float, prepare: Callable[[list[Draft]], Change]
) -> NumberedRows:
    """`prepare` sees the labelled records of a long stretch, and gives the change to make."""
    for stretch in itertools.batched(drafts(read(), unit), _NEIGHBOURHOOD, strict=False):
        labelled = [(n, draft) for n, _, draft in stretch if draft and draft.answers is not None]
        if labelled:
            change = prepare([draft for _, draft in labelled])
            for number, draft in labelled:
                if (rng := random.Random(f"{name} {number}")).random() < share:
                    change(draft, rng)
        yield from ((number, row) for number, row, _ in stretch)


def _asks_one_thing(draft: Draft) -> bool:
    """A topic fits many sentences, so taking some away would not leave it unanswered."""
    return is_question(draft.record.query or "") and len(draft.answers or []) == 1


def _leave_unanswered(draft: Draft, units: list[str]) -> None:
    labels = dict.fromkeys(("summary", "salience_labels", "relevance_labels"))
    draft.update(document=units, annotations=[[]], **labels)


def remove_answer(draft: Draft, rng: random.Random) -> None:
    if _asks_one_thing(draft):
        answer = {draft.units[index] for index in draft.answers or []}
        if rest := [unit for unit in draft.units if unit not in answer and unit.strip()]:
            _leave_unanswered(draft, rest)


def swap_passages(neighbours: list[Draft]) -> Change:
    """Puts the other passage that best matches the query in place of the one that answers it."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    passages = list(dict.fromkeys(tuple(draft.units) for draft in neighbours))
    index = TfidfVectorizer(analyzer=tokens, sublinear_tf=True)
    table = index.fit_transform(" ".join(passage[:60]) for passage in passages).T.tocsr()

    def swap(draft: Draft, rng: random.Random) -> None:
        if not _asks_one_thing(draft):
            return
        nearness = (index.transform([draft.record.query]) @ table).toarray()[0]
        own = {unit for unit in draft.units if len(unit) > 20} or set(draft.units)
        near = (passages[each] for each in np.argsort(-nearness)[:50])
        # A passage that shares a sentence may be another excerpt that holds the same answer.
        if others := list(itertools.islice(filter(own.isdisjoint, near), 2)):
            _leave_unanswered(draft, list(rng.choice(others)))

    return swap


def add_preambles(neighbours: list[Draft]) -> Change:
    """Sets a question among sentences that it does not ask about, as people do in a message."""

    def add(draft: Draft, rng: random.Random) -> None:
        query = draft.record.query or ""
        if not is_question(query):
            return
        others = (rng.choice(rng.choice(neighbours).units) for _ in range(20))
        chatter = [each for each in others if is_chinese(each) == is_chinese(query)]
        chatter = chatter[: rng.randint(1, 2)]
        unasked = [u for i, u in enumerate(draft.units) if i not in (draft.answers or [])]
        if unasked and rng.random() < 0.5:
            chatter.append(rng.choice(unasked))
        chatter = [each[: 60 if is_chinese(each) else 200] for each in chatter]
        rng.shuffle(chatter)
        chatter.insert(len(chatter) if rng.random() < 0.75 else 0, query)
        draft.update(query=" ".join(chatter))

    return add


def gloss_queries(neighbours: list[Draft], embed: Embed) -> Change:
    """Puts a query into the other language word by word, by the nearest multilingual embedding.

    The result is no sentence of that language, but it shares no token with the document, and so
    teaches a model not to depend on that.
    """
    glossary = _glossary(neighbours, embed)

    def gloss(draft: Draft, rng: random.Random) -> None:
        query = draft.record.query or ""
        words = word_tokens(query)
        known = [glossary.get(word, word if word.isdigit() else None) for word in words]
        if sum(map(bool, known)) < 0.6 * len(words):
            return
        # A name is often left as it is, and otherwise spelt in a way that cannot be matched.
        kept = [
            meaning or (word if word.isascii() and rng.random() < 0.5 else "")
            for word, meaning in zip(words, known, strict=True)
        ]
        space, mark = (" ", "?") if count_han(query) else ("", "？")
        if text := space.join(filter(None, kept)):
            draft.update(query=text + mark * is_question(query))

    return gloss


def _glossary(neighbours: list[Draft], embed: Embed) -> dict[str, str]:
    asked = {word for draft in neighbours for word in word_tokens(draft.record.query or "")}
    texts = {text for draft in neighbours for text in (draft.record.query or "", *draft.units[:4])}
    counts = Counter(word for text in sorted(texts) for word in set(word_tokens(text)))
    lexicons = []
    for pattern in ("[a-z]+", "[^ -~]+"):
        ranked = (word for word, _ in counts.most_common() if re.fullmatch(pattern, word))
        words = [w for rank, w in enumerate(ranked) if rank < _GLOSSARY_WORDS or w in asked]
        if not words:
            return {}
        vectors = embed(words)
        vectors -= vectors.mean(0)  # What all the words of a language share is not meaning.
        lexicons.append((words, vectors / (np.linalg.norm(vectors, axis=1)[:, None] + 1e-9)))
    glossary = dict(_nearest(*lexicons)) | dict(_nearest(*reversed(lexicons)))
    # Articles have no Chinese, and the nearest word to them is noise.
    return glossary | dict.fromkeys(("the", "a", "an", "did", "do", "does", "s"), "的")


def _nearest(source: Lexicon, target: Lexicon) -> Iterator[tuple[str, str]]:
    """Some targets are near to any word, so a word must be nearer than a target's usual best."""
    (words, vectors), (targets, target_vectors) = source, target
    cosines = vectors @ target_vectors[:_GLOSSARY_WORDS].T
    rivals = min(_RIVALS, len(words))
    usual = np.array([np.partition(column, -rivals)[-rivals:].mean() for column in cosines.T])
    # Among near ties, the commoner word wins.
    handicap = usual / 2 + 0.02 * np.log1p(np.arange(len(usual)))
    for word, own in zip(words, cosines, strict=True):
        if own[best := (own - handicap).argmax()] > usual[best]:
            yield word, targets[best]
