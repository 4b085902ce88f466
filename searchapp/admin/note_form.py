from typing import Any

from django import forms

from searchapp.models import FleetNote
from searchapp.notes import store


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
        max_length=store.SUBJECT_CHARACTERS, widget=forms.TextInput({"class": "vLargeTextField"})
    )
    body = BodyField(
        required=False, strip=False, widget=forms.Textarea({"class": "vLargeTextField", "rows": 20})
    )
    tags = TagsField(
        required=False,
        validators=[store.validate_tags],
        help_text="Separated by commas.",
        widget=forms.TextInput({"class": "vLargeTextField"}),
    )
    status = forms.ChoiceField(choices=FleetNote.Status.choices, initial=FleetNote.Status.DRAFT)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        status, field = self.instance.status, self.fields.get("status")
        if isinstance(field, forms.ChoiceField) and status not in (None, *FleetNote.Status.values):
            field.choices = [*FleetNote.Status.choices, (status, status)]
