from django.contrib.auth.models import Group
from django.db import models

from searchapp.core.defaults import DEFAULT_EXCLUDE


def default_exclude() -> str:
    return "\n".join(DEFAULT_EXCLUDE)


class SourceCollection(models.Model):
    name = models.SlugField(
        max_length=64, unique=True, help_text="Citations hold the name, so it never changes."
    )
    root = models.CharField(
        max_length=4096, help_text="The absolute path of a folder on the server."
    )
    description = models.CharField(max_length=200, blank=True)
    exclude = models.TextField(
        blank=True, default=default_exclude, help_text="One pattern a line, as in .gitignore."
    )
    include_hidden = models.BooleanField("search hidden files", default=False)
    use_gitignore = models.BooleanField("honour .gitignore files", default=True)
    # Kept apart from `groups`, so that deleting a group never opens a collection to everyone.
    restricted = models.BooleanField(
        default=False, help_text="Only superusers and members of the groups below can see it."
    )
    groups = models.ManyToManyField(
        Group, blank=True, related_name="collections", help_text="Choosing one restricts it."
    )

    class Meta:
        ordering = ["name"]
        verbose_name = "Source Collection"

    def __str__(self) -> str:
        return self.name
