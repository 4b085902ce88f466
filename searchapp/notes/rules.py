"""Limits on notes that are written here. Mirrored notes are kept whatever they hold."""

from django.core.exceptions import ValidationError

SUBJECT_CHARACTERS = 1_000
_TAGS = 100
_TAG_CHARACTERS = 100


def validate_tags(tags: list[str]) -> None:
    if len(tags) > _TAGS or any(len(tag) > _TAG_CHARACTERS for tag in tags):
        raise ValidationError(f"A note may have {_TAGS} tags of {_TAG_CHARACTERS} characters each.")
    if any("," in tag for tag in tags):
        raise ValidationError("A tag cannot hold a comma, which separates tags.")
