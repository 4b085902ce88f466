import re
from functools import cache, lru_cache

from django.db import models

from searchapp.models.prepared import Prepared


class SynonymGroup(models.Model):
    words = models.TextField(
        max_length=2_000,
        help_text="Words or phrases that mean the same, separated by commas or on lines of their "
        "own: undo, roll back, rollback, revert. A ranked Query for one also finds the others.",
    )
    active = models.BooleanField(default=True, db_default=True)
    # Whether it came with the product.
    shipped = models.BooleanField(default=False, db_default=False, editable=False)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return ", ".join(self.members)

    @property
    def members(self) -> tuple[str, ...]:
        return members_of(self.words)


@lru_cache(maxsize=5_000)
def members_of(words: str) -> tuple[str, ...]:
    parts = (" ".join(part.split()) for part in re.split(r"[,\n，、]", words))
    return tuple(dict.fromkeys(filter(None, parts)))


@cache
def synonyms_query() -> Prepared[tuple[str]]:
    return Prepared(SynonymGroup.objects.filter(active=True).values_list("words"))
