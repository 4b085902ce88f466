"""Running ripgrep: streamed, bounded by a deadline, and always reaped."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import IO

from searchapp.runtime import limits
from searchapp.runtime.errors import OutOfTime
from searchapp.runtime.processes import Process

OLDEST_VERSION = 13
# Its exit status after an error.
COMPLAINED = 2
INSTALL_ADVICE = (
    "Install it (`apt install ripgrep`, `dnf install ripgrep`, `brew install ripgrep`) "
    "or set HLD_RIPGREP to the path of `rg`."
)

# ripgrep's own ignore rules and binary detection depend on where a folder lives and on what was
# searched before, so they are off, and SourceRule decides.
_ALWAYS = ("--no-config", "--no-ignore", "--no-mmap", "--text")
# A slow regex must not take the processor from quick searches.
_SECONDS_AT_FULL_PRIORITY = 0.25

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


class Ripgrep(Process):
    """One run. Its whole group is killed, since HLD_RIPGREP may be a wrapper script."""

    timeout_error = DeadlineReached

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
        self._program = executable()
        encoded = [part.encode() if isinstance(part, str) else part for part in arguments]
        try:
            super().__init__(
                [self._program, *_ALWAYS, *encoded],
                deadline,
                nice_after=_SECONDS_AT_FULL_PRIORITY,
                cwd=folder,
                stdin=stdin or subprocess.DEVNULL,
            )
        except OSError as error:
            raise RipgrepError(f"ripgrep could not be started: {error.strerror}.") from error

    @property
    def complaint(self) -> str:
        return self.stderr.decode(errors="replace").removeprefix("rg: ").strip()

    def file_errors(self) -> set[int]:
        """Give the errno of each kind of trouble with files, and raise on any other complaint."""
        if self.status != COMPLAINED:
            return set()
        numbers = {int(number) for number in re.findall(rb"\(os error (\d+)\)", self.stderr)}
        if not numbers:
            raise RipgrepError(f"ripgrep failed: {self.complaint[:500]}")
        return numbers

    def chunks(self) -> Iterator[bytes]:
        yield from self.output()
        # Any program can exit with 0 or 1, which would pass for "no results".
        if self.status != COMPLAINED and self._program not in _genuine_programs:
            version(self._deadline)
            _genuine_programs.add(self._program)

    def output(self) -> Iterator[bytes]:
        yield from super().chunks()
        if self.status not in (0, 1, COMPLAINED):
            raise RipgrepError(
                f"ripgrep ended with status {self.status}. {self.complaint[:500]}".strip()
            )

    def file_records(self) -> Iterator[tuple[bytes, bytes]]:
        """Read `--null` output as pairs of a path and the rest of its line, without the LF."""
        start_of_path = b""
        for record in self.records(b"\n", limits.SEARCHED_LINE_BYTES):
            path, separator, rest = record.partition(b"\0")
            if separator:
                yield (start_of_path + path).removeprefix(b"./"), rest
                start_of_path = b""
            else:
                start_of_path += record + b"\n"
