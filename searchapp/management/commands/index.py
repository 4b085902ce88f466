import time
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.template.defaultfilters import filesizeformat

from searchapp.access.callers import OPERATOR
from searchapp.access.collections import collections_for
from searchapp.collections.collection import Collection
from searchapp.collections.documents.upkeep import forget_failures
from searchapp.engine.interface import IndexNotWritten
from searchapp.management.base import HLDCommand, fail
from searchapp.management.indexing import extract_with_progress, update_notes, update_with_progress
from searchapp.operations.indexes import remove_unused_indexes, sweep_texts
from searchapp.sources.index.versions import sources_engine


class Command(HLDCommand):
    help = "Bring the indexes up to date. A running server does this by itself."
    reads_sources = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--rebuild", action="store_true", help="read every file anew")
        parser.add_argument("--collection", action="append", help="only this one; repeatable")

    def handle(self, *args: Any, **options: Any) -> None:
        remove_unused_indexes()
        collections = collections_for(OPERATOR, options["collection"] or ())
        if not collections:
            self.remark("There is no collection to index. `hldsearch collection add` adds one.")
        if not settings.HLD_INDEX:
            self.remark("HLD_INDEX is off, so exact search will not use the index.")
        failures = []
        for collection in collections:
            try:
                self._update(collection, rebuild=options["rebuild"])
            except IndexNotWritten as error:
                failures.append(str(error))
        try:
            read = 0 if options["collection"] else update_notes(self, rebuild=options["rebuild"])
            if read:
                self.say(f"Notes: up to date. Notes read: {read:,}.")
        except IndexNotWritten as error:
            failures.append(str(error))
        if size := sources_engine(settings.HLD_DATA_DIR).size():
            self.say(f"The index of Sources takes up {filesizeformat(size)}.".replace("\xa0", " "))
        sweep_texts()
        if failures:
            raise fail(" ".join(failures))

    def _update(self, collection: Collection, *, rebuild: bool) -> None:
        name, started = collection.name, time.monotonic()
        if rebuild:
            forget_failures(collection)
        extracted = extract_with_progress(self, [collection])
        documents = f" Documents extracted: {extracted:,}." if extracted else ""
        read = update_with_progress(self, collection, rebuild=rebuild)
        seconds = time.monotonic() - started
        self.say(f"{name}: up to date.{documents} Files read: {read:,}, in {seconds:.1f} s.")
