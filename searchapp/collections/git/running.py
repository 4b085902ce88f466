"""Running git with a deadline, and so that no repository can make it run anything else."""

import math
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from searchapp.runtime.processes import Argument, Process

_LEAST_VERSION = (2, 30)
# A checkout's own config may name programs for these.
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=",
    "log.showSignature=false",
    "credential.helper=",
    "core.askPass=",
    "gc.autoDetach=false",
)
_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
}
# No config of the host, and no fetch of the objects that a partial clone lacks.
_OFFLINE = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1"}
_COMPLAINT_BYTES = 2_000
_PROGRESS = re.compile(r"\d+% \(\d+/\d+\)|objects: \d+|^(remote: Total|hint:|From |Warning: Perm)")


class GitError(Exception):
    """The message says what went wrong, in git's words where it had any."""


def executable() -> str:
    # `make` puts a git that it fetched beside the virtual environment's Python.
    if found := shutil.which("git", path=Path(sys.executable).parent) or shutil.which("git"):
        return found
    raise GitError("git is not installed. Install it, as with `apt install git`.")


def check_version() -> None:
    said = git(None, "version", deadline=time.monotonic() + 10).decode(errors="replace").strip()
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < _LEAST_VERSION:
        raise GitError(f"{said} is too old. Install git {'.'.join(map(str, _LEAST_VERSION))}.")


class Git(Process):
    """One run. Only one that is given an `online` environment can reach another repository.

    It is killed at its deadline, or after `silence` seconds without a word of progress.
    """

    def __init__(
        self,
        git_folder: Path | None,
        *arguments: Argument,
        deadline: float,
        silence: float = math.inf,
        online: Mapping[str, str] | None = None,
        holding: Sequence[int] = (),
    ) -> None:
        settings = [part for setting in _SETTINGS for part in ("-c", setting)]
        # A named folder is never searched for, so none among a repository's files is taken for one.
        place = [f"--git-dir={git_folder}"] if git_folder else []
        offline = _OFFLINE | {"PATH": os.environ.get("PATH", os.defpath)}
        try:
            super().__init__(
                [executable(), "--no-pager", *place, *settings, *arguments],
                deadline,
                silence=silence,
                env={**(online or offline), **_ENVIRONMENT},
                cwd="/",
                pass_fds=holding,
                # So that ssh has no terminal to ask on.
                start_new_session=True,
                process_group=None,
            )
        except OSError as error:
            raise GitError(f"git could not be started: {error.strerror}.") from error

    def chunks(self) -> Iterator[bytes]:
        """Raise OutOfTime or GitError unless it ends well."""
        yield from super().chunks()
        if self.status:
            lines = self.stderr[-_COMPLAINT_BYTES:].decode(errors="replace").splitlines()
            said = (re.sub(r"^(fatal|error): ", "", line).strip() for line in lines)
            told = dict.fromkeys(line for line in said if line and not _PROGRESS.search(line))
            cause = re.sub(r"(?<=[\w'])\n(?=[A-Z])", ". ", "\n".join(told)).replace("\n", " ")
            raise GitError(cause.strip() or f"git ended with status {self.status}.")


def git(git_folder: Path | None, *arguments: Argument, deadline: float, **options: Any) -> bytes:
    with Git(git_folder, *arguments, deadline=deadline, **options) as run:
        return b"".join(run.chunks())
