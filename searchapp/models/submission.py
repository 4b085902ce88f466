from django.db import models
from django.utils import timezone


class Submission(models.Model):
    """A request that made something, remembered so that sending it again makes nothing."""

    key = models.CharField(max_length=64, unique=True)
    content = models.CharField(max_length=64)
    outcome = models.JSONField(null=True)
    at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.key
