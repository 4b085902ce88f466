"""What a program may send as a note."""

from collections.abc import Mapping
from typing import Any

from rest_framework import serializers

from searchapp.core.errors import InvalidInput
from searchapp.models import FleetNote
from searchapp.models.note import validate_body_size
from searchapp.notes import rules

# What a client reads it may send back, so these are passed over rather than refused.
_READ_ONLY = {"id", "date_created", "date_updated", "extra", "origin", "version", "url"}


class NoteSerializer(serializers.Serializer[FleetNote]):
    subject = serializers.CharField(max_length=rules.SUBJECT_CHARACTERS, trim_whitespace=False)
    body = serializers.CharField(
        required=False,
        allow_blank=True,
        allow_null=True,
        trim_whitespace=False,
        validators=[validate_body_size],
    )
    tags = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        allow_null=True,
        validators=[rules.validate_tags],
    )
    status = serializers.ChoiceField(FleetNote.Status.choices, required=False)

    def to_internal_value(self, data: Any) -> Any:
        for name in data if isinstance(data, Mapping) else ():
            if name not in self.fields and name not in _READ_ONLY:
                raise InvalidInput(ascii(name)[1:-1], "A note has no such field.")
        return super().to_internal_value(data)
