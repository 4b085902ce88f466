import re
from typing import Any

from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.response import Response

from searchapp.api.auth import WRITES
from searchapp.api.openapi import documented
from searchapp.api.views import Endpoint
from searchapp.models import Door, FleetNote
from searchapp.notes import store
from searchapp.notes.filters import filter_notes
from searchapp.notes.listing import WholeNote, list_notes
from searchapp.notes.records import NoteSerializer
from searchapp.operations.payloads import Listed, with_urls
from searchapp.operations.submissions import once
from searchapp.query import parameters
from searchapp.query.answers import JSON
from searchapp.query.query import paging_of
from searchapp.runtime import limits
from searchapp.runtime.errors import InvalidInput

_IF_MATCH = OpenApiParameter(
    "If-Match", str, OpenApiParameter.HEADER, description="The ETag of the version that was read."
)
_IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key",
    str,
    OpenApiParameter.HEADER,
    description="Any text of your own, such as a UUID. Sending it again within "
    f"{limits.SUBMISSION_HOURS} hours makes no second note, and gives the first answer.",
)


class NoteValues(NoteSerializer):
    """The fields that can be written."""


def _answer(note: JSON, status: int = 200) -> Response:
    return Response(with_urls(note), status, headers={"ETag": f'"{note["version"]}"'})


class _NoteEndpoint(Endpoint):
    @property
    def author(self) -> store.Author:
        return self.ctx.caller.as_author(Door.API, WRITES[self.request.method or ""])

    def values(self) -> dict[str, Any]:
        serializer = NoteValues(data=self.request.data, partial=self.request.method == "PATCH")
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)


class NotesView(_NoteEndpoint):
    """List notes, or create one."""

    @documented("list_notes", "Notes", [parameters.NoteListParameters])
    def get(self, request: Request) -> Response:
        values = self.parse(parameters.NoteListParameters)
        conditions = {name: values.get(name) for name in ("q", "status", "tag")}
        notes = filter_notes(self.ctx.notes(), **conditions)
        listed = Listed.of(list_notes(notes, values["ordering"], paging_of(values)))
        return Response(with_urls(listed.as_json(), self.asked))

    @documented(
        "create_note", "Note", [_IDEMPOTENCY_KEY], body=NoteValues, status=201, refusals=[422]
    )
    def post(self, request: Request) -> Response:
        self.parse()
        values, key = self.values(), request.headers.get(_IDEMPOTENCY_KEY.name)

        def add() -> JSON:
            return WholeNote.of(store.add_note(self.author, FleetNote(**values))).as_json()

        if key is not None and not 0 < len(key) <= limits.IDEMPOTENCY_KEY_CHARACTERS:
            why = f"It must have 1 to {limits.IDEMPOTENCY_KEY_CHARACTERS} characters."
            raise InvalidInput(_IDEMPOTENCY_KEY.name, why)
        note, is_new = once([request.user.pk, key], values, add) if key else (add(), True)
        response = _answer(note, 201)
        response["Location"] = f"{request.path}{note['id']}/"
        if not is_new:
            response["Idempotent-Replayed"] = "true"
        return response


class NoteView(_NoteEndpoint):
    """Read, change or delete one note."""

    @documented("read_note", "Note", refusals=[404])
    def get(self, request: Request, key: str) -> Response:
        return _answer(WholeNote.of(self._note(key)).as_json())

    @documented("replace_note", "Note", [_IF_MATCH], body=NoteValues, refusals=[404, 412])
    def put(self, request: Request, key: str) -> Response:
        note = self._note(key)
        # Before the fields are checked, since no correction of them would help.
        store.require_right(self.author, note)
        note = store.update_note(self.author, note, self.values(), self._based_on())
        return _answer(WholeNote.of(note).as_json())

    @documented("change_note", "Note", [_IF_MATCH], body=NoteValues, refusals=[404, 412])
    def patch(self, request: Request, key: str) -> Response:
        return self.put(request, key)

    @documented("delete_note", None, [_IF_MATCH], status=204, refusals=[403, 404, 412])
    def delete(self, request: Request, key: str) -> Response:
        store.delete_note(self.author, self._note(key), self._based_on())
        return Response(status=204)

    def _based_on(self) -> list[int] | None:
        """Read If-Match. A proxy that compresses may have made our tag a weak one."""
        tags = self.request.headers.get("If-Match", "*").strip()
        if tags == "*":
            return None
        found = (re.fullmatch(r'\s*(?:W/)?"?([0-9]{1,9})"?\s*', tag) for tag in tags.split(","))
        return [int(tag[1]) for tag in found if tag]

    def _note(self, key: str) -> FleetNote:
        self.parse()
        return store.find_note(self.ctx.notes(), key)
