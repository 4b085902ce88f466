import re
from functools import cache

from django.db import models

from searchapp.models.prepared import Prepared


class SynonymGroup(models.Model):
    words = models.TextField(
        max_length=2_000,
        help_text="Words or phrases that mean the same, separated by commas or on lines of their "
        "own: undo, roll back, rollback, revert. A ranked Query for one also finds the others.",
    )

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return ", ".join(self.members)

    @property
    def members(self) -> tuple[str, ...]:
        parts = (" ".join(part.split()) for part in re.split(r"[,\n，、]", self.words))
        return tuple(dict.fromkeys(filter(None, parts)))


def synonym_groups() -> list[tuple[str, ...]]:
    return [group.members for group in _all_groups().rows()]


@cache
def _all_groups() -> Prepared[SynonymGroup]:
    return Prepared(SynonymGroup.objects.all())
