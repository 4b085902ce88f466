from django.db import models


class Firing(models.Model):
    """One alert with one set of labels, from its start until it was resolved."""

    # A digest of the labels and the start, which every delivery of it has in common.
    id = models.CharField(primary_key=True, max_length=32)
    # The name without case and punctuation.
    alert = models.TextField()
    name = models.TextField()
    # JSON, as text: PostgreSQL's own type refuses some characters.
    labels = models.TextField()
    link = models.TextField()
    started_at = models.DateTimeField(db_index=True)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["alert", "started_at"], name="firings_of_alert")]

    def __str__(self) -> str:
        return f"{self.name} at {self.started_at}"
