"""Running git with a deadline, and so that no repository can make it run anything else."""

import math
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Self, cast

from searchapp.core.errors import OutOfTime

Argument = str | bytes | Path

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
_SECONDS_BETWEEN_LOOKS = 0.5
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


class Git(ExitStack):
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
        super().__init__()
        settings = [part for setting in _SETTINGS for part in ("-c", setting)]
        # A named folder is never searched for, so none among a repository's files is taken for one.
        place = [f"--git-dir={git_folder}"] if git_folder else []
        self._command = [executable(), "--no-pager", *place, *settings, *arguments]
        offline = _OFFLINE | {"PATH": os.environ.get("PATH", os.defpath)}
        self._environment = {**(online or offline), **_ENVIRONMENT}
        self._deadline, self._silence, self._holding = deadline, silence, holding
        self._is_over, self._was_killed = threading.Event(), False

    def __enter__(self) -> Self:
        try:
            self._complaints = self.enter_context(tempfile.TemporaryFile())
            self._process = subprocess.Popen(
                self._command,
                env=self._environment,
                cwd="/",
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._complaints,
                pass_fds=self._holding,
                # So that its helpers are killed with it, and ssh has no terminal to ask on.
                start_new_session=True,
            )
        except OSError as error:
            self.close()
            raise GitError(f"git could not be started: {error.strerror}.") from error
        self.output = self.enter_context(cast(IO[bytes], self._process.stdout))
        self._input = self.enter_context(cast(IO[bytes], self._process.stdin))
        self.callback(self._end)
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def send(self, line: str) -> None:
        with suppress(BrokenPipeError):
            os.write(self._input.fileno(), f"{line}\n".encode())

    def fields(self) -> Iterator[bytes]:
        """Give its output, as cut by `-z`, while it runs."""
        rest = b""
        while chunk := os.read(self.output.fileno(), 1 << 16):
            *whole, rest = (rest + chunk).split(b"\0")
            yield from whole
        self.finish()

    def finish(self) -> None:
        """Raise OutOfTime or GitError unless it ends well."""
        if not self._process.wait():
            return
        if self._was_killed:
            raise OutOfTime
        self._complaints.seek(max(self._complaints.seek(0, os.SEEK_END) - _COMPLAINT_BYTES, 0))
        lines = self._complaints.read().decode(errors="replace").splitlines()
        said = (re.sub(r"^(fatal|error): ", "", line).strip() for line in lines)
        told = dict.fromkeys(line for line in said if line and not _PROGRESS.search(line))
        cause = re.sub(r"(?<=[\w'])\n(?=[A-Z])", ". ", "\n".join(told)).replace("\n", " ")
        raise GitError(cause.strip() or f"git ended with status {self._process.returncode}.")

    def _watch(self) -> None:
        said, said_at = 0, time.monotonic()
        while (left := min(self._deadline, said_at + self._silence) - time.monotonic()) > 0:
            if self._is_over.wait(min(left, _SECONDS_BETWEEN_LOOKS)):
                return
            with suppress(ValueError, OSError):
                if (size := os.fstat(self._complaints.fileno()).st_size) != said:
                    said, said_at = size, time.monotonic()
        self._was_killed = True
        self._kill()

    def _kill(self) -> None:
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def _end(self) -> None:
        self._is_over.set()
        self._kill()
        self._process.wait()


def git(
    git_folder: Path | None,
    *arguments: Argument,
    deadline: float,
    silence: float = math.inf,
    online: Mapping[str, str] | None = None,
    holding: Sequence[int] = (),
) -> bytes:
    with Git(
        git_folder, *arguments, deadline=deadline, silence=silence, online=online, holding=holding
    ) as run:
        output = run.output.read()
        run.finish()
    return output
