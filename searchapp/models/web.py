"""State of the web layer that every worker and host shares. Results are never stored."""

from django.db import models
from django.utils import timezone


class WebProvider(models.Model):
    name = models.CharField(max_length=32, primary_key=True)
    paused_until = models.DateTimeField(null=True)
    next_request_at = models.DateTimeField(default=timezone.now)
    seconds_between_requests = models.FloatField(default=0)
    last_answer_at = models.DateTimeField("last answer", null=True)
    last_error = models.TextField(blank=True)
    last_error_reason = models.CharField(max_length=32, blank=True)
    last_error_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def is_paused(self) -> bool:
        return self.paused_until is not None and self.paused_until > timezone.now()

    @property
    def is_failing(self) -> bool:
        """Tell whether its latest outcome was an error."""
        answered, failed = self.last_answer_at, self.last_error_at
        return failed is not None and (answered is None or failed > answered)


class Throttle(models.Model):
    """How many web searches one caller has made in the minute that ends at `resets_at`."""

    caller = models.CharField(max_length=100, primary_key=True)
    resets_at = models.DateTimeField()
    used = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return self.caller
