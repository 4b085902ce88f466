from django.db import models
from django.utils import timezone


class SyncRun(models.Model):
    class Outcome(models.TextChoices):
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    upstream = models.TextField()
    started_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    outcome = models.CharField(max_length=8, choices=Outcome, default=Outcome.RUNNING)
    full = models.BooleanField("read every note", default=True)
    created = models.PositiveIntegerField(default=0)
    changed = models.PositiveIntegerField(default=0)
    removed = models.PositiveIntegerField(default=0)
    unchanged = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    unreadable_fields = models.TextField(
        blank=True, default="", help_text="Those that upstream left out of its notes."
    )
    newest_date = models.DateTimeField(
        null=True, help_text="The latest date seen upstream. Empty when its dates cannot be used."
    )

    class Meta:
        ordering = ["-id"]
        default_permissions = ("add", "view")

    def __str__(self) -> str:
        return f"Sync of {self.started_at:%Y-%m-%d %H:%M:%S} UTC"

    @property
    def summary(self) -> str:
        return (
            f"{self.created:,} created, {self.changed:,} changed, {self.removed:,} removed, "
            f"{self.unchanged:,} unchanged"
        )
