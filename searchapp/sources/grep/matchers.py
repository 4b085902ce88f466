"""What a Query matches, in every way in which the same text can be saved.

ripgrep compares bytes, so it is given a pattern that finds too much. Each line that it brings
is then decoded, composed and judged, which is how a Windows-1252 or decomposed file answers
exactly like a clean one.

Both matchers have:
- `literals`: texts of which every matching line holds one, ignoring case, if any are known
- `is_literal`: whether every line that holds one of those matches
- `arguments`: ripgrep's options for finding at least every matching line
- `counting`: options for at least every matching line, and for those of them that may not match
- `confirm`, which keeps the lines that truly match, and `spans`, which finds the matches in them
"""

import re
import tempfile
import unicodedata
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import cache
from itertools import chain, groupby, islice, permutations
from typing import NamedTuple

from searchapp.collections.files import paths
from searchapp.collections.ripgrep import COMPLAINED, DeadlineReached, Ripgrep, RipgrepError
from searchapp.engine.interface import Place
from searchapp.query.query import Query
from searchapp.runtime import limits
from searchapp.runtime.errors import InvalidInput
from searchapp.sources.grep.literals import required_literals
from searchapp.text.decoding import WINDOWS_1252
from searchapp.text.matching import Phrase, Span, compose, fold, spans_as_written

# Enough to be selective, and short enough to keep the pattern small.
_SPELT_OUT_CHARACTERS = 100
_NOT_UTF_8 = (
    r"(?-u:[\xC0\xC1\xF5-\xFF]|(?:^|[\x00-\x7F])[\x80-\xBF]|[\xC2-\xF4](?:[^\x80-\xBF]|$)"
    r"|[\xE0-\xF4][\x80-\xBF](?:[^\x80-\xBF]|$)|[\xC2-\xDF][\x80-\xBF]{2})"
)
_FIRST_RECHECK_LINES = 64
_RECHECK_CHARACTERS = 2_000_000
_LONG_LINE_CHARACTERS = 10_000


def any_spelling(text: str, *, ignore_case: bool) -> str:
    composed = compose(text)[:_SPELT_OUT_CHARACTERS]
    choices = [
        escape(text[:_SPELT_OUT_CHARACTERS]),
        "".join(f"(?:{'|'.join(map(escape, _spellings(c)))})" for c in composed),
    ]
    legacy = [_windows_1252_bytes(character, ignore_case) for character in composed]
    if all(legacy):
        choices.append("(?-u:" + "".join(f"[{members}]" for members in legacy) + ")")
    return "|".join(choices)


def unclean_line(holding: list[str] | None) -> str:
    """Match each line that decoding and composing may change, if it holds one of some texts."""
    if holding is None:
        unstable, _ = _tables()
        return f"(?:{unstable}|{_NOT_UTF_8})"
    choices = [
        rf"{escape(text)}(?-u:.*[\x80-\xFF])|(?-u:[\x80-\xFF].*){escape(text)}"
        if text.isascii()
        else any_spelling(text, ignore_case=True)
        for text in holding
    ]
    return f"(?i:{'|'.join(choices)})"


def escape(text: str) -> str:
    return "".join(c if c.isalnum() else rf"\x{{{ord(c):X}}}" for c in text)


def _set(characters: Iterable[str]) -> str:
    numbered = enumerate(sorted(map(ord, characters)))
    runs = ([code for _, code in run] for _, run in groupby(numbered, lambda n: n[1] - n[0]))
    return "[" + "".join(rf"\x{{{run[0]:X}}}-\x{{{run[-1]:X}}}" for run in runs) + "]"


def _spellings(character: str) -> list[str]:
    """List a character composed, decomposed, and half composed as Vietnamese is often typed."""
    base, *marks = list(unicodedata.normalize("NFD", character))
    forms = {
        compose(base + "".join(order[:cut])) + "".join(order[cut:])
        for order in permutations(marks)
        for cut in range(len(marks) + 1)
    }
    twins = [] if character.isascii() else _tables()[1].get(character, [])
    return sorted(form for form in {*forms, *twins} if compose(form) == character)


