"""How likely a document is to be an answer: by its kind, by its title, and among its copies."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from searchapp.engine.interface import AllOf, AnyOf, Condition, Has, Place
from searchapp.markup.structure import Structure
from searchapp.ranking.candidates import Candidate, Candidates, Phrases
from searchapp.ranking.documents import FULL, TITLE, TITLE_WORD
from searchapp.ranking.terms import Term

_MINOR, _BOILERPLATE = 0.6, 0.35
# The label of what stands in the folder of a version or a language.
ANY_EDITION = "edition:"
# A newer copy that earns less than this share of the points no longer says the same.
_AS_GOOD = 0.7

_LICENCE_OR_ASSET = re.compile(r"(^|/)(licen[cs]e|copying)(\.\w+)?$|\.(s?css|sass|less|lock|svg)$")
_CODE = re.compile(r"\.(py|rb|go|[jt]sx?|java|rs|cs?|h|cpp|php|sh|ps1|tf|ya?ml|json|toml|xml)$")
_LINK_ITEM = re.compile(r"\s*[-*+|] +\**\[[^\[\]]+\][(\[]")
# In a place, a zero byte ends the name of a folder.
_EDITION = re.compile(
    rb"(?i)(?<![^\0])(?:(?P<version>(?:v|version-|release-)\d{1,4}(?:\.\d+)*|\d\d?(?:\.[\dx]+)+)\0"
    rb"|(?P<old>archived?|old|deprecated)\0|(?:en|en-us|latest|current|stable)\0|versioned_"
    rb"|(?P<other>(?:bn|de|es|fr|hi|id|it|ja|ko|pl|pt|ru|uk|vi|zh)(?:[-_][a-z]{2})?)\0)"
)


def standing_of(path: str, structure: Structure) -> float:
    """An index page has little but links, or nothing below its title."""
    lines = structure.lines[structure.front_matter.length :]
    items = [line for line in lines if "[" in line and _LINK_ITEM.match(line)]
    is_an_index = 2 * sum(map(len, items)) >= sum(map(len, lines))
    minor = _MINOR if is_an_index or _CODE.search(path.lower()) else FULL
    return _BOILERPLATE if _LICENCE_OR_ASSET.search(path.lower()) else minor


def in_the_title(terms: Sequence[Term]) -> Condition:
    def has(keys: Sequence[str]) -> Condition:
        return AllOf(tuple(Has("labels", TITLE_WORD + key) for key in keys))

    return AllOf(tuple(AnyOf(tuple(has(form.keys) for form in term.forms)) for term in terms))


def labels_of(place: Place, title: str) -> list[str]:
    return [_copies_label(place, title), *([ANY_EDITION] if _EDITION.search(place[1]) else [])]


def _copies_label(place: Place, title: str) -> str:
    """Copies share their title, and their path but for the folders of versions and languages."""
    key = repr((place[0], _EDITION.sub(b"", place[1]) if title else place[1], title))
    return f"copies:{hashlib.sha256(key.encode()).hexdigest()[:20]}"


def folded(
    batch: Sequence[Candidate], candidates: Candidates, terms: Sequence[Term], phrases: Phrases
) -> Iterator[Candidate]:
    """Give for each document its most current copy that is as good, and fold the older ones."""

    def label(found: Candidate) -> Has:
        return Has("labels", _copies_label(found.place, found.shape.heading_of(TITLE)))

    shown, families, labels = candidates.shown, defaultdict(list), [*map(label, batch)]
    # Counting is far quicker than a search, and most documents have no copy.
    sizes = candidates.corpus.searcher.frequencies(labels)
    if shared := [term for term, size in zip(labels, sizes, strict=True) if size > 1]:
        for copy in candidates.best(AnyOf(shared)):
            families[label(copy)].append(copy)
    for found, family in zip(batch, labels, strict=True):
        if found.version in shown:
            continue
        copies = [copy for copy in families[family] if copy.version not in shown]
        ages = {copy.version: age_of(terms, copy.place) for copy in copies if len(copies) > 1}
        copies = sorted(copies, key=lambda copy: ages[copy.version]) if ages else []
        good = (copy for copy in copies if copy.points >= _AS_GOOD * found.points)
        best = next((copy for copy in good if candidates.holds(copy, phrases)), None)
        if best and (older := [c for c in copies if ages[c.version] > ages[best.version]]):
            shown.update(copy.version for copy in (best, *older))
            yield best._replace(points=found.points, copies=[copy.place for copy in older])
        if found.version not in shown:
            yield found


def age_of(terms: Sequence[Term], place: Place) -> tuple[bool, bool, tuple[int, ...]]:
    """The least is of the copy that the Query names, or else of the original's newest version."""
    found, typed = list(_EDITION.finditer(place[1])), {t.typed.lower().strip("v") for t in terms}
    is_asked_for = any(folder[0].decode().lower().strip("v\0") in typed for folder in found)
    numbers = (n for folder in found for n in re.findall(rb"\d{1,9}", folder["version"] or b""))
    version = tuple(-int(number) for number in numbers)
    return not is_asked_for, any(folder["old"] or folder["other"] for folder in found), version
