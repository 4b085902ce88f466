"""What `hldsearch check` looks at beyond Django's own checks."""

import os
from typing import Any

from django.core import checks
from django.db import connection

from searchapp.models import SourceCollection
from searchapp.services.collections import as_collection
from searchapp.sources.grep import ripgrep


def check_ripgrep(**_: Any) -> list[checks.CheckMessage]:
    try:
        ripgrep.version()
    except ripgrep.RipgrepError as error:
        return [checks.Error(str(error), id="searchapp.E001")]
    return []


def check_roots(**_: Any) -> list[checks.CheckMessage]:
    return [
        checks.Error(
            f"The root of the collection {stored.name}, {stored.root}, {fault}.",
            hint="Mount or restore the folder, correct the root in the admin, "
            f"or run `hldsearch collection remove {stored.name}`.",
            id="searchapp.E002",
        )
        for stored in SourceCollection.objects.all()
        if (fault := as_collection(stored).root_fault())
    ]


def check_secret_key(**_: Any) -> list[checks.CheckMessage]:
    if connection.vendor != "postgresql" or os.environ.get("HLD_SECRET_KEY"):
        return []
    return [
        checks.Warning(
            "This host made its own secret key, so other hosts will not accept its sessions.",
            hint="If there are others, give them all the same HLD_SECRET_KEY.",
            id="searchapp.W001",
        )
    ]
