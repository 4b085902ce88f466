"""The author of the admin's writes."""

from django.http import HttpRequest

from searchapp.models import Door
from searchapp.notes.store import Author


def author_of(request: HttpRequest) -> Author:
    return Author(request.user.get_username(), Door.ADMIN, request.user.pk)
