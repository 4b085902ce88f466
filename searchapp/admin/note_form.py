from typing import Any

from django import forms

from searchapp.core.errors import NotFound
from searchapp.models import FleetNote
from searchapp.notes import rules, store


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
