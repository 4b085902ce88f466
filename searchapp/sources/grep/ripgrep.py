"""Running ripgrep: streamed, bounded by a deadline, and always reaped."""

import math
import os
import re
import select
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, Self

from searchapp.core import limits
from searchapp.core.errors import OutOfTime

OLDEST_VERSION = 13
INSTALL_ADVICE = (
    "Install it (`apt install ripgrep`, `dnf install ripgrep`, `brew install ripgrep`) "
    "or set HLD_RIPGREP to the path of `rg`."
)

# ripgrep's own ignore rules and binary detection depend on where a folder lives and on what was
# searched before, so they are off, and SourceRule decides.
_ALWAYS = ("--no-config", "--no-ignore", "--no-mmap", "--text", "--regex-size-limit=100M")
_SECONDS_AT_FULL_PRIORITY = 0.25
_LOW_PRIORITY = 15
_READ_BYTES = 64 * 1024
_STDERR_BYTES = 64 * 1024

_genuine_programs: set[str] = set()


class RipgrepError(RuntimeError):
    """ripgrep is missing, or failed."""


class DeadlineReached(RipgrepError, OutOfTime):
    def __init__(self) -> None:
        super().__init__("ripgrep was stopped at the time limit of a search.")


def executable() -> str:
    places = os.environ.get("HLD_RIPGREP"), os.environ.get("PATH")
    if not os.access(_find(*places), os.X_OK):
        _find.cache_clear()
    return _find(*places)


@cache
def _find(configured: str | None, search_path: str | None) -> str:
    if configured:
        found = shutil.which(os.path.expanduser(configured))
    else:
        # `make` puts a ripgrep that it fetched beside the virtual environment's Python.
        found = shutil.which("rg", path=Path(sys.executable).parent) or shutil.which(
            "rg", path=search_path
        )
    if not found:
        where = f"at {configured} (HLD_RIPGREP)" if configured else "on PATH"
        raise RipgrepError(f"ripgrep was not found {where}. {INSTALL_ADVICE}")
    return os.path.abspath(found)


def version(deadline: float | None = None) -> int:
    """Give ripgrep's major version, or raise if it is not one that works."""
    with Ripgrep(["--version"], deadline or time.monotonic() + limits.SEARCH_SECONDS) as run:
        found = re.match(rb"ripgrep (\d+)", b"".join(run.output()))
    if not found or int(found[1]) < OLDEST_VERSION:
        message = f"{executable()} is not ripgrep {OLDEST_VERSION} or later. {INSTALL_ADVICE}"
        raise RipgrepError(message)
    return int(found[1])


class Ripgrep:
    """One run. Leaving the `with` block kills the process if it is still going."""

    def __init__(
        self,
        arguments: Sequence[str | bytes],
        deadline: float,
        *,
        folder: Path | None = None,
        stdin: IO[bytes] | None = None,
    ) -> None:
        if time.monotonic() >= deadline:
            raise DeadlineReached
        self._deadline = deadline
        self._yields_at = time.monotonic() + _SECONDS_AT_FULL_PRIORITY
        self._stderr = b""
        self._program = executable()
        encoded = [part.encode() if isinstance(part, str) else part for part in arguments]
        try:
            self._process = subprocess.Popen(
                [self._program, *_ALWAYS, *encoded],
                cwd=folder,
                stdin=stdin or subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                # Not a new session, which Linux would give a share of the processor of its own.
                process_group=0,
            )
        except OSError as error:
            raise RipgrepError(f"ripgrep could not be started: {error.strerror}.") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._process:
            self.kill()

    def kill(self) -> None:
        if self._process.returncode is None:
            # The whole group, since HLD_RIPGREP may be a wrapper script.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    @property
    def complained(self) -> bool:
        """Tell, once the output has been read, whether ripgrep ended with an error."""
        return self._process.returncode == 2

    @property
    def complaint(self) -> str:
        return self._stderr.decode(errors="replace").removeprefix("rg: ").strip()

    def file_errors(self) -> set[int]:
        """Give the errno of each kind of trouble with files, and raise on any other complaint."""
        if not self.complained:
            return set()
        numbers = {int(number) for number in re.findall(rb"\(os error (\d+)\)", self._stderr)}
        if not numbers:
            raise RipgrepError(f"ripgrep failed: {self.complaint[:500]}")
        return numbers

    def chunks(self) -> Iterator[bytes]:
        yield from self.output()
        # Any program can exit with 0 or 1, which would pass for "no results".
        if not self.complained and self._program not in _genuine_programs:
            version(self._deadline)
            _genuine_programs.add(self._program)

    def output(self) -> Iterator[bytes]:
        stdout, stderr = self._process.stdout, self._process.stderr
        assert stdout
        assert stderr
        poll, open_ends = select.poll(), {stdout.fileno(), stderr.fileno()}
        for descriptor in open_ends:
            poll.register(descriptor, select.POLLIN)
        while open_ends:
            if (now := time.monotonic()) >= self._deadline:
                raise DeadlineReached
            if now >= self._yields_at:
                self._yield_priority()
            seconds = min(self._deadline - now, _SECONDS_AT_FULL_PRIORITY)
            for descriptor, _ in poll.poll(math.ceil(1000 * seconds)):
                if not (chunk := os.read(descriptor, _READ_BYTES)):
                    poll.unregister(descriptor)
                    open_ends.remove(descriptor)
                elif descriptor == stdout.fileno():
                    yield chunk
                else:
                    self._stderr = (self._stderr + chunk)[:_STDERR_BYTES]
        status = self._process.wait()
        if status not in (0, 1, 2):
            raise RipgrepError(
                f"ripgrep ended with status {status}. {self.complaint[:500]}".strip()
            )

    def _yield_priority(self) -> None:
        """A slow regex must not take the processor from quick searches."""
        self._yields_at = math.inf
        with suppress(OSError):
            os.setpriority(os.PRIO_PGRP, self._process.pid, _LOW_PRIORITY)

    def records(self, end: bytes = b"\n") -> Iterator[bytes]:
        """Split the output at `end`. A record is cut a little past the limit on a searched line."""
        unfinished: list[bytes] = []
        size = 0
        for chunk in self.chunks():
            *finished, rest = chunk.split(end)
            if finished:
                finished[0] = b"".join([*unfinished, finished[0]])
                unfinished, size = [], 0
                yield from finished
            if size <= limits.SEARCHED_LINE_BYTES + _READ_BYTES:
                unfinished.append(rest)
                size += len(rest)

    def file_records(self) -> Iterator[tuple[bytes, bytes]]:
        """Read `--null` output as pairs of a path and the rest of its line, without the LF."""
        start_of_path = b""
        for record in self.records():
            path, separator, rest = record.partition(b"\0")
            if separator:
                yield (start_of_path + path).removeprefix(b"./"), rest
                start_of_path = b""
            else:
                start_of_path += record + b"\n"
