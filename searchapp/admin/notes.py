from collections import Counter
from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Count, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_POST

from searchapp.core.errors import NotFound
from searchapp.models import Door, FleetNote
from searchapp.models.note import TEXT_FIELDS
from searchapp.notes import rules, store
from searchapp.notes.conditions import has_tag
from searchapp.notes.filters import notes_holding

_TAGS_OFFERED = 40


def author_of(request: HttpRequest) -> store.Author:
    return store.Author(request.user.get_username(), Door.ADMIN)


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


class TagsField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        tags = (tag.strip() for tag in (super().to_python(value) or "").split(","))
        return list(dict.fromkeys(filter(None, tags)))

    def has_changed(self, initial: Any, data: Any) -> bool:
        return bool(self.to_python(self.prepare_value(initial)) != self.to_python(data))


class BodyField(forms.CharField):
    """Browsers send every line end as CRLF, which is no edit."""

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.to_python(initial) != self.to_python(data)


class NoteForm(forms.ModelForm[FleetNote]):
    subject = forms.CharField(
        max_length=rules.SUBJECT_CHARACTERS, widget=forms.TextInput({"class": "vLargeTextField"})
    )
    body = BodyField(
        required=False, strip=False, widget=forms.Textarea({"class": "vLargeTextField", "rows": 20})
    )
    tags = TagsField(
        required=False,
        validators=[rules.validate_tags],
        help_text="Separated by commas.",
        widget=forms.TextInput({"class": "vLargeTextField"}),
    )
    status = forms.ChoiceField(choices=FleetNote.Status.choices, initial=FleetNote.Status.DRAFT)
    based_on = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["based_on"] = self.instance.version
        status, field = self.instance.status, self.fields.get("status")
        if isinstance(field, forms.ChoiceField) and status not in (None, *FleetNote.Status.values):
            field.choices = [*FleetNote.Status.choices, (status, status)]

    def clean(self) -> dict[str, Any]:
        """The admin saves in this same transaction, so the lock holds until then."""
        super().clean()
        if self.instance.pk is not None:
            version = self.cleaned_data.get("based_on")
            try:
                store.lock_for_writing(self.instance, None if version is None else [version])
            except (store.Refused, NotFound) as refusal:
                raise forms.ValidationError(str(refusal)) from None
        return self.cleaned_data


@admin.register(FleetNote)
class NoteAdmin(admin.ModelAdmin[FleetNote]):
    form = NoteForm
    readonly_fields = ["note_id", "origin", "date_created", "date_updated", "extra"]
    list_display = ["title", "note_id", "status", "tag_list", "date_created", "date_updated"]
    list_filter = ["status", "origin", TagFilter]
    ordering = ["-id"]
    search_fields = ["subject"]
    search_help_text = "Finds this exact text in the subject, body or tags."
    actions = ["publish", "archive", "copy_as_local"]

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
        self, request: HttpRequest, queryset: Any, search_term: str
    ) -> tuple[QuerySet[FleetNote], bool]:
        return notes_holding(queryset, search_term) if search_term else queryset, False

    def view_on_site(self, note: FleetNote) -> str:
        return note.get_absolute_url()

    def get_fields(self, request: HttpRequest, obj: FleetNote | None = None) -> Any:
        if obj is None:
            return TEXT_FIELDS
        if self.has_change_permission(request, obj):
            return [*TEXT_FIELDS, "based_on", *self.readonly_fields]
        return ["subject", "body", "tag_list", "status", *self.readonly_fields]

    def has_change_permission(self, request: HttpRequest, obj: FleetNote | None = None) -> bool:
        return super().has_change_permission(request) and not (obj and store.is_read_only(obj))

    def has_delete_permission(self, request: HttpRequest, obj: FleetNote | None = None) -> bool:
        return super().has_delete_permission(request) and not (obj and store.is_read_only(obj))

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        note = kwargs.get("obj")
        if note and store.is_read_only(note):
            context["why_read_only"] = str(store.ReadOnly(note.key))
        return super().render_change_form(request, context, *args, **kwargs)

    def history_view(
        self, request: HttpRequest, object_id: str, *_: Any, **__: Any
    ) -> HttpResponse:
        history = reverse("admin:searchapp_notechange_changelist")
        return redirect(f"{history}?note_row={self._note(request, object_id).id}")

    def get_urls(self) -> list[URLPattern]:
        copy = self.admin_site.admin_view(require_POST(self._copy_view))
        return [
            path("<object_id>/copy/", copy, name="searchapp_fleetnote_copy"),
            *super().get_urls(),
        ]

    def _copy_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        copy = store.copy_as_local(author_of(request), self._note(request, object_id))
        self.message_user(request, f"This is the new local copy, note {copy.key}.")
        return redirect("admin:searchapp_fleetnote_change", copy.id)

    def _note(self, request: HttpRequest, object_id: str) -> FleetNote:
        note = self.get_object(request, object_id)
        if note is None:
            raise Http404
        return note

    def save_model(self, request: HttpRequest, obj: FleetNote, form: Any, change: bool) -> None:
        if change:
            edited = {n: form.cleaned_data[n] for n in form.changed_data if n in TEXT_FIELDS}
            store.update_note(author_of(request), obj, edited)
        else:
            store.add_note(author_of(request), obj)

    def delete_model(self, request: HttpRequest, obj: FleetNote) -> None:
        store.delete_note(author_of(request), obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[FleetNote]) -> None:
        self._for_each(request, queryset, lambda note: store.delete_note(author_of(request), note))

    @admin.action(description="Publish selected notes", permissions=["change"])
    def publish(self, request: HttpRequest, notes: QuerySet[FleetNote]) -> None:
        self._set_status(request, notes, FleetNote.Status.PUBLISHED.value)

    @admin.action(description="Archive selected notes", permissions=["change"])
    def archive(self, request: HttpRequest, notes: QuerySet[FleetNote]) -> None:
        self._set_status(request, notes, FleetNote.Status.ARCHIVED.value)

    @admin.action(description="Copy as a local note", permissions=["add"])
    def copy_as_local(self, request: HttpRequest, notes: QuerySet[FleetNote]) -> None:
        done = self._for_each(request, notes, lambda n: store.copy_as_local(author_of(request), n))
        self.message_user(request, f"Copied {done:,} of the selected notes.")

    def _set_status(self, request: HttpRequest, notes: QuerySet[FleetNote], status: str) -> None:
        author, values = author_of(request), {"status": status}
        done = self._for_each(request, notes, lambda n: store.update_note(author, n, values))
        self.message_user(request, f"{done:,} of the selected notes are now {status}.")

    @transaction.atomic
    def _for_each(
        self, request: HttpRequest, notes: QuerySet[FleetNote], write: Callable[[FleetNote], object]
    ) -> int:
        done = refused = 0
        for row in list(notes.values_list("id", flat=True)):
            try:
                write(FleetNote.objects.get(id=row))
                done += 1
            except store.ReadOnly:
                refused += 1
        if refused:
            why = (
                f"{refused:,} mirrored notes were left alone, since only The Mind can change them."
            )
            self.message_user(request, why, messages.WARNING)
        return done
