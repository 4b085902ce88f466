"""Cutting text into the keys by which it is ranked: stems, without case or accents.

A compound is a run of parts that punctuation or a change of case ties together, such as
`max_connections`, `10.0.0.1` or `KubePodCrashLooping`. Each part is a token that knows its tie.
"""

import re
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import Stemmer

from searchapp.text.matching import loosen

# English words that say how a question is put, not what it is about.
# Those that matter in operations are left out: up, down, back, off, out, not, no, all, full.
_BY_KIND = (
    "a an the this that these those some any each every either neither both such other another",
    "i me my mine myself we us our ours ourselves you your yours yourself yourselves",
    "he him his himself she her hers herself it its itself they them their theirs themselves",
    "anyone anybody anything someone somebody something everyone everything",
    "what which who whom whose when where why how whether whatever whenever wherever",
    "am is are was were be been being have has had having do does did doing done",
    "can cannot could may might must shall should will would ought",
    "s t d m ll re ve don doesn didn isn aren wasn weren hasn haven hadn won wouldn couldn shouldn",
    "about across against along among around as at between by during for from in into of on onto",
    "per than through to toward towards upon via with within",
    "and but or nor so yet if then else because although though unless while since",
    "also again already just quite rather really still too very ever even there here thus hence",
    "however therefore many much more most several various please far",
)

STOP_WORDS = frozenset(" ".join(_BY_KIND).split())
# These count for little in a Query: they tell a story, where a page would name the fault.
_VAGUE = """bad weird strange get gets got getting go goes going keep keeps need needs want say says
    see seems try trying happen happened decide way thing things few lot nobody nothing now today
    tonight yesterday morning afternoon evening night"""
VAGUE_WORDS = frozenset(_VAGUE.split())
# These are kept in a document's order of words, for phrases such as "log in" and "on call".
PARTICLES = frozenset(("in", "on"))
DROPPED_WORDS = STOP_WORDS - PARTICLES
STEMMER_VERSION: str = Stemmer.version()

_HAN = "\u3005\u3400-\u9fff\U00020000-\U000323af"
# With Thai, Lao, Myanmar, Khmer, kana and Hangul: the scripts whose words do not end at a space.
_UNSPACED = (
    f"{_HAN}\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3041-\u3096\u30a1-\u30fa\u30fc\uac00-\ud7a3"
)
# Python does not count accents, vowel signs and soft hyphens as parts of a word.
_MARKS = "\u00ad\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0dff"
# Markdown may escape the punctuation, as in `max\_connections` and `C\+\+`. The groups are the tie,
# the word, and the word again if its script has no spaces.
_WORD = re.compile(
    rf"((?:\\?[-\u2010\u2011_.]){{0,3}})(([{_UNSPACED}]+)|[cCgG](?:\\?\+){{2}}|[cCfF]\\?#(?!\w)"
    rf"|[a-zA-Z0-9]++(?![^\0-\x7f])|(?:[^\W_{_UNSPACED}]|[{_MARKS}])+)"
)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[0-9])(?=[A-Z][a-z])")
_BETWEEN_COMPOUNDS = re.compile(r"[/:@=]{1,3}")
_PLAIN = str.maketrans("\u2010\u2011", "--", "\\\u00ad")
_SEPARATORS = b"!\"$%&'()*,/:;<=>?@[]^`{|}~\t\n\v\f\r"
AS_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
# What the stemmer writes for other letters: retri (retry), hope (hoping), scalabl (scalability).
_REWRITTEN_ENDING = re.compile(r"(?<=..)(?:[ie]|(?<=b)le?)$|(?<=^.)ie$")
_KEY_CHARACTERS = 64
# A word whose humps are shorter than this on average is base64 or the like.
_LEAST_HUMP = 2.5
_stemmer = Stemmer.Stemmer("english", 0)


class Tie(IntEnum):
    """What joins a token to the one before it. It is stored in three bits."""

    NONE = 0
    CASE = 1
    UNDERSCORE = 2
    HYPHEN = 3
    DOT = 4
    OTHER = 5
    # Between two characters of a script without spaces.
    UNSPACED = 6


