from collections import Counter
from typing import Any

from django.contrib import admin
from django.db import transaction
from django.db.models import Count, QuerySet
from django.http import HttpRequest

from searchapp.admin.note_form import NoteForm
from searchapp.models import FleetNote
from searchapp.notes import store
from searchapp.notes.matching import any_field_contains, has_tag

_TAGS_OFFERED = 40


class TagFilter(admin.SimpleListFilter):
    title = parameter_name = "tag"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        uses: Counter[str] = Counter()
        for tags, notes in FleetNote.objects.values_list("tags_folded").annotate(Count("id")):
            uses.update(dict.fromkeys(filter(None, (tags or "").split(",")), notes))
        offered = {tag for tag, _ in uses.most_common(_TAGS_OFFERED)} | {self.value() or ""}
        return [(tag, tag) for tag in sorted(offered) if tag]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        tag = self.value()
        return queryset.filter(has_tag(tag.replace("\0", ""))) if tag else queryset


@admin.register(FleetNote)
class NoteAdmin(admin.ModelAdmin[FleetNote]):
    form = NoteForm
    fields = ["subject", "body", "tags", "status", "date_created", "date_updated"]
    readonly_fields = ["date_created", "date_updated"]
    list_display = ["title", "note_id", "status", "tag_list", "date_created", "date_updated"]
    list_filter = ["status", TagFilter]
    ordering = ["-id"]
    search_fields = ["subject"]
    search_help_text = "Finds this exact text in the subject, body or tags."
    actions = ["publish", "archive"]

    @admin.display(description="subject", ordering="subject_folded")
    def title(self, note: FleetNote) -> str:
        return str(note)

    @admin.display(description="id", ordering="id")
    def note_id(self, note: FleetNote) -> str:
        return str(note.key)

    @admin.display(description="tags")
    def tag_list(self, note: FleetNote) -> str:
        return ", ".join(note.tags or ())

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[FleetNote], search_term: str
    ) -> tuple[QuerySet[FleetNote], bool]:
        return queryset.filter(any_field_contains(search_term)) if search_term else queryset, False

    def view_on_site(self, note: FleetNote) -> str:
        return note.get_absolute_url()

    def save_model(self, request: HttpRequest, obj: FleetNote, form: Any, change: bool) -> None:
        if change:
            store.update_note(obj, {name: form.cleaned_data[name] for name in form.changed_data})
        else:
            obj.save()

    @admin.action(description="Publish selected notes", permissions=["change"])
    def publish(self, request: HttpRequest, notes: QuerySet[FleetNote]) -> None:
        self._set_status(request, notes, FleetNote.Status.PUBLISHED)

    @admin.action(description="Archive selected notes", permissions=["change"])
    def archive(self, request: HttpRequest, notes: QuerySet[FleetNote]) -> None:
        self._set_status(request, notes, FleetNote.Status.ARCHIVED)

    @transaction.atomic
    def _set_status(self, request: HttpRequest, notes: QuerySet[FleetNote], status: str) -> None:
        changed = [
            store.update_note(note, {"status": status}) for note in notes.exclude(status=status)
        ]
        self.message_user(request, f"{len(changed):,} of the selected notes are now {status}.")