def _windows_1252_bytes(character: str, ignore_case: bool) -> str:
    same = fold if ignore_case else compose
    return "".join(
        rf"\x{byte:02X}"
        for byte, known in enumerate(WINDOWS_1252)
        if same(known) == same(character)
    )


@cache
def _tables() -> tuple[str, dict[str, list[str]]]:
    """Give a pattern for what composing may change, and the twins: the ohm sign is omega's."""
    # It starts with Hangul's vowels and finals, which compose with the character before.
    unstable, marks, twins = set(map(chr, range(0x1161, 0x11C3))), set(), defaultdict(list)
    # The ranges that hold canonical decompositions or combining marks.
    codes = chain(range(0xC0, 0x3100), range(0xA600, 0xAC00), range(0xF900, 0x12000))
    for character in map(chr, chain(codes, range(0x2F800, 0x2FA1E))):
        if unicodedata.combining(character):
            marks.add(character)
        if not unicodedata.is_normalized("NFC", character):
            unstable.add(character)
            twins[compose(character)].append(character)
        elif not unicodedata.is_normalized("NFD", character):
            unstable.update(unicodedata.normalize("NFD", character)[1:])
    return f"{_set(unstable)}|{_set(marks)}{{2}}", twins


class InvalidRegex(InvalidInput, RipgrepError):
    """ripgrep refused the caller's regular expression."""


class Line(NamedTuple):
    collection: str
    path: bytes
    number: int
    text: str

    @property
    def place(self) -> Place:
        return self.collection, paths.order(self.path)


class ExactMatcher:
    def __init__(self, phrase: Phrase) -> None:
        self._phrase = phrase
        self.literals = [phrase.text]
        self.is_literal = phrase == Phrase(phrase.text)
        # Word edges are left to `confirm`: ripgrep 13 sees none beside a Windows-1252 quote.
        self._flags = ["--crlf", *(["--ignore-case"] if phrase.ignore_case else [])]
        if phrase.text.isascii():
            self.arguments = [*self._flags, "--fixed-strings", "-e", phrase.text]
        else:
            pattern = any_spelling(phrase.text, ignore_case=phrase.ignore_case)
            self.arguments = [*self._flags, "-e", pattern]

    @property
    def counting(self) -> tuple[list[str], list[str]]:
        text = self._phrase.text
        literal = escape(compose(text))
        if not text.isascii():
            doubtful = unclean_line(None)
        elif self._phrase.whole_word:
            doubtful = unclean_line([text])
        else:
            # An accent may follow, which makes the last letter another one.
            return self.arguments, [*self._flags, "-e", rf"{literal}(?-u:[\x80-\xFF])"]
        if self._phrase.whole_word:
            literal = rf"(?:^|\W){literal}(?:\W|$)"
        return [*self._flags, "-e", doubtful, "-e", literal], [*self._flags, "-e", doubtful]

    def confirm(self, lines: Iterable[Line], deadline: float) -> Iterator[Line]:
        return (line for line in lines if self._phrase.occurs_in(line.text))

    def spans(self, texts: Sequence[str], deadline: float) -> Sequence[Iterable[Span]]:
        return [self._phrase.spans(text) for text in texts]


