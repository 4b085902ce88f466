"""Keeping this host's clones: pulling when asked, when due, and when another host has."""

import hashlib
import hmac
import logging
import os
import shutil
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from django.conf import settings
from django.db import Error

from searchapp.collections.git import pulling
from searchapp.collections.git.checkouts import root_commit
from searchapp.collections.git.clones import Clone, CloneState
from searchapp.collections.git.remotes import Remote
from searchapp.models import SourceCollection
from searchapp.runtime.errors import InvalidInput
from searchapp.runtime.settings_file import settings_in
from searchapp.runtime.threads import start_thread

logger = logging.getLogger(__name__)

_CLONES = "clones"
_SECONDS_BETWEEN_RETRIES = 60
_SECONDS_OF_A_QUICK_FAILURE = 2
_AT_ONCE = 8

_slots = threading.Semaphore(_AT_ONCE)
# Pulls that have not begun yet. Whoever else asks meanwhile is served by the same one.
_waiting: dict[Path, Future[CloneState]] = {}


def clone_of(stored: SourceCollection) -> Clone:
    """Named after its remote too, so the files of an earlier URL are never served for a new one."""
    if not stored.url:
        raise InvalidInput("collection", f"{stored.name} is a folder, so there is nothing to pull.")
    remote = Remote(
        stored.url, stored.branch, stored.folder, stored.credential_variable, stored.ssh_key
    )
    folder = settings.HLD_DATA_DIR / _CLONES / f"{stored.name}-{remote.digest}"
    return Clone(folder, remote, stored.revision, settings.HLD_PULL_SECONDS)


def root_commit_of(clone: Clone) -> str:
    return root_commit(clone.git_folder, clone.state().revision)


def variables() -> Mapping[str, str]:
    """The file is read anew, so a credential can be added to it without a restart."""
    return settings_in(settings.HLD_DATA_DIR) | os.environ


def start_pull(stored: SourceCollection) -> Future[CloneState]:
    """Its result holds all that was pushed before this call, or else an `error`."""
    clone, outcome = clone_of(stored), Future[CloneState]()
    if (waiting := _waiting.setdefault(clone.folder, outcome)) is outcome:
        start_thread(_pull_when_free, stored, clone, outcome)
    return waiting


def _pull_when_free(stored: SourceCollection, clone: Clone, outcome: Future[CloneState]) -> None:
    try:
        with pulling.locked(clone, wait=True) as lock:
            del _waiting[clone.folder]
            _pull(stored, lock, outcome)
    except Exception as error:
        if _waiting.get(clone.folder) is outcome:
            del _waiting[clone.folder]
        if not isinstance(error, OSError):
            logger.exception("%s could not be pulled.", stored.name)
        cause = getattr(error, "strerror", None) or "the log has the cause"
        if not outcome.done():
            outcome.set_result(clone.state()._replace(error=f"It could not be pulled: {cause}."))


def _pull(stored: SourceCollection, lock: int, outcome: Future[CloneState]) -> CloneState:
    """The outcome is set before the tidying, which nobody has to wait for."""
    clone = clone_of(stored)
    row = SourceCollection.objects.filter(pk=stored.pk, url=stored.url, branch=stored.branch)
    with suppress(Error):
        clone = replace(clone, announced=row.values_list("revision", flat=True).first() or "")
    before, state = clone.state(), pulling.pull(clone, lock, variables())
    if not state.error and (state.revision != clone.announced or not stored.root_commit):
        with suppress(Error):
            row.update(revision=state.revision, root_commit=root_commit_of(clone))
    outcome.set_result(state)
    if state.revision != before.revision:
        pulling.tidy(clone)
    return state


def pull_now(stored: SourceCollection) -> CloneState:
    """For a command, which waits for all of it."""
    with pulling.locked(clone_of(stored), wait=True) as lock:
        return _pull(stored, lock, Future())


def pull_those_due() -> None:
    """Every worker calls this often. The clone's lock and state leave each pull to one of them."""
    for stored in SourceCollection.objects.exclude(url=""):
        if _is_due(clone_of(stored)) and _slots.acquire(blocking=False):
            start_thread(_pull_if_due, stored)


def _pull_if_due(stored: SourceCollection) -> None:
    clone = clone_of(stored)
    try:
        with suppress(OSError), pulling.locked(clone, wait=False) as lock:
            known = clone.state().error
            if _is_due(clone) and (error := _pull(stored, lock, Future()).error) not in ("", known):
                logger.warning("%s could not be pulled: %s", stored.name, error)
    except Exception:
        logger.exception("%s could not be pulled.", stored.name)
    finally:
        _slots.release()


def _is_due(clone: Clone) -> bool:
    state = clone.state()
    is_lacking = clone.is_lacking(state)
    if is_lacking and (not state.error or state.tried_for != clone.announced):
        return True
    pause = clone.seconds_between_pulls or (is_lacking and _SECONDS_BETWEEN_RETRIES)
    return bool(pause) and not 0 <= time.time() - state.tried_at < pause


def missing_clones(names: Sequence[str] = ()) -> list[SourceCollection]:
    """List those, of the named or of all, that a command should pull before it reads a Source."""
    missing = []
    for stored in SourceCollection.objects.exclude(url=""):
        state = (clone := clone_of(stored)).state()
        is_wanted = not names or stored.name in names
        # A remote that hangs must not hold up every command.
        may_try = state.seconds_taken < _SECONDS_OF_A_QUICK_FAILURE or _is_due(clone)
        if is_wanted and may_try and clone.is_lacking(state):
            missing.append(stored)
    return missing


def bytes_fetched() -> int:
    """Tell how much this host's running fetches have received. git renames a pack once whole."""
    with suppress(OSError):
        packs = settings.HLD_DATA_DIR.glob(f"{_CLONES}/*/git/objects/pack/tmp_pack_*")
        return sum(pack.stat().st_size for pack in packs)
    return 0


def remove_unused_clones() -> None:
    # Listed before the collections are read, so that one added meanwhile keeps its clone.
    folders = [path for path in settings.HLD_DATA_DIR.glob(f"{_CLONES}/*") if path.is_dir()]
    used = {clone_of(stored).folder for stored in SourceCollection.objects.exclude(url="")}
    for folder in set(folders) - used:
        with suppress(OSError), pulling.locked(Clone(folder, Remote("")), wait=False):
            shutil.rmtree(folder)


def is_a_signed_webhook(headers: Mapping[str, str], body: bytes) -> bool:
    """GitHub and Gitea sign the body with the secret. GitLab sends the secret itself."""
    secret = settings.HLD_WEBHOOK_SECRET.encode()
    signature = b"sha256=" + hmac.new(secret, body, hashlib.sha256).hexdigest().encode()
    proofs = {"X-Hub-Signature-256": signature, "X-Gitlab-Token": secret}
    return bool(secret) and any(
        hmac.compare_digest(headers.get(name, "").encode("latin-1", "replace"), proof)
        for name, proof in proofs.items()
    )
