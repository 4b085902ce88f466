import time
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.template.defaultfilters import filesizeformat

from searchapp.management.base import HLDCommand, fail
from searchapp.management.indexing import extract_with_progress, update_with_progress
from searchapp.services.access import OPERATOR
from searchapp.services.collections import collections_for
from searchapp.services.indexes import remove_unused_indexes
from searchapp.sources.collection import Collection
from searchapp.sources.documents.upkeep import forget_failures, remove_unused_texts
from searchapp.sources.index.directory import IndexDirectory
from searchapp.sources.index.writer import IndexNotWritten, find_damage


class Command(HLDCommand):
    help = "Bring the indexes up to date. A running server does this by itself."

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
        remove_unused_texts(collections_for(OPERATOR))
        if failures:
            raise fail(" ".join(failures))

    def _update(self, collection: Collection, *, rebuild: bool) -> None:
        name, directory, started = collection.name, IndexDirectory(collection), time.monotonic()
        if rebuild:
            forget_failures(collection)
        extracted = extract_with_progress(self, [collection])
        documents = f" Documents extracted: {extracted:,}." if extracted else ""
        find_damage(collection)
        read = update_with_progress(self, collection, rebuild=rebuild)
        size = filesizeformat(directory.size()).replace("\xa0", " ")
        seconds = time.monotonic() - started
        self.say(
            f"{name}: up to date, {size}.{documents} Files read: {read:,}, in {seconds:.1f} s."
        )
