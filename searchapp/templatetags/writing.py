from typing import Any

from django import template

from searchapp.services.access import Caller

register = template.Library()


@register.filter
def may_write_notes(user: Any) -> bool:
    """An error page may have no user at all."""
    return bool(user and user.is_authenticated) and Caller(user).may_write_notes("add")
