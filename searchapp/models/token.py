import hashlib
import secrets
from functools import cache
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Permission, User
from django.db import connection, models
from django.db.models import F, Q
from django.utils import timezone

from searchapp.models.identity import oldest_valid_confirmation
from searchapp.models.note import WRITE_OWN
from searchapp.models.prepared import Parameter, Prepared, instance_of

PREFIX = "hld_"
_SCOPE_PERMISSIONS = {
    "write": ["add_fleetnote", "change_fleetnote", "delete_fleetnote"],
    "own-notes": [WRITE_OWN],
}


class TokenQuerySet(models.QuerySet["Token"]):
    def revoke(self) -> int:
        return self.filter(revoked_at=None).update(revoked_at=timezone.now())


class Token(models.Model):
    class Purpose(models.TextChoices):
        METRICS = "metrics"
        ALERTS = "alerts"

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    label = models.CharField(max_length=100, blank=True, help_text="What it is used for.")
    can_write = models.BooleanField(
        default=False, help_text="Lets it add notes, and change or delete everyone's."
    )
    own_notes = models.BooleanField(
        default=False, help_text="Lets it add notes, and change or delete those of its user."
    )
    only_for = models.CharField(
        max_length=16, blank=True, choices=Purpose, help_text="It can then do nothing else."
    )
    prefix = models.CharField("starts with", max_length=12, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True, editable=False)

    # Known only to the instance that issued it.
    secret = ""
    # An annotation, which `unrevoked_token` adds.
    is_confirmed: bool | None

    objects = TokenQuerySet.as_manager()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.prefix}…"

    @property
    def scope(self) -> str:
        if self.only_for:
            return self.only_for
        return "write" if self.can_write else "own-notes" if self.own_notes else "read-only"

    def issue(self) -> str:
        """Save the token with a new secret, of which only a hash is stored."""
        self.secret = f"{PREFIX}{secrets.token_hex(24)}"
        self.prefix, self.digest = self.secret[:10], _digest(self.secret)
        self.save()
        return self.secret

    def grant_permissions(self) -> bool:
        """Give its user the permissions that its scope needs. Tell whether any was missing."""
        needed = _SCOPE_PERMISSIONS.get(self.scope, [])
        missing = [name for name in needed if not self.user.has_perm(f"searchapp.{name}")]
        permissions = Permission.objects.filter(content_type__app_label="searchapp")
        self.user.user_permissions.add(*permissions.filter(codename__in=missing))
        return bool(missing)


def token_scopes(user: User) -> list[str]:
    """List the scopes of the tokens that a user may make, as `Token.scope` names them."""
    allowed = {
        "read-only": True,
        "own-notes": user.has_perm(f"searchapp.{WRITE_OWN}"),
        "write": user.is_superuser,
    }
    return [scope for scope, is_allowed in allowed.items() if is_allowed]


def unrevoked_token(secret: str) -> Token | None:
    """Find an active user's token. It must still be refused unless it `is_confirmed`."""
    since = connection.ops.adapt_datetimefield_value(oldest_valid_confirmation())
    token = next(iter(_token_query().rows(digest=_digest(secret), since=since)), None)
    if token:
        # Any other field is fetched when it is first used.
        known = {name: vars(token)[name] for name in ("is_superuser", "username")}
        token.user = instance_of(User, (known | {"id": token.user_id, "is_active": True}).items())
    return token


@cache
def _token_query() -> Prepared[Token]:
    tokens = Token.objects.filter(digest=Parameter("digest"), revoked_at=None, user__is_active=True)
    tokens = tokens.only("user", "can_write", "own_notes", "only_for")
    is_confirmed = Q(user__identity=None) | Q(user__identity__confirmed_at__gt=Parameter("since"))
    user = {name: F(f"user__{name}") for name in ("is_superuser", "username")}
    annotations: dict[str, Any] = {"is_confirmed": is_confirmed, **user}
    return Prepared(tokens.annotate(**annotations))


def _digest(secret: str) -> str:
    # 192 random bits cannot be guessed, so a slow password hash would only slow every request.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
