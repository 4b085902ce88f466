"""What the pages of the admin share."""

from typing import Any, TypeVar

from django.contrib import admin
from django.db.models import Model
from django.http import HttpRequest

from searchapp.access.callers import Caller
from searchapp.access.context import Context
from searchapp.models import Door
from searchapp.notes.store import Author

M = TypeVar("M", bound=Model)


def author_of(request: HttpRequest) -> Author:
    return Author(request.user.get_username(), Door.ADMIN, request.user.pk)


def context_of(request: HttpRequest) -> Context:
    return Context(Caller.of(request, request.user, None))


class RecordAdmin(admin.ModelAdmin[M]):
    """For rows that the product writes, and that people only look at."""

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission
