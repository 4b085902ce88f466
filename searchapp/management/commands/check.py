from typing import Any

from django.core import checks
from django.core.management.commands import check

from searchapp.management.checks import check_ripgrep, check_roots, check_secret_key
from searchapp.management.database import prepare_schema


class Command(check.Command):
    help = "Check ripgrep, the collections' folders and the Django settings."

    def handle(self, *args: Any, **options: Any) -> None:
        prepare_schema()
        # Registered only here: a missing root must not stop `migrate` or `runserver`.
        checks.register(check_ripgrep)
        checks.register(check_roots)
        checks.register(check_secret_key)
        super().handle(*args, **options)
