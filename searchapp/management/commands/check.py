from typing import Any

from django.core import checks
from django.core.management.commands import check

from searchapp.management.checks import CHECKS
from searchapp.management.database import prepare_schema


class Command(check.Command):
    help = "Check ripgrep, git, the collections, the database and the Django settings."

    def handle(self, *args: Any, **options: Any) -> None:
        prepare_schema()
        # Registered only here: a missing root must not stop `migrate` or `runserver`.
        for own in CHECKS:
            checks.register(own)
        super().handle(*args, **options)
