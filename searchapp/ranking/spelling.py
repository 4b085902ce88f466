"""Mending the words of a Query that stand nowhere, and finishing the one that is being typed."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress

from searchapp.engine.interface import AllOf, Has
from searchapp.ranking.terms import Kind, Term
from searchapp.ranking.vocabulary import Vocabulary
from searchapp.ranking.words import is_spellable, key_of, name_label
from searchapp.text.english import uses_in_english
from searchapp.text.matching import loosen, name_of

_WORDS_MENDED = 5
_LETTERS_FOR_ONE_EDIT = 4
_LETTERS_FOR_TWO_EDITS = 7
_NEAREST_COMPARED = 5
_COMPLETIONS = 5
# A start of a word such as "certif" may stand in a few documents by accident.
_BY_ACCIDENT = 3
_TIMES_AS_COMMON = 10
# A word this long seldom differs from another by one letter, unless it is a typo.
_LETTERS_FOR_A_STRAY = 8
# Nobody names a thing with a rarer word, such as the "loping" of `PodCrashLoping`.
_USES_OF_A_WORD_IN_A_NAME = 200
# Neighbours are taken for one another: the keys of a row, and vowels that sound alike.
_NEIGHBOURS = "qwertyuiop asdfghjkl zxcvbnm aeia"
# Products whose names may pass for a slip, or for the start of a longer word.
_NAMES = """argo ceph chef consul etcd flink flux gitea helm hive istio jira kong loki mimir minio
mongo mssql mysql nats nginx nomad okta psql redis salt solr spark stripe tempo trino vault"""
_PRODUCTS = frozenset(_NAMES.split())


def corrections(
    terms: Sequence[Term], last: Term | None, vocabulary: Vocabulary
) -> dict[Term, str]:
    """Give the nearest word for each that stands nowhere. `last` is unfinished, so it is spared."""
    vocabulary.expect(term.condition for term in terms)
    words = [term for term in terms if term.is_word and term is not last and _may_mend(term, terms)]
    absent = [term for term in words if vocabulary.stands_nowhere(term.condition)][:_WORDS_MENDED]
    known = [term for term in terms if absent and vocabulary.count(term.condition)]
    rarest = min(known, key=lambda term: vocabulary.count(term.condition), default=None)
    nearest = {term: _nearest(term, rarest, vocabulary) for term in absent}
    return {term: word for term, word in nearest.items() if word}


def is_a_typo(term: Term, word: str) -> bool:
    """No list has every name, so it must also look like a slip, which brings few new letters."""
    typed = loosen(term.typed)
    stray, lost = set(typed) - set(word), Counter(word) - Counter(typed)
    is_beside = any(a + b in _NEIGHBOURS or b + a in _NEIGHBOURS for a in stray for b in lost)
    is_a_slip = len(stray) - is_beside <= len(typed) // _LETTERS_FOR_A_STRAY
    least = _USES_OF_A_WORD_IN_A_NAME if term.kind is Kind.PART else 1
    return is_a_slip and typed not in _PRODUCTS and uses_in_english(typed) < least


def _may_mend(term: Term, terms: Sequence[Term]) -> bool:
    """Codes, flags and short abbreviations differ from others by a letter, and mean it."""
    around = (t.typed for t in terms if t.kind is Kind.IDENTIFIER and t.covers(term))
    is_in_a_code = term.kind is Kind.PART and any(
        typed[0] == "-" or any(map(str.isdecimal, typed)) for typed in around
    )
    is_abbreviation = term.typed.isupper() and len(term.typed) <= _LETTERS_FOR_ONE_EDIT
    return is_spellable(loosen(term.typed)) and not is_in_a_code and not is_abbreviation


def _nearest(term: Term, beside: Term | None, vocabulary: Vocabulary) -> str | None:
    """Of the nearest, take the one that most often stands with another word of the Query."""
    if len(word := loosen(term.typed)) < _LETTERS_FOR_ONE_EDIT:
        return None
    near = vocabulary.everything.near(word, 2 if len(word) >= _LETTERS_FOR_TWO_EDITS else 1)
    choices = sorted((edits, -count, other) for other, (edits, count) in near.items() if edits)
    nearest = [other for edits, _, other in choices if edits == choices[0][0]][:_NEAREST_COMPARED]
    nearest = [other for other in nearest if is_a_typo(term, other)] or nearest
    if beside and len(nearest) > 1:
        together = [AllOf((Has("spellings", other), beside.condition)) for other in nearest]
        counts = vocabulary.searched.frequencies(together)
        return nearest[counts.index(max(counts))]
    return nearest[0] if nearest else None


def completions(plain: str, last: Term, vocabulary: Vocabulary) -> tuple[list[str], list[str]]:
    """Give the words that the last one may be the start of, and the names that they finish."""
    start, name, searched = loosen(last.typed), name_of(plain), vocabulary.searched
    holders = vocabulary.count(last.condition)
    common: list[str] = []
    if holders <= _BY_ACCIDENT and len(start) > 1 and start not in _PRODUCTS:
        longer = searched.starting_with("spellings", start)
        likely = (w for w, count in longer.items() if count >= holders * _TIMES_AS_COMMON)
        others = (word for word in likely if key_of(word) != key_of(start))
        common = sorted(others, key=lambda word: (-longer[word], word))[:_COMPLETIONS]
    # One whole word is not the start of a title: "pod" is no way to type "Podman".
    begun = name_label(name)
    is_a_start = (name != start or common) and not vocabulary.count(Has("labels", begun))
    labels = searched.starting_with("labels", begun) if is_a_start else {}
    words = {label: start + label.removeprefix(begun) for label in sorted(labels)[:50]}
    words = {label: word for label, word in words.items() if name != start or word in common[:1]}
    # The rest of a title must finish this word, and not add another.
    counts = searched.frequencies([Has("spellings", word) for word in words.values()])
    finished = dict(compress(words.items(), counts))
    return list(dict.fromkeys([*finished.values(), *common]))[:_COMPLETIONS], list(finished)
