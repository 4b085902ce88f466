"""How text is compared, exactly or whatever its typography. Sources and notes share it."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from searchapp.runtime import limits

Span = tuple[int, int]

_NOT_OF_A_NAME = re.compile(r"[^\w+#]+")
_ASCII_NOT_OF_A_NAME = re.sub(rb"[a-zA-Z0-9+#]", b"", bytes(range(128)))
# Unlike ripgrep, Python counts superscripts and fractions as word characters.
_WORD = r"[^\W²³¹¼-¾\u2070\u2074-\u2089\u2150-\u215f\u2460-\u24ff]"
_NOT_ASCII = re.compile(rb"[\x80-\xff][\x80-\xff]*")
_ASCII = bytes(range(128))
_FEW_CHARACTERS = 10
_CHARACTERS_BEFORE_MATCH = 200

# Markdown's escapes, emphasis and inline code.
MARKUP = "\\*`"
# A wrapped line may go on behind the mark of a block quote or of a comment.
WRAP_MARKS = ">#"

_TYPOGRAPHY = {
    **dict.fromkeys("‘’‚‛′ʼ", "'"),
    **dict.fromkeys("“”„‟″", '"'),
    **dict.fromkeys("‐‑‒–—−", "-"),
    **dict.fromkeys("\u00ad\u200b\u2060\ufeff", ""),
    "…": "...",
}
_PASSED_OVER = f" \t\n{MARKUP}{WRAP_MARKS}".encode()
_GAP = rf"(?:[ \t]*+\n[ \t{WRAP_MARKS}]*+|[ \t]++)"
_MARKUP = f"[{re.escape(MARKUP)}]{{0,3}}+"
_PIECE = re.compile(r"\\(?=[^\w\s\\]|_)|([^\W_]+|\s+|.)")


def compose(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def fold(text: str) -> str:
    """Compose, and ignore case as ripgrep does: one character for one, so ß is not ss."""
    if text.isascii():
        return text.lower()
    composed = compose(text)
    folded = composed.casefold()
    if len(folded) == len(composed):
        return folded
    return composed.translate({ord(c): _fold_character(c) for c in set(composed)})


def _fold_character(character: str) -> str:
    forms = (character.casefold(), character.lower(), character)
    return next(form for form in forms if len(form) == 1)


def loosen(text: str) -> str:
    """Drop case and accents, so that texts which match in any mode are sure to be equal."""
    if text.isascii():
        return text.lower()
    return with_ascii_kept(text, _LOOSENED).lower().decode()


def name_of(text: str) -> str:
    """Reduce a name to what is the same however it is written. One of only marks keeps them."""
    if text.isascii():
        return text.encode().translate(None, _ASCII_NOT_OF_A_NAME).lower().decode() or text.strip()
    return _NOT_OF_A_NAME.sub("", loosen(text).replace(" ", "").replace("_", "")) or text.strip()


def with_ascii_kept(text: str, table: Mapping[int, str]) -> bytes:
    """Translate the other characters. Going through bytes is ten times as fast."""
    data = text.encode(errors="replace")
    if text.isascii():
        return data
    # Most texts have only a few different ones.
    if len(others := set(data.translate(None, _ASCII).decode())) <= _FEW_CHARACTERS:
        for other in others:
            data = data.replace(other.encode(), table[ord(other)].encode())
        return data
    return _NOT_ASCII.sub(lambda run: run[0].decode().translate(table).encode(), data)


class _Table(dict[int, str]):
    """For `str.translate`. Each character is worked out when it is first met."""

    def __init__(self, translate: Callable[[str], str]) -> None:
        self._translate = translate

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, self._translate(chr(code)))


def _unaccented(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c))


def _plain(character: str) -> str:
    is_a_space = unicodedata.category(character) == "Zs"
    return " " if is_a_space else _TYPOGRAPHY.get(character, _unaccented(character))


_LOOSENED = _Table(lambda c: _unaccented(unicodedata.normalize("NFD", c).casefold()).lower())
# By whether case is ignored.
_PLAIN = {False: _Table(_plain), True: _Table(lambda character: loosen(_plain(character)))}


def split_lines(text: str) -> list[str]:
    """Split at LF or CRLF only, unlike `str.splitlines`."""
    lines = (text.replace("\r\n", "\n") if "\r" in text else text).split("\n")
    return lines[:-1] if not lines[-1] else lines


def merged_spans(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    reached = -1
    for span in sorted(spans):
        if span[0] > reached:
            merged.append(span)
            reached = span[1]
        elif span[1] > reached:
            reached = span[1]
            merged[-1] = merged[-1][0], reached
    return merged


def spans_as_written(line: str, composed_spans: Iterable[Span]) -> Iterator[Span]:
    """Translate ascending spans in `compose(line)` to spans in `line`."""
    if unicodedata.is_normalized("NFC", line):
        yield from composed_spans
        return
    written = composed = 0
    for start, end in composed_spans:
        written_start = _advance(line, written, start - composed)
        written, composed = _advance(line, written_start, end - start), end
        yield written_start, written


def _advance(line: str, start: int, characters: int) -> int:
    """Find the furthest place after `start` up to which the line composes to `characters`."""
    # No character decomposes into more than four.
    ends = range(start, min(len(line), start + 4 * characters) + 1)
    return ends[bisect_right(ends, characters, key=lambda end: len(compose(line[start:end]))) - 1]


@dataclass(frozen=True)
class Phrase:
    """A Query taken literally."""

    text: str
    ignore_case: bool = True
    whole_word: bool = False

    def occurs_in(self, line: str) -> bool:
        if self.whole_word:
            return any(self._composed_spans(line))
        return self._needle in self._comparable(line)

    def spans(self, line: str) -> Iterator[Span]:
        return spans_as_written(line, self._composed_spans(line))

    @cached_property
    def _needle(self) -> str:
        return self._comparable(self.text)

    def _comparable(self, text: str) -> str:
        return fold(text) if self.ignore_case else compose(text)

    def _composed_spans(self, line: str) -> Iterator[Span]:
        haystack, needle = self._comparable(line), self._needle
        position = 0
        while (start := self._find(haystack, position)) >= 0:
            position = start + len(needle)
            if self.whole_word and (_joins(haystack, start - 1) or _joins(haystack, position)):
                position = start + 1
            else:
                yield start, position

    def _find(self, haystack: str, start: int) -> int:
        if not self.whole_word:
            return haystack.find(self._needle, start)
        return found.start() if (found := self._as_a_word.search(haystack, start)) else -1

    @cached_property
    def _as_a_word(self) -> re.Pattern[str]:
        return re.compile(f"(?<!{_WORD}){re.escape(self._needle)}(?!{_WORD})")


def _joins(text: str, index: int) -> bool:
    """Tell the word characters that Python's `\\w` leaves out: marks and connectors."""
    return 0 <= index < len(text) and unicodedata.category(text[index]).startswith(("M", "Pc"))


