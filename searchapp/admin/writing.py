"""What the admin's writes share: their author, and acting once on a form that is sent twice."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest

from searchapp.models import Door
from searchapp.notes.store import Author
from searchapp.services.submissions import once

# Which button was pressed makes no other form.
_INCIDENTAL = {"csrfmiddlewaretoken", "_save", "_continue", "_addanother"}


def author_of(request: HttpRequest) -> Author:
    return Author(request.user.get_username(), Door.ADMIN, request.user.pk)


def once_a_form(request: HttpRequest, work: Callable[[], Any]) -> tuple[Any, bool]:
    """As `once`. A CSRF token is masked anew for each page, so it tells one form from another."""
    form = request.POST.get("opened") or request.POST.get("csrfmiddlewaretoken")
    if not form:
        return work(), True
    values = {name: sent for name, sent in request.POST.lists() if name not in _INCIDENTAL}
    return once([request.user.pk, request.path, form, values], None, work)
