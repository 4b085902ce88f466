"""The history of notes. An undo is shown first, and done only if its notes are still as shown."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from django.contrib import admin, messages
from django.core import signing
from django.core.exceptions import BadRequest, PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from searchapp.admin.base import RecordAdmin, author_of, context_of
from searchapp.models import FleetNote, NoteChange
from searchapp.notes.undo import Undo, apply_undo, plan_undo, version_of
from searchapp.operations.editing.form import difference, difference_made_by
from searchapp.operations.submissions import once_per_form
from searchapp.runtime.batching import batched
from searchapp.text.credentials import mask_credentials

_UNDOS_SHOWN = 20
_DIFF_ROWS_OF_SEVERAL = 200
_BATCH_NOTES = 200
_UNDO_PERMISSIONS = {"created": "delete", "changed": "change", "deleted": "add"}


@admin.register(NoteChange)
class HistoryAdmin(RecordAdmin[NoteChange]):
    """It has no permissions of its own: it shows and changes notes, so theirs apply."""

    list_display = ["at", "action", "masked_subject", "note_key", "author", "door"]
    list_display_links = ["at", "masked_subject"]
    list_filter = ["action", "door"]
    search_fields = ["=note_key", "subject", "author"]
    fields = ["note_key", "action", "at", "author", "door"]
    actions = ["undo_selected"]

    @admin.display(description="subject", ordering="subject")
    def masked_subject(self, change: NoteChange) -> str:
        return mask_credentials(change.subject)

    def get_queryset(self, request: HttpRequest) -> QuerySet[NoteChange]:
        return context_of(request).clearance.history().defer("before", "after")

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return _has_note_permission(request, "view") or _has_note_permission(request, "change")

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        context["difference"] = difference_made_by(kwargs["obj"])
        return super().render_change_form(request, context, *args, **kwargs)

    @admin.action(description="Undo selected changes")
    def undo_selected(self, request: HttpRequest, changes: QuerySet[NoteChange]) -> Any:
        """Like Django's deletion, it shows a page whose form comes back here with `seen`."""
        if "seen" in request.POST:
            return _undo(request)
        by_note = defaultdict(list)
        for row, change in changes.values_list("note_row", "id"):
            by_note[row].append(change)
        seen, shown, counts = [], list[Undo](), Counter[str]()
        for note, note_changes in _notes_with_changes(request, by_note.values()):
            seen.append([version_of(note), [change.id for change in note_changes]])
            for undo in plan_undo(note, note_changes):
                if len(shown) < _UNDOS_SHOWN:
                    shown.append(undo)
                counts["total"] += 1
                counts["possible"] += not undo.refusal
                counts["losses"] += bool(undo.lost)
                counts["deletions"] += not (undo.refusal or undo.then)
        limit = {"most_rows": _DIFF_ROWS_OF_SEVERAL} if len(shown) > 1 else {}
        context = {
            "title": "Undo these changes?" if len(shown) > 1 else "Undo this change?",
            "shown": [(undo, difference(undo.now, undo.then, undo.now, **limit)) for undo in shown],
            "seen": signing.dumps(seen, salt="undo", compress=True),
            **counts,
        }
        template = "admin/searchapp/notechange/undo.html"
        return TemplateResponse(request, template, self.admin_site.each_context(request) | context)


def _undo(request: HttpRequest) -> None:
    try:
        seen = signing.loads(request.POST["seen"], salt="undo")
    except signing.BadSignature:
        raise BadRequest from None
    # Each note has a transaction of its own, so that other writers are not kept waiting.
    _, is_first = once_per_form(request, lambda: None)
    if not is_first:
        messages.info(request, "This undo was sent before. The history has its outcome.")
        return
    loaded = _notes_with_changes(request, (changes for _, changes in seen))
    outcomes = [
        (undo.refusal, undo.is_a_copy)
        for (version, _), (_, changes) in zip(seen, loaded, strict=True)
        for undo in apply_undo(author_of(request), changes, version)
    ]
    refusals = [refusal for refusal, _ in outcomes if refusal]
    copies = sum(is_a_copy for _, is_a_copy in outcomes)
    if done := len(outcomes) - len(refusals) - copies:
        messages.info(request, f"Undid {done:,} of the selected changes.")
    if copies:
        copied = f"Mirrored notes are read-only. Old texts kept as local notes: {copies:,}."
        messages.info(request, copied)
    if refusals:
        others = f" {len(refusals) - 1:,} more were refused too." if refusals[1:] else ""
        messages.error(request, refusals[0] + others)


def _notes_with_changes(
    request: HttpRequest, ids_by_note: Iterable[list[int]]
) -> Iterator[tuple[FleetNote | None, list[NoteChange]]]:
    for batch in batched(ids_by_note, _BATCH_NOTES):
        changes = NoteChange.objects.in_bulk([change for ids in batch for change in ids])
        needed = {_UNDO_PERMISSIONS[change.action] for change in changes.values()}
        if not all(_has_note_permission(request, action) for action in needed):
            raise PermissionDenied
        notes = FleetNote.objects.without_derived().in_bulk({c.note_row for c in changes.values()})
        for ids in batch:
            yield notes.get(changes[ids[0]].note_row), [changes[change] for change in ids]


def _has_note_permission(request: HttpRequest, action: str) -> bool:
    return request.user.has_perm(f"searchapp.{action}_fleetnote")
