import json
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.utils.html import format_html, format_html_join
from django.views.decorators.http import require_POST

from searchapp.admin.notes import author_of
from searchapp.admin.read_only import RecordAdmin
from searchapp.models import FleetNote, NoteChange
from searchapp.notes.records import snapshot
from searchapp.notes.store import Refused
from searchapp.notes.undo import undo

_NEEDED_TO_UNDO = {"created": "delete", "changed": "change", "deleted": "add"}


@admin.register(NoteChange)
class HistoryAdmin(RecordAdmin[NoteChange]):
    """It has no permissions of its own: it shows and changes notes, so theirs apply."""

    list_display = ["at", "action", "subject", "note_key", "author", "door"]
    list_display_links = ["at", "subject"]
    list_filter = ["action", "door"]
    search_fields = ["=note_key", "subject", "author"]
    fields = ["note_key", "action", "at", "author", "door", "difference"]
    actions = ["undo_selected"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[NoteChange]:
        return super().get_queryset(request).defer("before", "after")

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return _may(request, "view") or _may(request, "change")

    @admin.display(description="what changed")
    def difference(self, change: NoteChange) -> str:
        before = change.before or {}
        after = change.after or ({} if before else _as_created(change))
        names = [name for name in after or before if name not in ("id", "version")]
        cells = ((name, _shown(before, name), _shown(after, name)) for name in names)
        rows = format_html_join(
            "", "<tr><th>{}</th><td><pre>{}</pre></td><td><pre>{}</pre></td></tr>", cells
        )
        return format_html("<table><tr><td></td><th>Before</th><th>After</th></tr>{}</table>", rows)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self._undo_view))
        return [path("<int:pk>/undo/", view, name="searchapp_notechange_undo"), *super().get_urls()]

    def _undo_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        self.undo_selected(request, [get_object_or_404(NoteChange, pk=pk)])
        return redirect("admin:searchapp_notechange_changelist")

    @admin.action(description="Undo selected changes")
    def undo_selected(self, request: HttpRequest, changes: Any) -> None:
        # Newest first, so that each undo finds the note as its change left it.
        ordered = sorted(changes, key=lambda change: -change.id)
        if not all(_may(request, _NEEDED_TO_UNDO[change.action]) for change in ordered):
            raise PermissionDenied
        refusals, copies = [], []
        for change in ordered:
            try:
                note = undo(author_of(request), change)
            except Refused as refusal:
                refusals.append(str(refusal))
            else:
                copies += [note.key] if note and note.id != change.note_row else []
        if undone := len(ordered) - len(refusals) - len(copies):
            self.message_user(request, f"Undid {undone:,} of the selected changes.")
        if copies:
            copied = f"A mirrored note is read-only, so its old text is now note {copies[0]}"
            self.message_user(
                request, copied + (f" and {len(copies) - 1:,} more." if copies[1:] else ".")
            )
        if refusals:
            others = f" {len(refusals) - 1:,} more were refused too." if refusals[1:] else ""
            self.message_user(request, refusals[0] + others, messages.ERROR)


def _may(request: HttpRequest, action: str) -> bool:
    return request.user.has_perm(f"searchapp.{action}_fleetnote")


def _as_created(change: NoteChange) -> dict[str, Any]:
    """A creation stores no copy, since the next change or else the note itself holds one."""
    following = NoteChange.objects.filter(note_row=change.note_row, id__gt=change.id).last()
    if following:
        return following.before or {}
    note = FleetNote.objects.filter(id=change.note_row).first()
    return snapshot(note) if note else {}


def _shown(values: dict[str, Any], name: str) -> str:
    value = values.get(name, "")
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
