import hashlib
import secrets
from functools import cache

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from searchapp.models.prepared import Parameter, Prepared


class TokenQuerySet(models.QuerySet["Token"]):
    def revoke(self) -> int:
        return self.filter(revoked_at=None).update(revoked_at=timezone.now())


class Token(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    label = models.CharField(max_length=100, blank=True, help_text="What it is used for.")
    can_write = models.BooleanField(
        default=False, help_text="Lets it create, edit and delete notes."
    )
    prefix = models.CharField("starts with", max_length=12, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True, editable=False)

    # Known only to the instance that issued it.
    secret = ""

    objects = TokenQuerySet.as_manager()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.prefix}…"

    def issue(self) -> str:
        """Save the token with a new secret, of which only a hash is stored."""
        self.secret = f"hld_{secrets.token_hex(24)}"
        self.prefix, self.digest = self.secret[:10], _digest(self.secret)
        self.save()
        return self.secret


def valid_token(secret: str) -> Token | None:
    for token in _unrevoked_token().rows(digest=_digest(secret)):
        for user in _active_user().rows(id=token.user_id):
            token.user = user
            return token
    return None


@cache
def _unrevoked_token() -> Prepared[Token]:
    return Prepared(
        Token.objects.filter(digest=Parameter("digest"), revoked_at=None)
        .only("user", "can_write")
        .order_by()
    )


@cache
def _active_user() -> Prepared[User]:
    return Prepared(
        User.objects.filter(id=Parameter("id"), is_active=True).only(
            "username", "is_superuser", "is_active"
        )
    )


def _digest(secret: str) -> str:
    # 192 random bits cannot be guessed, so a slow password hash would only slow every request.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
