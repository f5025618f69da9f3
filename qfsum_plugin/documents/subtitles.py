"""SRT and WebVTT subtitles: cues joined into running text, each with its time."""

import html
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pysubs2

from qfsum_plugin.documents.converted import Converted
from qfsum_plugin.documents.decoding import decode
from qfsum_plugin.documents.limits import check_limit, read_bytes
from qfsum_plugin.documents.writer import Writer, gap_between, is_finished, one_line
from qfsum_plugin.text.words import is_chinese

MAX_MEGABYTES = 20
MAX_CUES = 100_000
_PAUSE_MS = 2000
_ROLLING_GAP_MS = 500
_UNPUNCTUATED_BYTES = 120  # Where no stops end the sentences, about 22 words or 40 characters.

# pysubs2 takes a cue's name, a note or a style sheet for the text of the cue before.
_CUE_NAME = re.compile(r"\n\n(?![^\n]*-->)[^\n]+(?=\n[\d:.,]+ *-->)")
_NOTE = re.compile(r"\n\n(?:NOTE|STYLE|REGION)\b.*(?:\n.+)*")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)? ([^<>\n]*)>")
_TAG = re.compile(r"<(?:/?[a-zA-Z]|\d[\d:]*\.\d)[^<>\n]*>|\{\\[^{}\n]*\}")
_SOUND = re.compile(r"\[[^][\n]*\]|\n\([^()\n]*\)(?=\n)|♪|♫")
_SPEAKER = re.compile(
    r"\ufdd0[^\ufdd0]*\ufdd0|>>+ *|[-–] *(?=[^\W\da-z])|[A-Z][\w.'-]*+(?: [A-Z][\w.'-]*+){0,2}: "
)


class Cue(NamedTuple):
    start: int
    end: int
    lines: list[str]


def read(path: Path) -> Iterator[Converted]:
    source = decode(read_bytes(path, MAX_MEGABYTES))
    check_limit("the file", source.count("-->"), MAX_CUES, "cues")
    is_vtt = source.lstrip().startswith("WEBVTT")
    if is_vtt:
        source = _VOICE.sub("\ufdd0\\1\ufdd0", _NOTE.sub("", _CUE_NAME.sub("\n", source)))
    source = _SOUND.sub(lambda sound: "\n" * (sound[0][0] == "\n"), _TAG.sub("", source))
    with warnings.catch_warnings(action="ignore"):  # About any spoken time, such as 10:30.00.
        events = pysubs2.SSAFile.from_string(
            source, "vtt" if is_vtt else "srt", keep_html_tags=True
        )
    cues = [
        Cue(event.start, event.end, lines)
        for event in sorted(events, key=lambda event: event.start)
        if (lines := [*filter(None, map(one_line, html.unescape(event.text).split(r"\N")))])
    ]
    writer = Writer()
    for track in _tracks(cues):
        _write(track, writer)
    yield writer.finish(if_empty="there are no subtitles in it")


def _tracks(cues: list[Cue]) -> list[list[Cue]]:
    """Bilingual subtitles put both languages in each cue; they are read one after the other."""
    sample = cues[:50]
    if 2 * sum(len(set(map(is_chinese, cue.lines))) == 2 for cue in sample) <= len(sample):
        return [cues]
    return [
        [cue._replace(lines=[x for x in cue.lines if is_chinese(x) == chinese]) for cue in cues]
        for chinese in (True, False)
    ]


def _write(cues: list[Cue], writer: Writer) -> None:
    sample = cues[:: len(cues) // 200 + 1]
    is_punctuated = 10 * sum(any(map(is_finished, cue.lines)) for cue in sample) >= len(sample)
    previous = Cue(0, 0, [])
    speaker, last, size, spoken_until = "", "", 0, -sys.maxsize
    for cue in cues:
        is_rolling = cue.start - previous.end < _ROLLING_GAP_MS
        ends_block = cue.start - spoken_until > _PAUSE_MS
        if not is_punctuated:
            ends_block = ends_block or size > _UNPUNCTUATED_BYTES
        for line in _unseen(previous.lines, cue.lines) if is_rolling else cue.lines:
            if is_punctuated and last and line[0].islower():
                ends_block = False
            if mark := _SPEAKER.match(line):
                is_new = mark[0] != speaker or mark[0][0] in ">-–"
                speaker, ends_block = mark[0], ends_block or is_new
                if not (is_new and mark[0].endswith(": ")):
                    line = line[mark.end() :].lstrip()
            if line := line.replace("\ufdd0", " ").strip():
                gap = gap_between(last, line) if is_punctuated else " "
                offset = writer.write(line, "\n\n" if ends_block else gap)
                writer.document.times.append((offset, cue.start / 1000))
                size = len(line.encode()) + (0 if ends_block else size)
                last, ends_block, spoken_until = line, False, cue.end
        previous = cue


def _unseen(before: list[str], lines: list[str]) -> list[str]:
    """Rolling captions open with the end of the cue before: whole lines, or several words."""
    shown, text = "\n".join(before)[-400:], "\n".join(lines)
    flat_shown, flat = shown.replace("\n", " "), text.replace("\n", " ")
    start = flat_shown.find(flat[:2])
    while start >= 0:
        size = len(shown) - start
        is_line = start == 0 or shown[start - 1] == "\n"
        is_phrase = shown[start - 1] == " " and flat_shown.count(" ", start) >= 2
        cuts_word = flat[size : size + 1].isalnum() and flat[size].isascii()
        if (is_line or is_phrase) and not cuts_word and flat.startswith(flat_shown[start:]):
            return [*filter(None, map(str.strip, text[size:].split("\n")))]
        start = flat_shown.find(flat[:2], start + 1)
    return lines
