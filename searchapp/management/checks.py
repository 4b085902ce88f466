"""What `hldsearch check` looks at beyond Django's own checks."""

import os
from collections.abc import Iterator
from itertools import chain

from django.conf import settings
from django.core.checks import CheckMessage, Error, Warning  # noqa: A004
from django.db import connection

from searchapp.access.callers import OPERATOR
from searchapp.access.collections import as_collection, collections_for
from searchapp.access.nesting import Nesting
from searchapp.collections import ripgrep
from searchapp.collections.git import running
from searchapp.collections.pulls import clone_of
from searchapp.engine import is_on_a_cluster
from searchapp.formats import ocr
from searchapp.models import SourceCollection
from searchapp.operations.registering import apply_declared
from searchapp.operations.shared_index import name_the_installation
from searchapp.runtime.errors import InvalidInput
from searchapp.runtime.pooling import shares_sessions
from searchapp.sources.index.versions import sources_engine
from searchapp.sources.listing import has_no_source

NO_SOURCE_HINT = (
    "`hldsearch files --skipped` says why. If its files are behind symlinks, let the collection "
    "follow those, in the admin or with --follow-symlinks."
)


def check_ripgrep() -> Iterator[CheckMessage]:
    try:
        ripgrep.version()
    except ripgrep.RipgrepError as error:
        yield Error(str(error), id="searchapp.E001")


def check_git() -> Iterator[CheckMessage]:
    cloned = SourceCollection.objects.exclude(url="")
    try:
        running.check_version()
    except running.GitError as error:
        if cloned.exists():
            yield Error(f"No collection can be pulled. {error}", id="searchapp.E004")
        else:
            yield Warning(f"No file has a history. {error}", id="searchapp.W003")
        return
    for stored in cloned:
        if failure := clone_of(stored).state().error:
            yield Warning(f"The last pull of {stored.name} failed: {failure}", id="searchapp.W004")


def check_declared() -> Iterator[CheckMessage]:
    try:
        for remark in apply_declared(dry_run=True) if settings.HLD_COLLECTIONS else ():
            yield Warning(remark, "Change the file, or the admin's setting.", id="searchapp.W009")
    except InvalidInput as error:
        yield Error(f"{error.parameter}: {error}", id="searchapp.E006")


def check_roots() -> Iterator[CheckMessage]:
    for stored in SourceCollection.objects.filter(url=""):
        if fault := as_collection(stored).root_fault():
            yield Error(
                f"The root of the collection {stored.name}, {stored.root}, {fault}.",
                hint="Mount or restore the folder, correct the root in the admin, "
                f"or run `hldsearch collection remove {stored.name}`.",
                id="searchapp.E002",
            )


def check_sources() -> Iterator[CheckMessage]:
    for collection in collections_for(OPERATOR):
        is_searched = not collection.root_fault() and b"" not in collection.withheld
        if is_searched and has_no_source(collection):
            message = f"The collection {collection.name} has no Source."
            yield Warning(message, NO_SOURCE_HINT, id="searchapp.W005")


def check_ocr() -> Iterator[CheckMessage]:
    """Tesseract is optional, unless languages are asked for."""
    wanted = ocr.wanted_languages() if os.environ.get("HLD_OCR_LANGUAGES") else ()
    if missing := ", ".join(name for name in wanted if name not in ocr.languages()):
        yield Warning(
            f"Scans are not read in {missing}, since Tesseract or that language is not installed.",
            hint="Install it, as with `apt install tesseract-ocr tesseract-ocr-deu`.",
            id="searchapp.W006",
        )


def check_shared_roots() -> Iterator[CheckMessage]:
    nesting = Nesting(list(SourceCollection.objects.all()))
    for outer, inner, folder in chain.from_iterable(nesting.nested.values()):
        if not folder:
            yield Warning(
                f"The files of the open collection {outer.name} belong to the restricted "
                f"{inner.name}, so it has no Sources.",
                hint=f"Restrict {outer.name} too, or remove it. To open a part, give it a folder "
                f"inside the root or the URL of {inner.name}.",
                id="searchapp.W002",
            )


def check_postgresql() -> Iterator[CheckMessage]:
    if connection.vendor != "postgresql":
        return
    with connection.cursor() as cursor:
        (encoding,) = cursor.execute("SHOW server_encoding").fetchone()
    if encoding != "UTF8":
        yield Error(
            f"The database's encoding is {encoding}, so some searches and texts fail. "
            "It must be UTF8.",
            hint="Run `hldsearch backup`, make a database with `createdb --encoding=UTF8 "
            "--template=template0`, and run `hldsearch restore` on that.",
            id="searchapp.E003",
        )
    if not os.environ.get("HLD_SECRET_KEY"):
        yield Warning(
            "This host made its own secret key, so other hosts will not accept its sessions.",
            hint="If there are others, give them all the same HLD_SECRET_KEY.",
            id="searchapp.W001",
        )


def check_pooler() -> Iterator[CheckMessage]:
    if shares_sessions():
        yield Error(
            "The database is behind a pooler in transaction mode, which breaks the advisory locks "
            "and temporary tables that starting, syncing, importing and indexing need.",
            hint="Set PgBouncer's pool_mode to session for this database, or connect directly.",
            id="searchapp.E005",
        )


def check_provider() -> Iterator[CheckMessage]:
    """Only warnings: the server starts without the provider, and finds it when it is back."""
    if not settings.HLD_OIDC_ISSUER:
        return
    from searchapp.access.sso.provider import Unavailable, provider  # Slow to import.

    try:
        if (issuer := provider().discover()["issuer"]) != settings.HLD_OIDC_ISSUER:
            message = f"MCP clients need HLD_OIDC_ISSUER to be exactly {issuer}."
            yield Warning(message, id="searchapp.W007")
    except Unavailable as error:
        message = f"{error} Nobody can sign in through it until that is put right."
        yield Warning(message, id="searchapp.W007")


def check_cluster() -> Iterator[CheckMessage]:
    """Only a warning: the server starts without the cluster, and finds it when it is back."""
    if is_on_a_cluster():
        name_the_installation()
        engine = sources_engine(settings.HLD_DATA_DIR)
        engine.refresh()
        if engine.trouble:
            hint = "Until that is put right, exact search scans and ranked answers are partial."
            yield Warning(engine.trouble, hint, id="searchapp.W008")


def problems() -> Iterator[CheckMessage]:
    for check in (
        *(check_ripgrep, check_git, check_ocr),
        *(check_declared, check_roots, check_sources, check_shared_roots),
        *(check_postgresql, check_pooler, check_provider, check_cluster),
    ):
        yield from check()
