"""Notes in the admin: their list, their form, and what can be done to a selection."""

import io
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin import actions
from django.contrib.admin.helpers import ActionForm
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, QuerySet
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, reverse
from django.utils.text import smart_split, unescape_string_literal

from searchapp.admin.base import author_of, context_of
from searchapp.models.note import TEXT_FIELDS, FleetNote, NoteQuerySet
from searchapp.notes import records, store
from searchapp.notes.files.exporting import export_notes
from searchapp.notes.filters import has_tag, notes_holding
from searchapp.operations.editing import drafts
from searchapp.operations.editing.form import NoteForm, TagsField
from searchapp.operations.submissions import once_per_form
from searchapp.runtime import limits
from searchapp.text.matching import fold

_TAGS_OFFERED = 40
_MAX_SEARCH_WORDS = 20


class TagFilter(admin.SimpleListFilter):
    title = parameter_name = "tag"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        uses: Counter[str] = Counter()
        visible = context_of(request).notes()
        for tags, notes in visible.values_list("tags_folded").annotate(Count("id")):
            uses.update(dict.fromkeys(filter(None, (tags or "").split(",")), notes))
        offered = {tag for tag, _ in uses.most_common(_TAGS_OFFERED)} | {self.value() or ""}
        return [(tag, tag) for tag in sorted(offered) if tag]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        tag = self.value()
        return queryset.filter(has_tag(tag.replace("\0", ""))) if tag else queryset


class TaggingForm(ActionForm):
    tags = TagsField(
        required=False, widget=forms.TextInput({"placeholder": "to add or remove", "size": "18"})
    )


@admin.register(FleetNote)
class NoteAdmin(admin.ModelAdmin[FleetNote]):
    form = NoteForm
    readonly_fields = ["note_id", "origin", "date_created", "date_updated", "extra"]
    list_display = ["title", "note_id", "status", "tag_list", "date_created", "date_updated"]
    list_filter = ["status", "origin", TagFilter]
    ordering = ["-id"]
    search_fields = ["subject"]
    search_help_text = (
        'Finds an id, or words in any order in the subject, body or tags. "Quote" a phrase.'
    )
    action_form = TaggingForm
    actions = [
        "delete_selected",
        "publish",
        "archive",
        "tag",
        "untag",
        "copy_as_local",
        "export_json",
        "export_csv",
    ]

    @admin.display(description="subject", ordering="subject_folded")
    def title(self, note: FleetNote) -> str:
        return str(note)

    @admin.display(description="id", ordering="id")
    def note_id(self, note: FleetNote) -> str:
        return str(note.key)

    @admin.display(description="tags")
    def tag_list(self, note: FleetNote) -> str:
        return ", ".join(note.tags or ())

    def get_queryset(self, request: HttpRequest) -> QuerySet[FleetNote]:
        return context_of(request).notes().order_by(*self.ordering)

    def get_search_results(
        self, request: HttpRequest, queryset: Any, search_term: str
    ) -> tuple[QuerySet[FleetNote], bool]:
        text = search_term.replace("\0", "")[: limits.QUERY_CHARACTERS]
        matching = queryset
        for word in list(smart_split(text))[:_MAX_SEARCH_WORDS]:
            is_quoted = len(word) > 2 and word[0] == word[-1] == '"'
            matching = notes_holding(matching, unescape_string_literal(word) if is_quoted else word)
        by_id = queryset.with_key(text.strip().removeprefix("note:"))
        return (by_id | matching if by_id.exists() else matching), False

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, *args, **kwargs)
        form.author, form.history = author_of(request), context_of(request).clearance.history()
        return form

    def view_on_site(self, note: FleetNote) -> str:
        return note.get_absolute_url()

    def get_fields(self, request: HttpRequest, obj: FleetNote | None = None) -> Any:
        if obj is None:
            return [*TEXT_FIELDS, "opened"]
        if self.has_change_permission(request, obj):
            return [*TEXT_FIELDS, "based_on", "opened", *self.readonly_fields]
        return ["subject", "body", "tag_list", "status", *self.readonly_fields]

    def has_change_permission(self, request: HttpRequest, obj: FleetNote | None = None) -> bool:
        return super().has_change_permission(request) and not (obj and store.is_read_only(obj))

    def has_delete_permission(self, request: HttpRequest, obj: FleetNote | None = None) -> bool:
        return super().has_delete_permission(request) and not (obj and store.is_read_only(obj))

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        has_text = "opened" in request.POST or drafts.draft_of(request)
        if not has_text or self.get_object(request, object_id):
            return super().change_view(request, object_id, *args, **kwargs)
        if request.method == "GET":
            why = "The note has been deleted. Save your text as a new note."
            self.message_user(request, why, messages.WARNING)
        return redirect(f"{reverse('admin:searchapp_fleetnote_add')}?{request.GET.urlencode()}")

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        note = kwargs.get("obj")
        if note and store.is_read_only(note):
            context["why_read_only"] = str(store.ReadOnly(note.key))
        if request.method == "GET" and (draft := drafts.draft_of(request)):
            context["adminform"].form.initial |= draft
            is_editable = not note or self.has_change_permission(request, note)
            context |= {"draft": draft, "is_editable": is_editable}
        return super().render_change_form(request, context, *args, **kwargs)

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> Any:
        if not (note := self.get_object(request, object_id)):
            raise Http404
        return redirect(f"{reverse('admin:searchapp_notechange_changelist')}?note_row={note.id}")

    def get_urls(self) -> list[URLPattern]:
        urls = super().get_urls()
        for url in urls:
            if url.name in ("searchapp_fleetnote_add", "searchapp_fleetnote_change"):
                url.callback = drafts.keeping_drafts(url.callback)
        return urls

    def save_model(self, request: HttpRequest, obj: FleetNote, form: Any, change: bool) -> None:
        form.save_note(request)

    def delete_model(self, request: HttpRequest, obj: FleetNote) -> None:
        store.delete_note(author_of(request), obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[FleetNote]) -> None:
        rows = store.writable(queryset).values_list("id", flat=True)
        store.delete_notes(author_of(request), list(rows))

    @admin.action(description="Delete selected notes", permissions=["delete"])
    def delete_selected(self, request: HttpRequest, notes: QuerySet[FleetNote]) -> Any:
        """Django's own would refuse the whole selection, as if a permission were missing."""
        deletable = _writable(request, notes)
        return actions.delete_selected(self, request, deletable) if deletable.exists() else None

    @admin.action(description="Add the tags to selected notes", permissions=["change"])
    def tag(self, request: HttpRequest, notes: QuerySet[FleetNote]) -> None:
        _retag(request, notes, lambda old, given: [*old, *_without(given, old)])

    @admin.action(description="Remove the tags from selected notes", permissions=["change"])
    def untag(self, request: HttpRequest, notes: QuerySet[FleetNote]) -> None:
        _retag(request, notes, _without)

    @admin.action(description="Export selected notes as JSON", permissions=["view"])
    def export_json(self, request: HttpRequest, notes: NoteQuerySet) -> FileResponse:
        return _download(notes, "json")

    @admin.action(description="Export selected notes as CSV", permissions=["view"])
    def export_csv(self, request: HttpRequest, notes: NoteQuerySet) -> FileResponse:
        return _download(notes, "csv")

    @admin.action(description="Publish selected notes", permissions=["change"])
    def publish(self, request: HttpRequest, notes: QuerySet[FleetNote]) -> None:
        _set_status(request, notes, FleetNote.Status.PUBLISHED.value)

    @admin.action(description="Archive selected notes", permissions=["change"])
    def archive(self, request: HttpRequest, notes: QuerySet[FleetNote]) -> None:
        _set_status(request, notes, FleetNote.Status.ARCHIVED.value)

    @admin.action(description="Copy as a local note", permissions=["add"])
    def copy_as_local(self, request: HttpRequest, notes: QuerySet[FleetNote]) -> Any:
        def copy() -> list[int]:
            return [store.copy_as_local(author_of(request), note).id for note in _loaded(notes)]

        ids, _ = once_per_form(request, copy)
        messages.info(request, f"Copied {len(ids):,} of the selected notes.")
        return redirect("admin:searchapp_fleetnote_change", ids[0]) if len(ids) == 1 else None


