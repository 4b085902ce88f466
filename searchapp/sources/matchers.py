"""What a Query matches.

ripgrep compares bytes, so it is given a pattern that finds too much. Each line that it brings
is then decoded, composed and judged, which is how a Windows-1252 or decomposed file answers
exactly like a clean one.
"""

import re
import tempfile
import unicodedata
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice, permutations
from typing import NamedTuple, Protocol

from searchapp import limits
from searchapp.errors import InvalidInput
from searchapp.query import Query
from searchapp.sources.ripgrep import DeadlineReached, Ripgrep, RipgrepError
from searchapp.text import WINDOWS_1252, Span, compose, fold, spans_as_written

# Enough to be selective, and short enough to keep the pattern small.
_SPELT_OUT_CHARACTERS = 100
# Matches somewhere in each line that is not valid UTF-8 or that may not be composed.
_UNCLEAN = (
    r"(?:[\p{M}\x{1161}-\x{11C2}]|(?-u:[\xC0\xC1\xF5-\xFF]|(?:^|[\x00-\x7F])[\x80-\xBF]"
    r"|[\xC2-\xF4](?:[^\x80-\xBF]|$)|[\xE0-\xF4][\x80-\xBF](?:[^\x80-\xBF]|$)"
    r"|[\xC2-\xDF][\x80-\xBF]{2}))"
)
_JUDGED_AT_ONCE_LINES = 2_000
_JUDGED_AT_ONCE_CHARACTERS = 1_000_000
_LONG_LINE_CHARACTERS = 10_000


class InvalidRegex(InvalidInput, RipgrepError):
    """ripgrep refused the caller's regular expression."""


class Line(NamedTuple):
    path: bytes
    number: int
    text: str


class Matcher(Protocol):
    @property
    def arguments(self) -> list[str]:
        """ripgrep's options for finding at least every matching line."""

    def confirm(self, lines: Iterable[Line], deadline: float) -> Iterator[Line]:
        """Keep the lines that truly match."""

    def spans(self, texts: Sequence[str], deadline: float) -> Sequence[Iterable[Span]]:
        """Find the matches in each of some matching lines."""


def matcher_for(query: Query, deadline: float) -> Matcher:
    return RegexMatcher(query, deadline) if query.mode == "regex" else ExactMatcher(query)


class ExactMatcher:
    def __init__(self, query: Query) -> None:
        self._phrase = query.phrase
        # Word edges are left to `confirm`: ripgrep 13 sees none beside a Windows-1252 quote.
        self.arguments = ["--crlf", *(["--ignore-case"] if query.ignore_case else [])]
        if query.text.isascii():
            self.arguments += ["--fixed-strings", "-e", query.text]
        else:
            self.arguments += ["-e", _any_spelling(query.text, query.ignore_case)]

    def confirm(self, lines: Iterable[Line], deadline: float) -> Iterator[Line]:
        return (line for line in lines if self._phrase.occurs_in(line.text))

    def spans(self, texts: Sequence[str], deadline: float) -> Sequence[Iterable[Span]]:
        return [self._phrase.spans(text) for text in texts]


def _any_spelling(text: str, ignore_case: bool) -> str:
    composed = compose(text)[:_SPELT_OUT_CHARACTERS]
    choices = [
        _escape(text[:_SPELT_OUT_CHARACTERS]),
        "".join(f"(?:{'|'.join(map(_escape, _spellings(c)))})" for c in composed),
    ]
    legacy = [_windows_1252_bytes(character, ignore_case) for character in composed]
    if all(legacy):
        choices.append("(?-u:" + "".join(f"[{members}]" for members in legacy) + ")")
    return "|".join(choices)


def _escape(text: str) -> str:
    return "".join(rf"\x{{{ord(character):X}}}" for character in text)


def _spellings(character: str) -> list[str]:
    """List a character composed, decomposed, and half composed as Vietnamese is often typed."""
    base, *marks = list(unicodedata.normalize("NFD", character))
    forms = {
        compose(base + "".join(order[:cut])) + "".join(order[cut:])
        for order in permutations(marks)
        for cut in range(len(marks) + 1)
    }
    return sorted(form for form in forms if compose(form) == character)


def _windows_1252_bytes(character: str, ignore_case: bool) -> str:
    same = fold if ignore_case else compose
    return "".join(
        rf"\x{byte:02X}"
        for byte, known in enumerate(WINDOWS_1252)
        if same(known) == same(character)
    )


