from django.db import models
from django.utils import timezone

from searchapp.text.credentials import mask_credentials


class Door(models.TextChoices):
    ADMIN = "admin", "The admin"
    SITE = "site", "The site"
    API = "api", "The API"
    MCP = "mcp", "MCP"
    COMMAND = "command", "The command"
    IMPORT = "import", "An import"
    SYNC = "sync", "A sync"


class NoteChange(models.Model):
    """One write to a note. It has no foreign keys, so it outlives both the note and its author."""

    class Action(models.TextChoices):
        CREATED = "created"
        CHANGED = "changed"
        DELETED = "deleted"

    note_row = models.BigIntegerField(db_index=True)
    note_key = models.CharField("note", max_length=255)
    subject = models.CharField(max_length=200)
    action = models.CharField(max_length=8, choices=Action)
    before = models.JSONField(null=True, help_text="The whole note as it was.")
    after = models.JSONField(null=True, help_text="The new value of each field that changed.")
    at = models.DateTimeField("when", default=timezone.now)
    author = models.CharField("by", max_length=200)
    door = models.CharField("through", max_length=8, choices=Door)

    class Meta:
        ordering = ["-id"]
        verbose_name = "change to a note"
        verbose_name_plural = "note history"
        default_permissions = ()

    def __str__(self) -> str:
        return f"{mask_credentials(self.subject)} ({self.action})"
