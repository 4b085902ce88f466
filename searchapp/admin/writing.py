"""The author of the admin's writes."""

from django.http import HttpRequest

from searchapp.models import Door
from searchapp.notes.store import Author
from searchapp.services.submissions import once_a_form as once_a_form


def author_of(request: HttpRequest) -> Author:
    return Author(request.user.get_username(), Door.ADMIN, request.user.pk)
