"""What our commands share: set-up, exit statuses, and output that is safe on a terminal."""

import json
import os
import sys
import time
from argparse import RawDescriptionHelpFormatter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import (
    BaseCommand,
    CommandError,
    CommandParser,
    DjangoHelpFormatter,
)

from searchapp.collections import pulls
from searchapp.management.database import prepare_schema
from searchapp.management.relay import standard_streams
from searchapp.operations.shared_index import name_the_installation
from searchapp.query.answers import JSON
from searchapp.runtime.errors import InvalidInput, NotFound
from searchapp.text.decoding import decode_file

NOTHING_FOUND = 1
ERROR = 2

# Control characters but the tab, and those that reorder the text after them.
_ESCAPES = {code: f"\\x{code:02x}" for code in (*range(9), *range(10, 0x20), *range(0x7F, 0xA0))}
_ESCAPES |= {code: f"\\u{code:04x}" for code in (*range(0x202A, 0x202F), *range(0x2066, 0x206A))}
_EXIT_STATUS = "exit status: 0 found or done, 1 nothing found or a check failed, 2 error"
# Django's own options would bury ours in --help.
_DJANGO_OPTIONS = {
    *("--version", "--verbosity", "--settings", "--pythonpath"),
    *("--traceback", "--no-color", "--force-color"),
}


def fail(*lines: str) -> CommandError:
    return CommandError("\n  ".join(map(printable, lines)), returncode=ERROR)


def read_input(name: str) -> str:
    """Read a file, or standard input for `-`."""
    try:
        return decode_file(sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes())
    except OSError as error:
        raise fail(f"Cannot read {name}: {error.strerror}.") from None


def printable(text: str) -> str:
    """Show control characters instead of letting a terminal act on them."""
    return text.translate(_ESCAPES)


class _Help(RawDescriptionHelpFormatter, DjangoHelpFormatter):
    pass


class HLDCommand(BaseCommand):
    requires_system_checks = []
    suppressed_base_arguments = _DJANGO_OPTIONS
    examples: tuple[str, ...] = ()
    reads_sources = False
    # A server that runs the command for another process sets these.
    is_relayed = False
    environment: Mapping[str, str] = os.environ

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        examples = "".join(f"  {example}\n" for example in self.examples)
        return super().create_parser(
            prog_name,
            subcommand,
            allow_abbrev=False,
            epilog=(f"examples:\n{examples}\n" if examples else "") + _EXIT_STATUS,
            formatter_class=_Help,
            **kwargs,
        )

    def arranged(self, arguments: list[str]) -> list[str]:
        """A hook for reordering the arguments before they are parsed."""
        return arguments

    def run_from_argv(self, argv: list[str]) -> None:
        with standard_streams():
            super().run_from_argv([*argv[:2], *self.arranged(argv[2:])])
            sys.stdout.flush()

    def execute(self, *args: Any, **options: Any) -> Any:
        if not self.is_relayed and settings.HLD_HAS_DATA:
            prepare_schema()
            name_the_installation()
            if self.reads_sources:
                named = options.get("collection") or ()
                self.make_missing_clones([named] if isinstance(named, str) else named)
        self._progress_shown, self._is_showing_progress = time.monotonic(), False
        try:
            return super().execute(*args, **options)
        except InvalidInput as error:
            raise fail(f"{error.parameter}: {error}") from None
        except NotFound as error:
            raise fail(str(error)) from None

    def make_missing_clones(self, names: Sequence[str] = ()) -> None:
        """Pull on first use, so that a new host or a restored backup works at once."""
        for stored in pulls.missing_clones(names):
            print(f"Pulling {stored.name}.", file=sys.stderr)
            if error := pulls.pull_now(stored).error:
                print(printable(f"{stored.name} could not be pulled: {error}"), file=sys.stderr)

    def say(self, line: str) -> None:
        """Print a result. Users' text reaches a pipe as written."""
        self.stdout.write((printable(line) if self.stdout.isatty() else line) + "\n")

    def remark(self, line: str) -> None:
        """Print a message on standard error, after the results so far."""
        self.stdout.flush()
        self.stderr.write(printable(line), style_func=str)

    def progress(self, line: str) -> None:
        """Show how far a long job is: in place on a terminal, and now and then in a log."""
        on_terminal = self.stderr.isatty()
        if time.monotonic() - self._progress_shown >= (0.1 if on_terminal else 5):
            self._progress_shown, self._is_showing_progress = time.monotonic(), on_terminal
            self.stderr.write(line, style_func=str, ending="\x1b[K\r" if on_terminal else "\n")
            self.stderr.flush()

    @contextmanager
    def counting(self, job: str, unit: str) -> Iterator[Callable[[int, int], None]]:
        """Give a function that shows how many are done, on a line that is cleared afterwards."""
        try:
            yield lambda done, total: self.progress(f"{job}: {done:,} of {total:,} {unit}")
        finally:
            if self._is_showing_progress:
                self._is_showing_progress = False
                self.stderr.write("\x1b[K", style_func=str, ending="")
                self.stderr.flush()

    def say_json(self, payload: JSON) -> None:
        self.stdout.write(json.dumps(payload, indent=2, ensure_ascii=self.stdout.isatty()))