TIES = {"_": Tie.UNDERSCORE, "-": Tie.HYPHEN, ".": Tie.DOT}


class Token(NamedTuple):
    """`word` is how it is spelt, without case or accents."""

    key: str
    word: str
    start: int
    end: int
    tie: Tie = Tie.NONE

    @property
    def is_stop_word(self) -> bool:
        return self.word in STOP_WORDS


class Compound(NamedTuple):
    """`wholes` are its camelCase words unsplit, and a flag such as `--force` with its dashes."""

    parts: list[Token]
    wholes: list[Token]

    def tokens(self) -> list[Token]:
        """Give what stands for it in a document's order of words."""
        is_dropped = len(self.parts) == 1 and self.parts[0].word in DROPPED_WORDS
        return self.wholes if is_dropped else self.parts + self.wholes


def compounds(text: str) -> list[Compound]:
    found: list[Compound] = []
    end = -1
    for match in _WORD.finditer(text):
        written, word = match[1] and match[1].translate(_PLAIN), match[2]
        tie = TIES.get(written, Tie.OTHER) if written and match.start() == end else Tie.NONE
        start, end = match.span(2)
        if match[3]:
            ties = enumerate([Tie.NONE, *[Tie.UNSPACED] * (len(word) - 1)], start)
            found.append(Compound([Token(text[n], text[n], n, n + 1, t) for n, t in ties], []))
            end = -1
            continue
        if not tie:
            found.append(Compound([], []))
        parts, wholes = found[-1]
        key, spelt, humps = _read(word[: _KEY_CHARACTERS + 1])
        if not humps:
            parts.append(Token(key, spelt, start, end, tie))
        else:
            for first, last in pairwise(humps):
                hump_key, hump, _ = _read(word[first:last])
                hump_tie = Tie.CASE if first else tie
                parts.append(Token(hump_key, hump, start + first, start + last, hump_tie))
            wholes.append(Token(key, spelt, start, end))
        if not tie and written in ("-", "--") and word[0].isalpha():
            wholes.append(Token(written + spelt, "", match.start(), end))
    return found


def names_in(text: str) -> list[list[Compound]]:
    """Group the compounds that slashes and the like join, as in `kube-system/coredns`."""
    names: list[list[Compound]] = []
    end = 0
    for compound in compounds(text.encode(errors="replace").translate(AS_SPACES).decode()):
        if not names or not _BETWEEN_COMPOUNDS.fullmatch(text, end, compound.parts[0].start):
            names.append([])
        names[-1].append(compound)
        end = compound.parts[-1].end
    return names


def read_word(written: str) -> tuple[str, str, tuple[int, ...]]:
    """Give a word's key and spelling, and the bounds of its humps if it is in camelCase."""
    word = loosen(written if written.isalnum() else written.translate(_PLAIN)) or written
    if written[1:].islower():
        return key_of(word), word, ()
    humps = [found.start() for found in _HUMP.finditer(written)]
    is_code = len(humps) > 1 and len(written) < _LEAST_HUMP * (len(humps) + 1)
    is_split = humps and not is_code and len(written) <= _KEY_CHARACTERS
    return key_of(word), word, (0, *humps, len(written)) if is_split else ()


_read = lru_cache(maxsize=10_000)(read_word)


def key_of(word: str) -> str:
    is_english = word.isascii() and word.isalpha() and word not in STOP_WORDS
    return str(_stemmer.stemWord(word)) if is_english else word


def joint(first: str, second: str) -> str:
    """Give the key that is indexed for two parts of a compound, whatever ties them."""
    return f"{first}_{second}"


def name_label(name: str) -> str:
    """Give the label by which the index knows a document with a name, as `name_of` gives it."""
    return f"name:{name}"


def piece_of(key: str) -> str:
    """Give a text that stands in every word with a key, but for accents and escapes."""
    return _REWRITTEN_ENDING.sub("", key.strip("-+#")) if key.isascii() else key


def is_spellable(word: str) -> bool:
    """Tell the words that are worth correcting, or suggesting, from codes and short ones."""
    return 3 <= len(word) <= 40 and word.isalpha() and word not in STOP_WORDS
