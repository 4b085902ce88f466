"""What users may do with their own accounts."""

from django.conf import settings
from django.contrib.auth.models import User

from searchapp.models.ownership import WRITE_OWN


def token_scopes(user: User) -> list[str]:
    """List the scopes of the tokens that a user may make, as `Token.scope` names them."""
    allowed = {
        "read-only": True,
        "own-notes": user.has_perm(f"searchapp.{WRITE_OWN}"),
        "write": user.is_superuser,
    }
    return [scope for scope, is_allowed in allowed.items() if is_allowed]


def has_local_password(user: User) -> bool:
    return bool(settings.HLD_LOCAL_PASSWORDS) and user.has_usable_password()