class RegexMatcher:
    """Any regex may match an unclean line once it is decoded, so all of those are judged anew."""

    def __init__(self, query: Query, deadline: float) -> None:
        flags = ["--ignore-case"] if query.ignore_case else []
        if query.whole_word:
            flags.append("--word-regexp")
        # In ripgrep, whether \A and \z match at a line's edges depends on its line ends.
        line_edges = {r"\A": "^", r"\z": "$"}
        pattern = re.sub(
            r"\\.", lambda found: line_edges.get(found[0], found[0]), compose(query.text)
        )
        self._as_typed = [*flags, "-e", pattern]
        with Ripgrep(["--crlf", *self._as_typed, "--", "-"], deadline) as run:
            list(run.chunks())
        if run.status == COMPLAINED:
            raise InvalidRegex("q", f"Not a valid regular expression. {_cause(run.complaint)}")
        self.literals, self.is_literal = required_literals(pattern), False
        unclean = unclean_line(self.literals)
        if query.whole_word:
            unclean = f"^(?-u:.*){unclean}(?-u:.*)$"
        # The caller's pattern goes last: in ripgrep 13, a flag like (?x) reaches later ones.
        self.arguments = ["--crlf", *flags, "-e", unclean, "-e", pattern]
        self.counting = self.arguments, self.arguments[:-2]
        # Otherwise our own pattern may bring a plain line too: a long s is another case of s.
        self._trusts_plain_lines = all(map(str.isascii, self.literals or ()))

    def confirm(self, lines: Iterable[Line], deadline: float) -> Iterator[Line]:
        waiting: list[Line] = []
        size, most = 0, _FIRST_RECHECK_LINES
        for line in lines:
            if not waiting and self._trusts_plain_lines and _is_plain(line.text):
                yield line
                continue
            waiting.append(line)
            size += len(line.text)
            if len(waiting) >= most or size >= _RECHECK_CHARACTERS:
                yield from self._recheck(waiting, deadline)
                waiting, size, most = [], 0, most * 4
        if waiting:
            yield from self._recheck(waiting, deadline)

    def spans(self, texts: Sequence[str], deadline: float) -> Sequence[Iterable[Span]]:
        found: list[list[Span]] = [[] for _ in texts]
        short = [i for i, text in enumerate(texts) if len(text) <= _LONG_LINE_CHARACTERS]
        long = [[i] for i, text in enumerate(texts) if len(text) > _LONG_LINE_CHARACTERS]
        with suppress(DeadlineReached):
            # A long line runs alone, so that it can be stopped when its first matches are known.
            for group in filter(None, [short, *long]):
                most = None if group is short else limits.HIT_CHARACTERS
                for place, span in self._match_places([texts[i] for i in group], most, deadline):
                    found[group[place]].append(span)
        return [spans_as_written(text, spans) for text, spans in zip(texts, found, strict=True)]

    def _recheck(self, lines: list[Line], deadline: float) -> list[Line]:
        records = self._run([line.text for line in lines], [], deadline)
        return [lines[int(record.partition(b":")[0]) - 1] for record in records]

    def _match_places(
        self, texts: list[str], most: int | None, deadline: float
    ) -> Iterator[tuple[int, Span]]:
        """Turn ripgrep's byte offsets into spans of characters, each with its text's index."""
        with closing(self._run(texts, ["--only-matching", "--column"], deadline)) as records:
            fields = (record.split(b":", 2) for record in islice(records, most))
            for place, matches in groupby(fields, lambda found: int(found[0]) - 1):
                encoded, byte, character = compose(texts[place]).encode(), 0, 0
                for _, column, match in matches:
                    if width := len(match.decode(errors="ignore")):
                        character += len(encoded[byte : int(column) - 1].decode(errors="ignore"))
                        byte = int(column) - 1
                        yield place, (character, character + width)

    def _run(
        self, texts: list[str], options: list[str], deadline: float
    ) -> Generator[bytes, None, None]:
        with tempfile.TemporaryFile() as file:
            file.writelines(compose(text).encode() + b"\n" for text in texts)
            file.seek(0)
            arguments = ["--encoding=none", "--line-number", *options, *self._as_typed, "--", "-"]
            with Ripgrep(arguments, deadline, stdin=file) as run:
                yield from run.records(b"\n", limits.SEARCHED_LINE_BYTES)
                run.file_errors()


Matcher = ExactMatcher | RegexMatcher


def matcher_for(query: Query, deadline: float) -> Matcher:
    return RegexMatcher(query, deadline) if query.mode == "regex" else ExactMatcher(query.phrase)


def _is_plain(text: str) -> bool:
    # Versions of ripgrep disagree on whether `^` and `$` match at a lone CR.
    return text.isascii() and "\r" not in text


def _cause(complaint: str) -> str:
    """Drop ripgrep's advice on flags, which our callers cannot pass, and its quoted pattern."""
    first_paragraph = complaint.split("\n\n")[0]
    found = re.search(r"^error: (.*)", first_paragraph, re.MULTILINE)
    cause = found[1] if found else first_paragraph
    return cause[:1].upper() + cause[1:].rstrip(".") + "."
