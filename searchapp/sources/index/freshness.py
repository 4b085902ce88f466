"""Keeping one worker's knowledge of one collection current."""

import logging
import math
import threading
import time
from pathlib import Path

from searchapp.sources.collection import Collection
from searchapp.sources.files.rule import SourceRule
from searchapp.sources.files.stamps import STAMP_SECONDS
from searchapp.sources.index import schema
from searchapp.sources.index.directory import Home
from searchapp.sources.index.manifest import Ledger
from searchapp.sources.index.reader import IndexBusy, IndexFault, Store
from searchapp.sources.index.snapshot import Snapshot
from searchapp.sources.index.watcher import CannotWatch, Watcher
from searchapp.sources.index.write_queue import Backlog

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


class Keeper:
    """Queries only drain events and take a snapshot. All slow work is on the keeper's thread."""

    def __init__(self, collection: Collection, *, watch: bool = True) -> None:
        """Without `watch`, it only writes the index when a ranked Query asks for that."""
        self.collection = collection
        self.backlog = Backlog(collection)
        self._home = Home(collection)
        # One lock covers draining events, applying them and copying the result.
        self._lock = threading.Lock()
        # None while there is no index, and while the thread has taken it away for a survey.
        self._ledger: Ledger | None = None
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
            ledger = self._drained_ledger()
            if not ledger or ledger.unsurveyed or ledger.store.damaged:
                self._wake.set()
                raise NotReady(self._unwatched or self.backlog.failure or self._work_in_hand())
            most = max(_LEAST_UNSURE_FILES, ledger.known_count * _SHARE_OF_UNSURE_FILES)
            if ledger.unsure_count > most:
                raise NotReady(
                    f"{ledger.unsure_count:,} files are newly changed, hard-linked, "
                    "not extracted yet, unreadable or too large."
                )
            return ledger.snapshot()

    def first_build(self) -> Path | None:
        """Ask for a build. The first Queries wait a moment, which is enough for a small folder."""
        self.backlog.ask()
        self._wake.set()
        self._patient_until = min(
            self._patient_until, time.monotonic() + _SECONDS_FOR_A_FIRST_BUILD
        )
        while not (build := self._home.newest_build()) and time.monotonic() < self._patient_until:
            time.sleep(_SECONDS_FOR_A_FIRST_BUILD / 100)
        return build

    def _work_in_hand(self) -> str:
        if self._ledger and self._ledger.store.damaged:
            return "The index is being replaced."
        if self._home.newest_build():
            return "Its folders are being compared with the index."
        return "The index is being built."

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._round()
            except IndexFault:
                pass  # The next round finds the store damaged, or its writer done.
            except Exception:
                logger.exception("The index of %s could not be kept.", self.collection.name)
                self._drop_ledger()
                self._stopping.wait(_SECONDS_AFTER_AN_ERROR)
            self._wake.wait(SECONDS_BETWEEN_ROUNDS)
            self._wake.clear()
        self.backlog.stop()
        self._drop_ledger()

    def _round(self) -> None:
        self.backlog.collect()
        if self._unwatched:
            self.backlog.write_if_asked()
        sweep_is_due = time.monotonic() >= self._sweep_at
        if self.collection.root_fault() or (self._unwatched and not sweep_is_due):
            return
        if sweep_is_due:
            self._sweep_at = time.monotonic() + SWEEP_SECONDS
        try:
            ledger = self._surveyed_ledger()
        except CannotWatch as reason:
            self._unwatched = str(reason)
            return
        if ledger:
            self._unwatched = None
            self._settle(ledger)
            if sweep_is_due:
                self._sweep(ledger)

    def _surveyed_ledger(self) -> Ledger | None:
        with self._lock:
            ledger = self._drained_ledger()
        if ledger and not schema.is_whole(ledger.store.build):
            ledger.store.damaged = True
        if not ledger or ledger.store.build != self._home.newest_build() or ledger.store.damaged:
            ledger = self._ledger_of_newest_build(ledger)
        if ledger and ledger.unsurveyed:
            with self._lock:
                self._ledger = None
            try:
                ledger.survey()
            except BaseException:
                ledger.close()
                raise
            with self._lock:
                self._ledger = ledger
        return ledger

    def _ledger_of_newest_build(self, old: Ledger | None) -> Ledger | None:
        """Ask for a build, and give None, if there is no sound one."""
        build = self._home.newest_build()
        try:
            store = Store(build) if build and not (old and old.store.build == build) else None
        except IndexBusy:
            raise
        except IndexFault:
            store = None
        if store is None:
            self.backlog.write_all(replace=build)
            return None
        self._drop_ledger()
        self.backlog.clear()
        ledger = Ledger(self.collection, store, Watcher(self.collection))
        ledger.changed |= old.changed if old else {}
        return ledger

    def _settle(self, ledger: Ledger) -> None:
        """Trust again the changed files that the index holds, and ask it for the others."""
        with self._lock:
            changed = dict(ledger.changed)
        rule = SourceRule(self.collection)
        for path, heard_at in changed.items():
            if time.monotonic() - heard_at < QUIET_SECONDS or self.backlog.holds(path, heard_at):
                continue
            finding = ledger.examine(rule, path)
            with self._lock:
                ledger.drain()
                if ledger.unsurveyed or self._stopping.is_set():
                    return
                if ledger.changed.get(path) == heard_at:
                    ledger.settle(path, finding)
            if finding.to_index is not None:
                self.backlog.add(path, heard_at, finding.to_index)
        self.backlog.write_due_files(changed)

    def _sweep(self, ledger: Ledger) -> None:
        """Catch the changes that raise no event, and in time any damage that went unnoticed."""
        by_stamps = Ledger(self.collection, ledger.store, None)
        by_stamps.survey()
        with self._lock:
            ledger.distrust(ledger.differences(by_stamps))
        if time.time() - ledger.store.made_at > _SECONDS_A_BUILD_IS_KEPT:
            self.backlog.write_all(replace=ledger.store.build)

    def _drained_ledger(self) -> Ledger | None:
        if self._ledger:
            self._ledger.drain()
        return self._ledger

    def _drop_ledger(self) -> None:
        with self._lock:
            ledger, self._ledger = self._ledger, None
        if ledger:
            ledger.close()
