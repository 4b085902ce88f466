from functools import partial
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandParser

from searchapp.core.errors import NotFound
from searchapp.management.base import HLDCommand
from searchapp.services.access import OPERATOR, Caller
from searchapp.services.indexes import keep_indexes


class Command(HLDCommand):
    help = "Serve the MCP tools to a local agent, over standard input and output."
    reads_sources = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--user", help="read only what this user may; default: everything")

    def handle(self, *args: Any, **options: Any) -> None:
        caller = partial(_caller, options["user"])
        caller()
        # First, so that a small index is built by the time that the SDK has been imported.
        keep_indexes()
        from searchapp.mcp.stdio import serve

        serve(caller)


def _caller(name: str | None) -> Caller:
    if name is None:
        return OPERATOR
    if user := User.objects.filter(username=name, is_active=True).first():
        return Caller(user)
    raise NotFound(f"There is no active user {name!r}.")
