"""Diffs of a note, who will see it, and its form, which never saves over an unseen edit."""

import json
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import unquote

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string

from searchapp.access.callers import Caller
from searchapp.access.context import Context
from searchapp.access.nesting import closed_places
from searchapp.models import FleetNote, NoteChange
from searchapp.models.note import KEY_FIELDS, TEXT_FIELDS
from searchapp.models.reference import place_of, references_in
from searchapp.notes import records, store
from searchapp.notes.records import snapshot
from searchapp.operations.editing import drafts
from searchapp.operations.submissions import once, submitted
from searchapp.query.answers import JSON
from searchapp.runtime.errors import NotFound
from searchapp.text import diffs
from searchapp.text.credentials import masked_rows

_NOT_SHOWN = ("id", "version", "date_updated")
_ROWS = 2_000
# static/hldsearch/forms.js says why the browser must not fill these in after Back.
_NO_AUTOFILL = {"autocomplete": "off"}
_WIDE = _NO_AUTOFILL | {"class": "vLargeTextField"}


def difference(
    before: JSON | None, after: JSON | None, standing: JSON | None, most_rows: int = _ROWS
) -> str:
    """Give HTML. A note that does not exist is None. Credentials not in `standing` are masked."""
    before, after, fields = before or {}, after or {}, []
    # PostgreSQL keeps the keys of JSON in an order of its own.
    names = dict.fromkeys(TEXT_FIELDS) | before | after
    for name in (name for name in names if name not in _NOT_SHOWN):
        old, new, now = (_lines(state.get(name)) for state in (before, after, standing or {}))
        rows = diffs.rows(old, new)
        if shown := masked_rows(list(islice(rows, most_rows)), now, old, new):
            fields.append((name.replace("_", " "), shown, sum(1 for _ in rows)))
    return render_to_string("parts/difference.html", {"fields": fields})


def difference_made_by(change: NoteChange, most_rows: int = _ROWS) -> str:
    note = FleetNote.objects.without_derived().filter(id=change.note_row).first()
    now = snapshot(note) if note else {}
    if change.before:
        after = change.after and change.before | change.after
    else:
        # A creation stores no copy, since the next change or else the note itself holds one.
        following = NoteChange.objects.filter(note_row=change.note_row, id__gt=change.id).last()
        after = following.before if following else now
    return difference(change.before, after, now, most_rows)


def _lines(value: Any) -> list[str]:
    if not value:
        return []
    if isinstance(value, dict):
        return [f"{name}: {json.dumps(item, ensure_ascii=False)}" for name, item in value.items()]
    text = ", ".join(value) if isinstance(value, list) else value
    return list(text.replace("\r\n", "\n").split("\n"))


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


class Conflict(NamedTuple):
    title: str
    difference: str
    version: int


