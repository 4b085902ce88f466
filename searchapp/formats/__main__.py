"""`python -m searchapp.formats pdf|word SECONDS MEMORY UNPACKED < FILE` prints a file's text."""

import os
import resource
import signal
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import BinaryIO

from searchapp.formats.registry import NotExtracted, Outcome


def main(kind: str, seconds: int, memory: int, unpacked: int) -> Outcome:
    # The kernel ends the process, even inside a library and after its parent has gone.
    signal.alarm(seconds)
    os.nice(5)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    lines_of: Callable[[BinaryIO], Iterable[str]]
    if kind == "pdf":
        from searchapp.formats.pdf import lines_of
    else:
        from searchapp.formats import word

        lines_of = partial(word.lines_of, unpacked=unpacked)
    # macOS refuses this limit.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    try:
        lines = list(lines_of(sys.stdin.buffer))
        text = "".join(f"{line}\n" for line in lines).encode(errors="replace")
    except NotExtracted as failure:
        return failure.outcome
    except MemoryError:
        return Outcome.TOO_LARGE
    except Exception:
        return Outcome.DAMAGED
    if len(text) > unpacked:
        return Outcome.TOO_LARGE
    if not any(lines):
        return Outcome.NO_TEXT
    sys.stdout.buffer.write(text)
    sys.stdout.buffer.flush()
    return Outcome.DONE


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4])))