@dataclass
class Excerpt:
    """As much of a line as a hit shows. `column` is where it starts in the line, from 1."""

    text: str
    spans: list[Span]
    column: int
    clipped: bool


def excerpt(line: str, spans: Iterable[Span], width: int = limits.HIT_CHARACTERS) -> Excerpt:
    """Clip a long line around its first match. Spans past the clip are never computed."""
    if len(line) <= width:
        return Excerpt(line, list(spans), 1, False)
    shown: list[Span] = []
    offset = 0
    for start, end in spans:
        if not shown:
            lead = min(_CHARACTERS_BEFORE_MATCH, max(0, width - (end - start)))
            offset = max(0, min(start - lead, len(line) - width))
        if start >= offset + width:
            break
        shown.append((start - offset, min(end - offset, width)))
    return Excerpt(line[offset : offset + width], shown, offset + 1, len(line) > width)


def lines_with_spans(text: str, spans: Sequence[Span]) -> Iterator[tuple[str, list[Span]]]:
    """Cut a hit's text into lines, each with its share of the spans."""
    start = 0
    for line in text.split("\n"):
        end = start + len(line)
        inside = (span for span in spans if span[0] < end and span[1] > start)
        yield line, [(max(a, start) - start, min(b, end) - start) for a, b in inside]
        start = end + 1


def plain_bytes(text: str, *, ignore_case: bool = True) -> bytes:
    """Give UTF-8 without accents, and with ASCII's spaces, quotes and dashes."""
    data = with_ascii_kept(text, _PLAIN[ignore_case])
    return data.lower() if ignore_case else data


@dataclass(frozen=True)
class LoosePhrase:
    """It is found wherever `exact` is, and where only typography differs from that."""

    exact: Phrase

    @property
    def text(self) -> str:
        return self.exact.text

    def lines_in(self, text: str) -> Iterator[int]:
        """Give the number of the line on which each loose match starts."""
        data, number, end = plain_bytes(text, ignore_case=self.exact.ignore_case), 1, 0
        if self._letters not in data.translate(None, _PASSED_OVER):
            return
        plain = data.decode()
        for found in self._pattern.finditer(plain):
            number, end = number + plain.count("\n", end, found.start()), found.start()
            yield number

    def spans(self, text: str) -> Iterator[Span]:
        yield from self.exact.spans(text)
        ends: list[int] = []
        for found in self._pattern.finditer(self._plain(text)):
            if text.isascii():
                yield found.span()
                continue
            table = _PLAIN[self.exact.ignore_case]
            ends = ends or list(accumulate(len(table[ord(character)]) for character in text))
            # A decomposed accent after the last letter adds nothing to the length.
            last = max(bisect_left(ends, found.end()) + 1, bisect_right(ends, found.end()))
            yield bisect_right(ends, found.start()), last

    @cached_property
    def pieces(self) -> list[str]:
        """Its words, runs of space and other characters, less Markdown's escapes."""
        return list(filter(None, _PIECE.findall(self._plain(self.text).strip())))

    @cached_property
    def _letters(self) -> bytes:
        return "".join(self.pieces).encode().translate(None, _PASSED_OVER)

    def _plain(self, text: str) -> str:
        return plain_bytes(text, ignore_case=self.exact.ignore_case).decode()

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        pattern = ""
        for piece in self.pieces:
            if pattern and piece != "\\":
                pattern += r"\\?" if piece in "*`" else _MARKUP
            pattern += _GAP if piece.isspace() else re.escape(piece)
        if self.exact.whole_word and pattern:
            pattern = rf"(?<!\w){pattern}(?!\w)"
        return re.compile(pattern or "(?!)")
