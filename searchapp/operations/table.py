"""The table of operations. docs/internals.md says how to add one."""

from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from drf_spectacular.utils import extend_schema_field
from rest_framework.fields import IntegerField, ListField

from searchapp.access.context import Context
from searchapp.citations.changed_notes import ChangedNotesParameters, changed_notes
from searchapp.citations.claims import parse_claims
from searchapp.citations.results import ChangedNote, Verdict
from searchapp.citations.verdicts import verify
from searchapp.models import Door, FleetNote
from searchapp.models.note import validate_body_size
from searchapp.notes import read, store
from searchapp.notes.listing import WholeNote
from searchapp.notes.records import SUBJECT_CHARACTERS, validate_tags
from searchapp.operations import sources
from searchapp.operations.operation import operation
from searchapp.operations.payloads import Listed
from searchapp.operations.search import run_search, search_of, search_the_web, web_query_of
from searchapp.query import parameters
from searchapp.query.answers import Coverage, Record
from searchapp.query.parameters import Choice, Parameters, Repeatable, Text
from searchapp.query.query import LAYERS, Values
from searchapp.runtime import limits
from searchapp.runtime.errors import InvalidInput
from searchapp.sources.results import ListedFile, Reading, SourceHit
from searchapp.web.provider import WebHit

# A paste may be too long for a URL.
GET_OR_POST = ("GET", "POST")


@dataclass
class Layers(Record):
    query: str
    sources: Listed[SourceHit] | None = None
    notes: Listed[read.NoteHit] | None = None
    web: Listed[WebHit] | None = None

    @property
    def searched(self) -> dict[str, Listed[Any]]:
        return {name: layer for name in LAYERS if (layer := getattr(self, name))}


@operation("Search", "/api/search/", parameters.SearchParameters, methods=GET_OR_POST)
def search(ctx: Context, values: Values) -> Layers:
    """Search several layers at once."""
    wanted = search_of(ctx, values)
    answers = {layer: Listed.of(answer) for layer, answer in run_search(ctx, wanted).items()}
    return Layers(wanted.query.text, **answers)


_ONE_LAYER = {"methods": GET_OR_POST, "errors": (503,)}


@operation("SourceHits", "/api/sources/search/", parameters.SourceSearchParameters, **_ONE_LAYER)
def search_sources(ctx: Context, values: Values) -> Listed[SourceHit]:
    """Search Sources: one hit for each matching line, or ranked passages."""
    return Listed.of(run_search(ctx, search_of(ctx, values, "sources"))["sources"])


@operation("NoteHits", "/api/notes/search/", parameters.NoteSearchParameters, **_ONE_LAYER)
def search_notes(ctx: Context, values: Values) -> Listed[read.NoteHit]:
    """Search notes: one hit for each matching note."""
    return Listed.of(run_search(ctx, search_of(ctx, values, "notes"))["notes"])


@operation("WebHits", "/api/web/search/", parameters.WebSearchParameters, errors=(429, 503))
def search_web(ctx: Context, values: Values) -> Listed[WebHit]:
    """Search the web."""
    return Listed.of(search_the_web(ctx, web_query_of(values)))


@operation("Collections", "/api/collections/")
def list_collections(ctx: Context, values: Values) -> Listed[sources.ListedCollection]:
    """List the Source Collections that the caller may search."""
    return Listed.of(sources.list_collections(ctx))


@operation("Files", "/api/sources/files/", parameters.FilesParameters, errors=(503,))
def list_files(ctx: Context, values: Values) -> Listed[ListedFile]:
    """List Sources by glob, or what is not a Source and why."""
    return Listed.of(sources.files_for(ctx, values))


@operation("Reading", "/api/sources/read/", parameters.ReadParameters, errors=(404,))
def read_source(ctx: Context, values: Values) -> Reading | read.NoteReading:
    """Read lines of a Source. With only a `path`, also those of a Citation or a note."""
    if "collection" in values:
        return sources.read_for(ctx, **values)
    return sources.read_named(ctx, **values)


class NoteKey(Text):
    json_schema = {"anyOf": [{"type": "integer"}, {"type": "string"}]}

    def to_internal_value(self, data: Any) -> str:
        return super().to_internal_value(data).removeprefix("note:")


