"""All that ranking needs to know of one Source or note."""

import json
import struct
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from searchapp.core.text import fold
from searchapp.formats.html import VisibleLine, visible_lines
from searchapp.formats.outline import HEADING_CHARACTERS, Cut, Heading, Markup, outline
from searchapp.ranking.passages import passages_of
from searchapp.ranking.words import Remembered, code_of, is_spellable, spaced, tokens

# How often one key stands in one document, in its title, and in its path or tags.
POSTING = np.dtype([("document", "<u4"), ("count", "<u2"), ("title", "u1"), ("label", "u1")])
PASSAGE = np.dtype([("first", "<u4"), ("last", "<u4"), ("words_end", "<u4"), ("joints_end", "<u4")])

_CODE = np.dtype("<u4")
_POSTING = struct.Struct("<IHBB")
_COUNTS = struct.Struct("<III")


@dataclass(frozen=True, eq=False)
class Shape:
    """The codes of a document's words and joints in their order, and its passages."""

    words: NDArray[np.uint32]
    joints: NDArray[np.uint32]
    passages: NDArray[np.void]
    # One line of JSON for the headings, and for an HTML page another for its visible text.
    texts: bytes

    @cached_property
    def headings(self) -> list[Heading]:
        return [Heading(*heading) for heading in json.loads(self.texts.partition(b"\n")[0])]

    @cached_property
    def visible(self) -> list[VisibleLine] | None:
        """If there are any, passages and headings count these lines rather than the raw ones."""
        visible = self.texts.partition(b"\n")[2]
        return [VisibleLine(*line) for line in json.loads(visible)] if visible else None

    def to_bytes(self) -> bytes:
        arrays = (self.words, self.joints, self.passages)
        counts = _COUNTS.pack(*map(len, arrays))
        return b"".join([counts, *(array.tobytes() for array in arrays), self.texts])

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        words, joints, passages = _COUNTS.unpack_from(data)
        codes = np.frombuffer(data, _CODE, words + joints, _COUNTS.size)
        table = np.frombuffer(data, PASSAGE, passages, _COUNTS.size + codes.nbytes)
        rest = data[_COUNTS.size + codes.nbytes + table.nbytes :]
        return cls(codes[:words], codes[words:], table, rest)


@dataclass(frozen=True, eq=False)
class Document:
    shape: Shape
    counts: Counter[str]
    title: Counter[str]
    title_length: int
    label: Counter[str]
    spellings: set[str]

    @property
    def length(self) -> int:
        return len(self.shape.words)

    def posting(self, number: int, key: str) -> bytes:
        count = self.counts[key]
        if count <= 0xFFFF and key not in self.title and key not in self.label:
            return _POSTING.pack(number, count, 0, 0)
        title, label = self.title[key], self.label[key]
        return _POSTING.pack(number, min(count, 0xFFFF), min(title, 0xFF), min(label, 0xFF))


class _Chunk(NamedTuple):
    words: bytes
    joints: bytes
    keys: tuple[str, ...]
    spellings: tuple[str, ...]


def analyse(lines: Sequence[str], markup: Markup, label: str = "") -> Document:
    """`label` is a path or tags. Its words add to the score of a document that holds them."""
    return _analysed(lines, list(outline(lines, markup)), label)


def analyse_html(raw: Sequence[str], label: str) -> Document:
    visible = visible_lines(raw)
    judged = [
        (Cut.SECTION, Heading(number, line.level, line.text[:HEADING_CHARACTERS]))
        if line.level
        else (Cut.INSIDE_CODE if line.goes_on else Cut.BLOCK, None)
        for number, line in enumerate(visible, 1)
    ]
    return _analysed([line.text for line in visible], judged, label, visible)


def _analysed(
    lines: Sequence[str],
    judged: Sequence[tuple[Cut, Heading | None]],
    label: str,
    *visible: list[VisibleLine],
) -> Document:
    headings = [heading for _, heading in judged if heading]
    words, joints = bytearray(), bytearray()
    passages = []
    every: list[_Chunk] = []
    for first, last in passages_of(lines, [cut for cut, _ in judged]):
        chunks = _chunks("\n".join(lines[first - 1 : last]))
        words += b"".join([chunk.words for chunk in chunks])
        joints += b"".join([chunk.joints for chunk in chunks])
        passages.append((first, last, len(words) // 4, len(joints) // 4))
        every += chunks
    title = _chunks(headings[0].text if headings else "")
    return Document(
        shape=Shape(
            np.frombuffer(bytes(words), _CODE),
            np.frombuffer(bytes(joints), _CODE),
            np.array(passages, PASSAGE),
            "\n".join(json.dumps(t, separators=(",", ":")) for t in (headings, *visible)).encode(),
        ),
        counts=_counted(every),
        title=_counted(title),
        title_length=sum(len(chunk.words) for chunk in title) // 4,
        label=_counted(_chunks(label)),
        spellings=set(chain.from_iterable([chunk.spellings for chunk in every])),
    )


def _counted(chunks: Iterable[_Chunk]) -> Counter[str]:
    return Counter(chain.from_iterable([chunk.keys for chunk in chunks]))


def _chunks(text: str) -> list[_Chunk]:
    return list(map(_CHUNKS.__getitem__, spaced(fold(text)).split()))


def _chunk(folded: str) -> _Chunk:
    found = list(tokens(folded))
    words = [token.key for token in found if token.key]
    joints = [token.joint for token in found if token.joint]
    spellings = filter(is_spellable, (folded[token.start : token.end] for token in found))
    # An empty key ends each identifier, so that two in a row never pass for a longer one.
    apart = [
        key
        for token, following in zip_longest(found, found[1:])
        if token.joint
        for key in ([token.joint] if following and following.goes_on(token) else [token.joint, ""])
    ]
    return _Chunk(_packed(words), _packed(apart), (*words, *joints), tuple(spellings))


def _packed(keys: list[str]) -> bytes:
    return struct.pack(f"<{len(keys)}I", *map(code_of, keys))


_CHUNKS = Remembered(_chunk, 60_000)
