"""Keeping one worker's knowledge of one collection current."""

import logging
import math
import threading
import time
from pathlib import Path

from searchapp.sources.collection import Collection
from searchapp.sources.files.source_files import SourceFiles
from searchapp.sources.files.stamps import STAMP_SECONDS
from searchapp.sources.index import schema
from searchapp.sources.index.directory import IndexDirectory
from searchapp.sources.index.manifest import Manifest
from searchapp.sources.index.reader import IndexBusy, IndexFault, IndexReader
from searchapp.sources.index.snapshot import Snapshot
from searchapp.sources.index.watcher import CannotWatch, Watcher
from searchapp.sources.index.write_queue import WriteQueue

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_ROUNDS = 0.25
# A changed file is indexed once it has been left alone. Until then it is always a candidate.
QUIET_SECONDS = STAMP_SECONDS
SWEEP_SECONDS = 300.0
_SECONDS_A_BUILD_IS_KEPT = 24 * 3600
_SECONDS_AFTER_AN_ERROR = 30
_SECONDS_FOR_A_FIRST_BUILD = 2.0
# Beyond these, judging the unsure files one by one is slower than a scan.
_LEAST_UNSURE_FILES = 200
_SHARE_OF_UNSURE_FILES = 0.1


class NotReady(Exception):
    """The message says why Queries scan."""


class Tracker:
    """Queries only drain events and take a snapshot. All slow work is on the tracker's thread."""

    def __init__(self, collection: Collection, *, watch: bool = True) -> None:
        """Without `watch`, it only writes the index when a ranked Query asks for that."""
        self.collection = collection
        self.write_queue = WriteQueue(collection)
        self._directory = IndexDirectory(collection)
        # One lock covers draining events, applying them and copying the result.
        self._lock = threading.Lock()
        # None while there is no index, and while the thread has taken it away for a survey.
        self._manifest: Manifest | None = None
        self._unwatched = None if watch else "HLD_INDEX is off."
        self._sweep_at = time.monotonic() + SWEEP_SECONDS if watch else math.inf
        self._patient_until = math.inf
        self._stopping = threading.Event()
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._run, name=collection.name, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._wake.set()
        self._thread.join()

    def snapshot(self) -> Snapshot:
        """Give knowledge that holds every change finished before now, or raise NotReady."""
        with self._lock:
            manifest = self._drained_manifest()
            if not manifest or manifest.unsurveyed or manifest.reader.damaged:
                self._wake.set()
                raise NotReady(self._unwatched or self.write_queue.failure or self._work_in_hand())
            most = max(_LEAST_UNSURE_FILES, manifest.known_count * _SHARE_OF_UNSURE_FILES)
            if manifest.unsure_count > most:
                raise NotReady(
                    f"{manifest.unsure_count:,} files are newly changed, hard-linked, "
                    "not extracted yet, unreadable or too large."
                )
            return manifest.snapshot()

    def first_build(self) -> Path | None:
        """Ask for a build. The first Queries wait a moment, which is enough for a small folder."""
        self.write_queue.ask()
        self._wake.set()
        self._patient_until = min(
            self._patient_until, time.monotonic() + _SECONDS_FOR_A_FIRST_BUILD
        )
        while (
            not (build := self._directory.newest_build()) and time.monotonic() < self._patient_until
        ):
            time.sleep(_SECONDS_FOR_A_FIRST_BUILD / 100)
        return build

    def _work_in_hand(self) -> str:
        if self._manifest and self._manifest.reader.damaged:
            return "The index is being replaced."
        if self._directory.newest_build():
            return "Its folders are being compared with the index."
        return "The index is being built."

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._round()
            except IndexFault:
                pass  # The next round finds the reader damaged, or its writer done.
            except Exception:
                logger.exception("The index of %s could not be kept.", self.collection.name)
                self._drop_manifest()
                self._stopping.wait(_SECONDS_AFTER_AN_ERROR)
            self._wake.wait(SECONDS_BETWEEN_ROUNDS)
            self._wake.clear()
        self.write_queue.stop()
        self._drop_manifest()

    def _round(self) -> None:
        self.write_queue.collect()
        if self._unwatched:
            self.write_queue.write_if_asked()
        sweep_is_due = time.monotonic() >= self._sweep_at
        if self.collection.root_fault() or (self._unwatched and not sweep_is_due):
            return
        if sweep_is_due:
            self._sweep_at = time.monotonic() + SWEEP_SECONDS
        try:
            manifest = self._surveyed_manifest()
        except CannotWatch as reason:
            self._unwatched = str(reason)
            return
        if manifest:
            self._unwatched = None
            self._settle(manifest)
            if sweep_is_due:
                self._sweep(manifest)

    def _surveyed_manifest(self) -> Manifest | None:
        with self._lock:
            manifest = self._drained_manifest()
        if manifest and not schema.is_whole(manifest.reader.build):
            manifest.reader.damaged = True
        if (
            not manifest
            or manifest.reader.build != self._directory.newest_build()
            or manifest.reader.damaged
        ):
            manifest = self._manifest_of_newest_build(manifest)
        if manifest and manifest.unsurveyed:
            with self._lock:
                self._manifest = None
            try:
                manifest.survey()
            except BaseException:
                manifest.close()
                raise
            with self._lock:
                self._manifest = manifest
        return manifest

    def _manifest_of_newest_build(self, old: Manifest | None) -> Manifest | None:
        """Ask for a build, and give None, if there is no sound one."""
        build = self._directory.newest_build()
        try:
            reader = (
                IndexReader(build) if build and not (old and old.reader.build == build) else None
            )
        except IndexBusy:
            raise
        except IndexFault:
            reader = None
        if reader is None:
            self.write_queue.write_all(replace=build)
            return None
        self._drop_manifest()
        self.write_queue.clear()
        manifest = Manifest(self.collection, reader, Watcher(self.collection))
        manifest.changed |= old.changed if old else {}
        return manifest

    def _settle(self, manifest: Manifest) -> None:
        """Trust again the changed files that the index holds, and ask it for the others."""
        with self._lock:
            changed = dict(manifest.changed)
        files = SourceFiles(self.collection)
        for path, heard_at in changed.items():
            if time.monotonic() - heard_at < QUIET_SECONDS or self.write_queue.holds(
                path, heard_at
            ):
                continue
            finding = manifest.examine(files, path)
            with self._lock:
                manifest.drain()
                if manifest.unsurveyed or self._stopping.is_set():
                    return
                if manifest.changed.get(path) == heard_at:
                    manifest.settle(path, finding)
            if finding.to_index is not None:
                self.write_queue.add(path, heard_at, finding.to_index)
        self.write_queue.write_due_files(changed)

    def _sweep(self, manifest: Manifest) -> None:
        """Catch the changes that raise no event, and in time any damage that went unnoticed."""
        by_stamps = Manifest(self.collection, manifest.reader, None)
        by_stamps.survey()
        with self._lock:
            manifest.distrust(manifest.differences(by_stamps))
        if time.time() - manifest.reader.made_at > _SECONDS_A_BUILD_IS_KEPT:
            self.write_queue.write_all(replace=manifest.reader.build)

    def _drained_manifest(self) -> Manifest | None:
        if self._manifest:
            self._manifest.drain()
        return self._manifest

    def _drop_manifest(self) -> None:
        with self._lock:
            manifest, self._manifest = self._manifest, None
        if manifest:
            manifest.close()