class _NoteRange(Parameters):
    id = NoteKey()
    start = IntegerField(required=False, min_value=0)
    end = IntegerField(required=False, min_value=0)
    column = IntegerField(min_value=1, default=1)


@operation("NoteReading", "", _NoteRange)
def read_note(ctx: Context, values: Values) -> read.NoteReading:
    return read.read_note(store.find_note(ctx.notes(), values.pop("id")), **values)


_QUOTE = {"type": ["string", "null"], "maxLength": limits.QUOTE_CHARACTERS}
_CLAIM = {
    "type": "object",
    "properties": {"citation": {"type": "string"}, "quote": _QUOTE},
    "required": ["citation"],
    "additionalProperties": False,
}
_CLAIMS = {
    "type": "array",
    "items": {"anyOf": [_CLAIM, {"type": "string"}]},
    "maxItems": limits.CITATIONS,
}


@extend_schema_field(_CLAIMS)
class _ClaimList(ListField):
    json_schema = _CLAIMS


class Claims(Parameters):
    citations = _ClaimList()

    @classmethod
    def parse(cls, data: Any) -> Values:
        return {"citations": parse_claims(data)}


@dataclass
class Verdicts(Record):
    results: list[Verdict]
    coverage: Coverage


@operation("Verdicts", "/api/citations/verify/", Claims, methods=("POST",))
def verify_citations(ctx: Context, values: Values) -> Verdicts:
    """Check whether the lines that Citations name still stand. This changes nothing.

    A `quote` is a part of the lines, all of them, or a "Copy quote" block. With one, `changed` has
    a `diff` even without history. `moved` has the `heading` that the lines now stand under, and
    `may_be_twin` where no history proves the move of a single line.
    """
    answer = verify(ctx, values["citations"], values.get("max_bytes", limits.ANSWER_BYTES) // 2)
    return Verdicts(answer.results, answer.coverage)


@operation("ChangedNotes", "/api/citations/verify/", ChangedNotesParameters, errors=(405,))
def list_changed_notes(ctx: Context, values: Values) -> Listed[ChangedNote]:
    """List the notes whose cited lines have changed. Only a null `cursor` ends the list."""
    return Listed.of(changed_notes(ctx, **values))


# The operations that write only add text, so an agent cannot destroy any.


class _Tags(Repeatable):
    default_validators = [validate_tags]

    def run_child_validation(self, data: Any) -> list[str]:
        """A text such as `db, pg,` holds several."""
        texts = map(self.child.run_validation, data)
        return super().run_child_validation([text.strip(", ") for text in texts])


class _NewNote(Parameters):
    subject = Text(max_length=SUBJECT_CHARACTERS)
    body = Text(default="", allow_blank=True, max_length=None, validators=[validate_body_size])
    tags = _Tags(Text(), commas=True)
    status = Choice(("draft", "published"), default="draft")


class _Addition(Parameters):
    id = NoteKey()
    text = Text(allow_blank=True, max_length=None)


@operation("Note", "/api/notes/", _NewNote, methods=("POST",), writes=True)
def create_note(ctx: Context, values: Values) -> WholeNote:
    fields = {name: values[name] for name in _NewNote.declared()}
    return WholeNote.of(store.add_note(_author(ctx, values, "add"), FleetNote(**fields)))


@operation("Note", "", _Addition, writes=True)
def append_to_note(ctx: Context, values: Values) -> WholeNote:
    if not values["text"].strip():
        raise InvalidInput("text", "There is nothing to add.")
    author, note = _author(ctx, values, "change"), store.find_note(ctx.notes(), values["id"])
    try:
        return WholeNote.of(store.append_to_note(author, note, values["text"]))
    except ValidationError as error:
        raise InvalidInput("text", f"{error.messages[0]} Write a new note.") from None


def _author(ctx: Context, values: Values, action: str) -> store.Author:
    # Over stdio, the right may have been taken away since the tools were offered.
    if not ctx.caller.may_write_notes(action):
        raise store.Refused(f"You may not {action} notes.")
    return ctx.caller.as_author(values.get("door", Door.COMMAND), action)