class NoteForm(forms.ModelForm[FleetNote]):
    subject = forms.CharField(max_length=records.SUBJECT_CHARACTERS, widget=forms.TextInput(_WIDE))
    body = BodyField(required=False, strip=False, widget=forms.Textarea(_WIDE | {"rows": "20"}))
    tags = TagsField(
        required=False,
        validators=[records.validate_tags],
        help_text="Separated by commas.",
        widget=forms.TextInput(_WIDE),
    )
    status = forms.ChoiceField(
        choices=FleetNote.Status.choices,
        initial=FleetNote.Status.DRAFT,
        widget=forms.Select(_NO_AUTOFILL),
    )
    based_on = forms.IntegerField(required=False, widget=forms.HiddenInput(_NO_AUTOFILL))
    opened = forms.CharField(required=False, widget=forms.HiddenInput(_NO_AUTOFILL))

    # Set by the door, on the class or on one form.
    author: store.Author
    history: QuerySet[NoteChange]
    conflict: Conflict | None = None
    _is_resubmitted = False

    class Meta:
        model = FleetNote
        fields = TEXT_FIELDS

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial.update(based_on=self.instance.version, opened=drafts.form_token())
        status, field = self.instance.status, self.fields.get("status")
        if isinstance(field, forms.ChoiceField) and status not in (None, *FleetNote.Status.values):
            field.choices = [*FleetNote.Status.choices, (status, status)]

    def clean(self) -> dict[str, Any]:
        """This locks the note, so call `save_note` in the same transaction."""
        super().clean()
        if self.instance.pk is None:
            if not (made := self._note_already_created()):
                return self.cleaned_data
            # After Save and Back, the form is an edit of the first version of the note it made.
            self.instance, self.cleaned_data["based_on"], self._is_resubmitted = made, 1, True
        try:
            current = store.lock_for_writing(self.author, self.instance)
        except (store.Refused, NotFound) as refusal:
            raise forms.ValidationError(str(refusal)) from None
        based_on = self.cleaned_data.get("based_on")
        is_confirmed = self.data.get("replaces") == str(current.version)
        is_seen = is_confirmed or based_on in (None, current.version)
        self._edited = self._changed_from(snapshot(current))
        # A form that is sent twice finds its own edit.
        if not is_seen and self._edited:
            self._record_conflict(current, based_on)
            raise forms.ValidationError(
                f"Note {current.key} has changed since you opened it, so nothing was saved. "
                "Your text is kept below. Work the other edit into it, tick the box and save."
            )
        return self.cleaned_data

    def save_note(self, request: HttpRequest) -> FleetNote:
        note = self.instance
        if note.pk is None:
            note.id, _ = once(self._key, None, lambda: store.add_note(self.author, note).id)
        else:
            store.update_note(self.author, note, {n: self.cleaned_data[n] for n in self._edited})
            if self._is_resubmitted and self._edited:
                said = "This form was saved before, so its note was changed and no second one made."
                messages.success(request, f"{said} The earlier text is in its history.")
        drafts.mark_saved(request)
        return note

    @cached_property
    def _key(self) -> list[object]:
        return ["note", self.author.user, self.data.get("opened") or self.initial["opened"]]

    def _note_already_created(self) -> FleetNote | None:
        earlier = submitted(self._key).first()
        note = FleetNote.objects.filter(id=earlier.outcome).first() if earlier else None
        if earlier and not note:
            # Its note was deleted, so the text becomes a new one.
            earlier.delete()
        return note

    def _changed_from(self, version: dict[str, Any]) -> set[str]:
        return {n for n in TEXT_FIELDS if self.fields[n].has_changed(version[n], self[n].data)}

    def _record_conflict(self, current: FleetNote, based_on: int | None) -> None:
        """Show the other edit, and take over its values where this user changed nothing."""
        history, now = self.history.filter(note_row=current.id), snapshot(current)
        first = history.filter(before__version=based_on).first()
        if not first or not first.before:
            mine = now | {name: self.cleaned_data.get(name) for name in TEXT_FIELDS}
            title = "What your text would change in the note as it is now"
            self.conflict = Conflict(title, difference(now, mine, mine), current.version)
            return
        authors = history.filter(id__gte=first.id).order_by("author").values_list("author")
        title = f"Changed meanwhile by {', '.join(name for (name,) in authors.distinct())}"
        self.conflict = Conflict(title, difference(first.before, now, now), current.version)
        # A value that an earlier refusal took over is no edit of this user either.
        earlier = history.filter(id__gte=first.id).values_list("before", flat=True)
        edited = set(TEXT_FIELDS).intersection(*map(self._changed_from, filter(None, earlier)))
        untouched = set(TEXT_FIELDS) - edited
        self.data = {**dict(self.data.items()), **{name: now[name] for name in untouched}}


def audience_of(ctx: Context, subject: str | None, body: str | None) -> str:
    """Tell a writer who will see their note. It names no collection that they may not read."""
    cited = references_in("", subject, body)
    names, places = {r["collection"] for r in cited} - {""}, {r["place"] for r in cited}
    readable, public = ctx.readable, Context(Caller())
    known = {collection.name for collection in readable}
    closed = (names & known).difference(c.name for c in public.stored_collections)
    inner = closed_places(ctx.searchable, places) - closed_places(readable, places)
    closed |= {unquote(start) for start in inner if any(p.startswith(start) for p in places)}
    if public.clearance.collections is not None and any(p.startswith("note:") for p in places):
        notes = ctx.notes().filter(id__in=public.clearance.withheld(ever=True)).only(*KEY_FIELDS)
        closed |= {f"note {n.key}" for n in notes if place_of("", str(n.key).encode()) in places}
    message = "Everyone who is signed in will see this note."
    if closed:
        listed = " and ".join(sorted(closed))
        message = f"Only its author and those who may read {listed} will see this note."
    if unknown := " or ".join(sorted(names - known)):
        message += f" If {unknown} is a restricted collection, those outside it will not."
    return message
