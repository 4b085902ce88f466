"""Extracting in the background the documents that Queries and trackers meet, one at a time."""

import logging
import math
import threading
import time
from pathlib import Path
from typing import BinaryIO

from searchapp.sources.collection import Collection
from searchapp.sources.documents.extracting import ExtractionFailed, extract
from searchapp.sources.documents.texts import Texts
from searchapp.sources.files import paths
from searchapp.sources.files.skips import Skip

logger = logging.getLogger(__name__)

_SECONDS_AFTER_A_FAILURE = 30

_Document = tuple[Collection, bytes]


class _Queue:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: dict[_Document, threading.Event] = {}
        self._failed_at: dict[_Document, float] = {}

    def __len__(self) -> int:
        return len(self._waiting)

    def text_of(self, texts: Texts, file: BinaryIO, path: bytes, seconds: float) -> Path | Skip:
        """Find a document's text. If it has none yet, ask for it and wait some seconds."""
        found = texts.of(file)
        if found is not Skip.NOT_EXTRACTED:
            return found
        self._ask(texts.collection, path, seconds)
        return texts.of(file) if seconds else found

    def _ask(self, collection: Collection, path: bytes, seconds: float) -> None:
        """A document that somebody waits for goes to the front of the queue."""
        document = collection, path
        failed_at = self._failed_at.get(document, -math.inf)
        if not collection.data_folder or time.monotonic() < failed_at + _SECONDS_AFTER_A_FAILURE:
            return
        with self._lock:
            if not self._waiting:
                threading.Thread(target=self._work, daemon=True).start()
            done = self._waiting.setdefault(document, threading.Event())
            if seconds:
                self._waiting = {document: done} | self._waiting
        done.wait(seconds)

    def _work(self) -> None:
        with self._lock:
            document = next(iter(self._waiting), None)
        while document:
            try:
                extract(*document)
                self._failed_at.pop(document, None)
            except ExtractionFailed as error:
                self._failed_at[document] = time.monotonic()
                name = f"{document[0].name}/{paths.to_source_path(document[1])}"
                logger.warning("%r could not be extracted: %s", name, error)
            with self._lock:
                self._waiting.pop(document).set()
                document = next(iter(self._waiting), None)


queue = _Queue()
