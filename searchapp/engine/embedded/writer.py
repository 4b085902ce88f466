"""Adding and dropping versions in a Tantivy index."""

import os
from collections.abc import Iterable
from contextlib import suppress

import tantivy

from searchapp.engine.embedded.schema import IMPACT, among, guarded, term_query
from searchapp.engine.interface import Document, IndexFault, Writer, key_of
from searchapp.engine.memory import tie_of

_HEAP_BYTES = 128_000_000


class EmbeddedWriter(Writer):
    def __init__(self, index: tantivy.Index) -> None:
        # Cutting text into terms takes three times as long as indexing them.
        threads = 1 + (os.cpu_count() or 1) // 8
        self._writer = index.writer(_HEAP_BYTES * threads, threads)
        self._is_changed = False

    def add(self, document: Document) -> None:
        added = tantivy.Document()
        for impact, words in document.words.items():
            ending = f"{IMPACT}{chr(ord('A') + impact)} "
            added.add_text("words", words.replace(" ", ending) + ending)
        for field in ("grams", "spellings", "labels"):
            added.add_text(field, getattr(document, field))
        place = key_of(document.place)
        added.add_text("collection", document.place[0])
        added.add_text("place", place.hex())
        added.add_unsigned("version", document.version)
        added.add_unsigned("length", document.length)
        added.add_unsigned("tie", tie_of(document.place))
        added.add_bytes("stored", len(place).to_bytes(4) + place + document.stored)
        guarded(self._writer.add_document, added)
        self._is_changed = True

    def drop(self, collection: str, versions: Iterable[int]) -> None:
        if dropped := list(versions):
            guarded(self._writer.delete_documents_by_query, among("version", dropped))
            self._is_changed = True

    def start_anew(self, collection: str) -> None:
        guarded(self._writer.delete_documents_by_query, term_query("collection", collection))
        self._is_changed = True

    def commit(self) -> None:
        if self._is_changed:
            guarded(self._writer.commit)
        self._is_changed = False

    def close(self) -> None:
        """Finish merging before the lock is given up, and clear away what a killed writer left."""
        with suppress(IndexFault):
            guarded(self._writer.garbage_collect_files)
        with suppress(IndexFault):
            guarded(self._writer.wait_merging_threads)