def _writable(request: HttpRequest, notes: QuerySet[FleetNote]) -> QuerySet[FleetNote]:
    writable = store.writable(notes)
    if count := notes.count() - writable.count():
        why = f"{count:,} mirrored notes were left alone, since only The Mind can change them."
        messages.warning(request, why)
    return writable


def _loaded(notes: QuerySet[FleetNote]) -> Iterator[FleetNote]:
    """Lock a selection for this transaction, and give one note at a time."""
    for row in list(notes.select_for_update().values_list("id", flat=True)):
        yield FleetNote.objects.get(id=row)


@transaction.atomic
def _set_status(request: HttpRequest, notes: QuerySet[FleetNote], status: str) -> None:
    count = (notes := _writable(request, notes)).count()
    for note in _loaded(notes):
        store.update_note(author_of(request), note, {"status": status})
    messages.info(request, f"{count:,} of the selected notes are now {status}.")


def _retag(request: HttpRequest, notes: QuerySet[FleetNote], combine: Callable[..., Any]) -> None:
    field = TagsField(error_messages={"required": "Type the tags beside the action."})
    try:
        given = field.clean(request.POST.get("tags", ""))
        count = (notes := _writable(request, notes)).count()
        with transaction.atomic():
            for note in _loaded(notes):
                old = note.tags or []
                if len(tags := combine(old, given)) > len(old):
                    records.validate_tags(tags)
                if tags != old:
                    store.update_note(author_of(request), note, {"tags": tags})
        messages.info(request, f"The tags of {count:,} of the selected notes are set.")
    except ValidationError as error:
        messages.error(request, f"Nothing was changed. {error.messages[0]}")


def _without(tags: list[str], others: list[str]) -> list[str]:
    folded = set(map(fold, others))
    return [tag for tag in tags if fold(tag) not in folded]


def _download(notes: NoteQuerySet, file_format: str) -> FileResponse:
    """Through a file, which the response closes, since every note may be selected."""
    text = io.TextIOWrapper(tempfile.TemporaryFile(), "utf-8", newline="")  # noqa: SIM115
    export_notes(text, file_format, notes)
    (file := text.detach()).seek(0)
    return FileResponse(file, as_attachment=True, filename=f"notes.{file_format}")