class RegexMatcher:
    """Any regex may match an unclean line once it is decoded, so all of those are judged anew."""

    def __init__(self, query: Query, deadline: float) -> None:
        flags = ["--ignore-case"] * query.ignore_case + ["--word-regexp"] * query.whole_word
        pattern = compose(query.text)
        self._judging = [*flags, "-e", pattern]
        unclean = rf"^(?-u:.*){_UNCLEAN}(?-u:.*)$" if query.whole_word else _UNCLEAN
        # Ours goes first: ripgrep 13 joins patterns so that flags like (?x) reach later ones.
        self.arguments = ["--crlf", *flags, "-e", unclean, "-e", pattern]
        with Ripgrep(["--crlf", *self._judging, "--", "-"], deadline) as run:
            list(run.chunks())
        if run.complained:
            raise InvalidRegex("q", f"Not a valid regular expression. {_cause(run.complaint)}")

    def confirm(self, lines: Iterable[Line], deadline: float) -> Iterator[Line]:
        waiting: list[Line] = []
        size = 0
        for line in lines:
            if not waiting and _is_plain(line.text):
                yield line
                continue
            waiting.append(line)
            size += len(line.text)
            if len(waiting) >= _JUDGED_AT_ONCE_LINES or size >= _JUDGED_AT_ONCE_CHARACTERS:
                yield from self._judge(waiting, deadline)
                waiting, size = [], 0
        if waiting:
            yield from self._judge(waiting, deadline)

    def spans(self, texts: Sequence[str], deadline: float) -> Sequence[Iterable[Span]]:
        found: list[list[Span]] = [[] for _ in texts]
        short = [i for i, text in enumerate(texts) if len(text) <= _LONG_LINE_CHARACTERS]
        long = [[i] for i, text in enumerate(texts) if len(text) > _LONG_LINE_CHARACTERS]
        # A long line runs alone, so that it can be stopped when its first matches are known.
        for group in filter(None, [short, *long]):
            most = None if group is short else limits.HIT_CHARACTERS
            try:
                for place, span in self._match_places([texts[i] for i in group], most, deadline):
                    found[group[place]].append(span)
            except DeadlineReached:
                break
        return [spans_as_written(text, spans) for text, spans in zip(texts, found, strict=True)]

    def _judge(self, lines: list[Line], deadline: float) -> list[Line]:
        records = self._run([line.text for line in lines], [], deadline)
        return [lines[int(record.partition(b":")[0]) - 1] for record in records]

    def _match_places(
        self, texts: list[str], most: int | None, deadline: float
    ) -> Iterator[tuple[int, Span]]:
        """Turn ripgrep's byte offsets into spans of characters, each with its text's index."""
        encoded = [compose(text).encode() + b"\n" for text in texts]
        place = line_start = byte = character = 0
        options = ["--only-matching", "--byte-offset"]
        with closing(self._run(texts, options, deadline)) as records:
            for record in islice(records, most):
                number, offset, match = record.split(b":", 2)
                while place < int(number) - 1:
                    line_start += len(encoded[place])
                    place, byte, character = place + 1, 0, 0
                if width := len(match.decode(errors="ignore")):
                    start = int(offset) - line_start
                    character += len(encoded[place][byte:start].decode(errors="ignore"))
                    byte = start
                    yield place, (character, character + width)

    def _run(
        self, texts: list[str], options: list[str], deadline: float
    ) -> Generator[bytes, None, None]:
        with tempfile.TemporaryFile() as file:
            file.writelines(compose(text).encode() + b"\n" for text in texts)
            file.seek(0)
            arguments = ["--encoding=none", "--line-number", *options, *self._judging, "--", "-"]
            with Ripgrep(arguments, deadline, stdin=file) as run:
                yield from run.records()
                run.file_errors()


def _is_plain(text: str) -> bool:
    # Versions of ripgrep disagree on whether `^` and `$` match at a lone CR.
    return text.isascii() and "\r" not in text


def _cause(complaint: str) -> str:
    """Drop ripgrep's advice on flags, which our callers cannot pass, and its quoted pattern."""
    first_paragraph = complaint.split("\n\n")[0]
    found = re.search(r"^error: (.*)", first_paragraph, re.MULTILINE)
    cause = found[1] if found else first_paragraph
    return cause[:1].upper() + cause[1:].rstrip(".") + "."
