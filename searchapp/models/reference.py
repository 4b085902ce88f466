"""What each note cites or is about. It is written with the note, and decides who may see it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote, unquote_to_bytes

from django.db import models

from searchapp.models.keys import parse_key
from searchapp.runtime import limits
from searchapp.text.citation import Citation, citations_in
from searchapp.text.claims import Claim, claims_in, distinct, gist_of, remarks_on
from searchapp.text.matching import name_of

# PostgreSQL cannot index a much longer text.
_PLACE_CHARACTERS = 2_000
# These stand in place of a collection: for a URL, and for the two tags that name an alert.
LINK, ALERT, REQUEST = MENTIONS = ("link:", "alert:", "runbook-wanted:")
# So much of an alert's name fits into either tag.
NAME_IN_A_TAG = 80

_URL = re.compile(r"""(?:https?://|(?<=[(<])/sources/)(?:[^\s<>"`|()\[\]]|\([^\s()]*\)){1,1000}""")
_OUR_URL = re.compile(r"(?:https?://[^/]+)?/sources/([^?#]+)")


class ReferenceQuerySet(models.QuerySet["Reference"]):
    def in_force(self) -> "ReferenceQuerySet":
        """Give those that a Source shows. The join also leaves out deleted notes."""
        return (
            self.filter(note__version__gt=0).exclude(note__status="archived").exclude(citation="")
        )

    def retire(self) -> None:
        """Keep one row for each place, since the note's history still holds what it quoted."""
        # Most notes are new or cite nothing, and other writers wait for the statements below.
        if not self.exists():
            return
        later = Reference.objects.filter(
            note=models.OuterRef("note"),
            place=models.OuterRef("place"),
            id__gt=models.OuterRef("id"),
        )
        self.filter(models.Q(collection__in=MENTIONS) | models.Exists(later)).delete()
        self.update(stands=False, citation="", quote="", remark="")


class Reference(models.Model):
    """A Citation in a note. It outlives the note, as the history does.

    A place is a Citation without its lines: `runbooks/a.md`, or `note:7` with no `collection`.
    A mention is kept the same way, with the URL or the alert's name as its `citation`.
    """

    note = models.ForeignKey(
        "FleetNote", models.DO_NOTHING, "+", db_constraint=False, db_index=False
    )
    note_place = models.TextField()
    collection = models.TextField()
    place = models.TextField()
    # Whether it is in the note as that was last saved.
    stands = models.BooleanField(default=True)
    # Empty where it only restricts the note: a mangled Citation, or one among quoted lines.
    citation = models.TextField(default="")
    quote = models.TextField(default="")
    remark = models.TextField(default="")

    objects = ReferenceQuerySet.as_manager()

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["note", "place"], name="reference_of_note"),
            models.Index(fields=["collection", "place"], name="reference_to_place"),
        ]

    def __str__(self) -> str:
        return f"{self.note_place} cites {self.place}"

    @property
    def claim(self) -> Claim:
        return Claim(self.citation, self.quote)


def text_of(subject: str | None, body: str | None) -> str:
    return f"{subject or ''}\n\n{body or ''}"


def place_of(collection: str, path: bytes) -> str:
    place = f"{collection}/{quote(path)}" if collection else f"note:{quote(path, safe='')}"
    return place[:_PLACE_CHARACTERS]


def references_in(
    key: int | str, subject: str | None, body: str | None, other_fields: Any = None
) -> list[dict[str, str]]:
    """Give the field values of a note's References, which a migration needs without the model."""
    text, others = text_of(subject, body), "\n".join(_texts_in(other_fields))
    if "#L" not in text and "#L" not in others and "/sources/" not in text:
        return []
    placed = claims_in(text)
    unrecorded, rows = set(distinct(claim for claim, _, _ in placed)), []
    remarks = remarks_on(text, len(text_of(subject, "")), placed)
    for (claim, _, _), remark in zip(placed, remarks, strict=True):
        if claim in unrecorded:
            unrecorded.remove(claim)
            with suppress(ValueError):
                citation = str(Citation.parse(claim.citation))
                values = {"citation": citation, "quote": claim.quote, "remark": remark}
                rows.append(_target_of(citation) | values)
    claimed = {row["place"] for row in rows}
    linked = (found[1] for url in _urls_in(text) if (found := _OUR_URL.match(url)))
    named = [*citations_in(f"{text}\n{others}"), *linked]
    named += filter(None, [_usual_spelling(citation) for citation in named])
    targets = {row["place"]: row for row in map(_target_of, named)}
    rows += [row for place, row in targets.items() if place not in claimed]
    return [row | {"note_place": place_of("", str(key).encode())} for row in rows]


def mentions_in(subject: str | None, body: str | None, tags: Any) -> list[dict[str, str]]:
    """Give the field values for a note's URLs and alerts. Where a URL leads may change later."""
    text = text_of(subject, body)
    urls = list(dict.fromkeys(_urls_in(text)))
    for claim, _, _ in claims_in(text) if urls and "#L" in text else ():
        urls = [url for url in urls if url not in claim.quote]
    rows = [(LINK, link_place(url), url) for url in urls[: limits.LINKS]]
    for kind, _, name in (tag.partition(":") for tag in tags or ()):
        if (kind := f"{kind.lower()}:") in (ALERT, REQUEST) and name.strip():
            rows.append((kind, alert_place(name.strip(), kind), name.strip()))
    remark = gist_of(body or "") if rows else ""
    return [
        {"note_place": "", "collection": kind, "place": place, "citation": text, "remark": remark}
        for kind, place, text in rows
    ]


def alert_place(name: str, kind: str = ALERT) -> str:
    return place_of(kind, name_of(name[:NAME_IN_A_TAG]).encode())


@lru_cache(maxsize=1_024)
def link_place(url: str) -> str:
    """Reduce a URL or a path to the page's name, which every way of linking to it has in common."""
    # Azure DevOps has the path as a parameter.
    path = re.sub(r"\?(?:.*&)?path=|[?&].*", "/", url.partition("#")[0])
    stems = (name_of(name.partition(".")[0]) for name in reversed(unquote(path).split("/")))
    name = next((stem for stem in stems if stem not in ("", "index", "readme")), "")
    return place_of(LINK, name.lstrip("0123456789").encode())


def _urls_in(text: str) -> Iterator[str]:
    return (found[0].rstrip(".,;:!?*_'") for found in _URL.finditer(text))


def _usual_spelling(citation: str) -> str | None:
    """`note:007` also reads note 7, and a UUID in capitals the same note as in lower case."""
    path = citation.partition("#")[0]
    key = parse_key(unquote(path[5:])) if path.startswith("note:") else None
    return None if key is None else f"note:{key}"


def _target_of(citation: str) -> dict[str, str]:
    path = citation.partition("#")[0]
    name, _, rest = ("", "", path[5:]) if path.startswith("note:") else path.partition("/")
    # No collection has so long a name.
    return {"collection": name[:100], "place": place_of(name, unquote_to_bytes(rest))}


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(member)
