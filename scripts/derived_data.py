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
# Roughly how often the oracle takes each of a news article's first sentences.
LEAD_LABELS = (0.45, 0.35, 0.22, 0.15, 0.1, 0.08)


def sentences(record: Record) -> list[str]:
    text = record["document"]
    return [text[start:end] for start, end in units.split(text)] if isinstance(text, str) else text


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


def daily_mail(articles: Iterable[Record], spellings: dict[str, str]) -> Iterator[Record]:
    """The articles without CNN's dateline. Most are tokenized, which users' text is not."""
    for article in articles:
        text = sentences(article)
        if " ".join(text).islower():
            text = untokenized(text, spellings)
            summary = untokenized(article["summary"], spellings) or article["summary"]
            article = {"document": text, "summary": summary}
        if "cnn" not in " ".join(text[:2]).lower():
            yield article


def led_by_their_start(records: Iterable[Record]) -> Iterator[Record]:
    """Chinese prose that is not an abstract, which a model would otherwise take all Chinese for."""
    for passage in dict.fromkeys(tuple(each["document"]) for each in records):
        if len(passage) > len(LEAD_LABELS):
            labels = [*LEAD_LABELS] + [0.04] * (len(passage) - len(LEAD_LABELS))
            yield {"document": list(passage), "salience_labels": labels}
