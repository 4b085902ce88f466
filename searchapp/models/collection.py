from typing import Any

from django.contrib.auth.models import Group
from django.core.validators import RegexValidator
from django.db import models

from searchapp.runtime.defaults import DEFAULT_EXCLUDE


def default_exclude() -> str:
    return "\n".join(DEFAULT_EXCLUDE)


class SourceCollection(models.Model):
    name = models.SlugField(
        max_length=64, unique=True, help_text="Citations hold the name, so it never changes."
    )
    root = models.CharField(
        max_length=4096, blank=True, help_text="The absolute path of a folder on the server."
    )
    url = models.CharField(
        "URL",
        max_length=4096,
        blank=True,
        help_text="Instead of a root: https://, ssh://, git@host:path, file:// or a bare "
        "repository's path. Each host keeps a clone.",
    )
    branch = models.CharField(
        max_length=255, blank=True, help_text="Or a tag. Empty for the default branch."
    )
    folder = models.CharField(
        max_length=1024, blank=True, help_text="Only this folder of the repository."
    )
    credential_variable = models.CharField(
        max_length=255,
        blank=True,
        help_text="The name of an environment variable that holds USER:PASSWORD, or a token.",
    )
    ssh_key = models.CharField(
        "ssh key", max_length=4096, blank=True, help_text="The path of a private key on the server."
    )
    # The last that any host has pulled, which tells the others to follow.
    revision = models.CharField(max_length=64, blank=True, editable=False)
    # Kept here, so that a restriction holds on a host that has no clone yet.
    root_commit = models.CharField(max_length=64, blank=True, editable=False)
    # Its entry in HLD_COLLECTIONS, as that was last applied.
    declared = models.JSONField(null=True, blank=True, editable=False)
    use_history = models.BooleanField(
        "show git's history",
        default=True,
        help_text="Readers can then see every earlier version of a Source.",
    )
    forge = models.CharField(
        max_length=16,
        blank=True,
        choices=[("github", "GitHub"), ("gitlab", "GitLab"), ("gitea", "Gitea or Forgejo")],
        help_text="For links to edit a file. Needed only if the host's name does not tell.",
    )
    site_url = models.CharField(
        "site URL",
        max_length=500,
        blank=True,
        validators=[
            RegexValidator(r"^https?://[a-zA-Z\d.:-]+(/[^\s?#]*)?\Z", "Give a web address.")
        ],
        help_text="Where these pages are published, if anywhere. Alerts' links to it lead here.",
    )
    description = models.CharField(max_length=200, blank=True)
    exclude = models.TextField(
        blank=True, default=default_exclude, help_text="One pattern a line, as in .gitignore."
    )
    include_hidden = models.BooleanField("search hidden files", default=False)
    use_gitignore = models.BooleanField("honour .gitignore files", default=True)
    follow_symlinks = models.BooleanField(
        default=False, help_text="Those that stay inside the root, as in a ConfigMap's volume."
    )
    skip_secrets = models.BooleanField(
        "skip credential files",
        default=True,
        help_text="Private keys, Terraform state and the like, known by name or by content.",
    )
    # Kept apart from `groups`, so that deleting a group never opens a collection to everyone.
    restricted = models.BooleanField(
        default=False, help_text="Only superusers and members of the groups below can see it."
    )
    groups = models.ManyToManyField(
        Group, blank=True, related_name="collections", help_text="Choosing one restricts it."
    )

    # Annotations, which `collections_with_access` adds.
    is_restricted: bool
    is_member: bool
    any_restriction_removed: bool

    class Meta:
        ordering = ["name"]
        verbose_name = "Source Collection"

    def __str__(self) -> str:
        return self.name

    @property
    def origin(self) -> str:
        parts = {"branch": self.branch, "folder": self.folder}
        within = [f"{label} {value}" for label, value in parts.items() if value]
        return (self.url or self.root) + (f" ({', '.join(within)})" if within else "")


class RemovedRestriction(models.Model):
    """The name of a collection that was restricted when it was removed. Its notes stay withheld."""

    name = models.SlugField(max_length=64, primary_key=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


def remember_restriction(instance: SourceCollection, **_: Any) -> None:
    RemovedRestriction.objects.filter(name=instance.name).delete()
    if instance.restricted or instance.groups.exists():
        RemovedRestriction.objects.create(name=instance.name)
