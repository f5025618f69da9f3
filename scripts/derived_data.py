"""Training records for the bundled model that are made by rule from other records."""

import random
import re
from collections.abc import Iterable, Iterator
from typing import Any

from untokenizing import untokenized

from qfsum_plugin.text import units

Record = dict[str, Any]

# What people ask of a paper, and the words by which an abstract's sentence shows that it answers.
PAPER_PARTS = {
    r"\b(however|challeng|difficult|problem|limitation|fail|suffer|lack|remains?|unfortunately)": (
        "What problem does it address?|the problem|motivation|What is difficult about the task?|"
        "challenges|Why is this work needed?|limitations of earlier work|the gap in prior research"
    ),
    r"\b(we (\w+ )?(propos|introduc|present|develop|design|us|train|appl)|our (\w+ )?\w+ uses)": (
        "What method do they use?|the method|What do the authors propose?|How does it work?|"
        "proposed model|approach|How do they solve it?|their technique and contribution"
    ),
    r"\b(results|outperform|experiments|achiev|we (\w+ )?(show|find|demonstrate)|improves)": (
        "What were the results?|results|What did they find?|main findings|How well does it work?|"
        "experimental outcomes|conclusions|What do the experiments show?"
    ),
}
# An encyclopedia article opens with its subject.
SUBJECT = re.compile(r"(?:The |An? )?([^(,;]{3,50}?)(?: \(|,| (?:is|was|are|were) )")
ABOUT_A_PART = (
    "{subject} {part}|{part} of {subject}|what is the {part} of {subject}|"
    "what was the {part} of {subject}|explain the {part} of {subject}|"
    "what about {part} in {subject}"
)
ABOUT_THE_WHOLE = "what is {subject}|what is {subject} about|what is {subject} known for|{subject}"
# Roughly how often the oracle takes each of a news article's first sentences.
LEAD_LABELS = (0.45, 0.35, 0.22, 0.15, 0.1, 0.08)


def sentences(record: Record) -> list[str]:
    text = record["document"]
    return [text[start:end] for start, end in units.split(text)] if isinstance(text, str) else text


def article_of(record: Record) -> str:
    return record["id"].partition("-")[0]


def paper_parts(abstracts: Iterable[Record], rng: random.Random) -> Iterator[Record]:
    """Labelled by rule. A sentence that shows two parts counts as the later one."""
    for abstract in abstracts:
        parts = [
            next((cue for cue in reversed(PAPER_PARTS) if re.search(cue, sentence.lower())), None)
            for sentence in abstract["document"]
        ]
        if set(PAPER_PARTS) <= set(parts):
            for cue, queries in PAPER_PARTS.items():
                yield {
                    "document": abstract["document"],
                    "query": rng.choice(queries.split("|")),
                    "annotations": [[index for index, part in enumerate(parts) if part == cue]],
                }


def meeting_excerpts(meetings: Iterable[Record], rng: random.Random) -> Iterator[Record]:
    """The turns around what a summary is about, from a random start, since any turn may matter."""
    for meeting in meetings:
        if evidence := meeting["annotations"][0]:
            start = max(0, min(evidence) - rng.randrange(30))
            turns = meeting["document"][start : start + 60]
            yield {"document": turns, "summary": meeting["summary"]}


def wiki_searches(
    articles: list[Record], aspects: list[Record], rng: random.Random
) -> Iterator[Record]:
    """Searches that a whole passage answers, or that got another passage from the right page."""
    openings = {each["id"]: SUBJECT.match(each["summary"][0]) for each in articles}
    subjects = {article: match[1] for article, match in openings.items() if match}

    def search(forms: str, answer: list[str], other: list[str], **names: str) -> Record:
        query = rng.choice(forms.split("|")).format(**names).lower()
        if len(other) >= 3 and rng.random() < 0.45:
            start = rng.randrange(len(other) - 2)
            passage = other[start : start + rng.randint(4, 8)]
            return {"document": passage, "query": query, "annotations": [[]]}
        # Most annotators take a passage's start, and fewer read on.
        choices = [list(range(min(count, len(answer)))) for count in (1, 2, 3, 6)]
        return {"document": answer[:8], "query": query, "annotations": choices}

    for aspect in aspects:
        if subject := subjects.get(article_of(aspect)):
            text, section = aspect["document"], aspect["annotations"][0]
            other = [unit for index, unit in enumerate(text) if index not in section]
            answer = [text[index] for index in section]
            yield search(ABOUT_A_PART, answer, other, subject=subject, part=aspect["query"])
    for article in articles:
        if subject := subjects.get(article["id"]):
            body = sentences(article)[10:]  # Its start often says again what the subject is.
            yield search(ABOUT_THE_WHOLE, article["summary"], body, subject=subject)


def as_written(articles: Iterable[Record], spellings: dict[str, str]) -> Iterator[Record]:
    """Nearly all the Daily Mail articles are tokenized, which users' text is not."""
    for article in articles:
        if " ".join(sentences(article)).islower():
            summary = untokenized(article["summary"], spellings) or article["summary"]
            yield {"document": untokenized(sentences(article), spellings), "summary": summary}
        else:
            yield article


def openings(records: Iterable[Record]) -> Iterator[Record]:
    """About as much of each document as the salience teacher reads."""
    return ({"document": sentences(each)[:25], "summary": each["summary"]} for each in records)


def excerpts(articles: Iterable[Record], copies: int, rng: random.Random) -> Iterator[Record]:
    """With sentences missing, so that a model cannot learn an article's labels by heart."""
    for article in articles:
        text = sentences(article)[:45]
        for _ in range(copies):
            start, kept = rng.choice((0, 0, 0, 1, 2, 4)), rng.uniform(0.55, 0.9)
            if len(excerpt := [unit for unit in text[start:] if rng.random() < kept]) > 5:
                yield {"document": excerpt, "summary": article["summary"]}


def led_by_their_start(records: Iterable[Record]) -> Iterator[Record]:
    """Chinese prose that is not an abstract, which a model would otherwise take all Chinese for."""
    for passage in dict.fromkeys(tuple(each["document"]) for each in records):
        if len(passage) > len(LEAD_LABELS):
            labels = [*LEAD_LABELS] + [0.04] * (len(passage) - len(LEAD_LABELS))
            yield {"document": list(passage), "salience_labels": labels}
