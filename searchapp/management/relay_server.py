"""Running in a server's worker the commands that `relay.py` hands over.

If the answer might differ from a local run, as errors and help do, no reply is sent, and the
client runs the command itself.
"""

import errno
import io
import json
import logging
import os
import secrets
import shutil
import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any, NoReturn

from django.conf import settings
from django.core.management import CommandError, load_command_class
from django.db import close_old_connections
from filelock import FileLock

from searchapp.management import relay
from searchapp.management.api_command import ApiCommand, Declined
from searchapp.runtime.settings_file import settings_in
from searchapp.runtime.storage import DatabaseGone
from searchapp.runtime.threads import start_thread

logger = logging.getLogger(__name__)

_THREADS = 2
# These change no answer that is relayed, since searches of the web never are.
_IRRELEVANT_SETTINGS = {
    *("HLD_DATA_DIR", "HLD_SECRET_KEY", "HLD_ALLOWED_HOSTS", "HLD_TRUSTED_PROXIES"),
    *("HLD_PUBLIC_READ", "HLD_DEMO", "HLD_CONCURRENT_SEARCHES", "HLD_TOKEN", "MIND_API_TOKEN"),
    *("HLD_BRAVE_URL", "HLD_DUCKDUCKGO_URL", "HLD_WEB_SEARCHES_PER_MINUTE"),
    *("HLD_WEBHOOK_SECRET", "HLD_DATABASE_CONNECTIONS"),
}


class CommandSocket:
    """Each server opens its own before it forks, so several can share a data folder."""

    def __init__(self) -> None:
        self._path = settings.HLD_DATA_DIR / relay.SOCKETS / secrets.token_hex(8)
        self._program = relay.program()
        self._socket: socket.socket | None = None
        try:
            self._socket = self._listen() if relay.IS_POSSIBLE else None
        except OSError as error:
            logger.warning("Commands cannot ask this server, so they will be slower: %s", error)

    def serve(self) -> None:
        """Call this in every worker."""
        for _ in range(_THREADS if self._socket else 0):
            start_thread(self._accept, self._socket)

    def remove(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    def _listen(self) -> socket.socket:
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        self._path.parent.chmod(0o700)
        # Between `bind` and `listen`, a socket looks like one that a killed server left.
        lock = FileLock(self._path.parent.with_suffix(".lock"), mode=0o600)
        with lock, relay.short_path(self._path.parent) as folder:
            for name in os.listdir(folder):
                with suppress(OSError):
                    if _probe(f"{folder}/{name}") == errno.ECONNREFUSED:
                        os.unlink(f"{folder}/{name}")
            listener = socket.socket(socket.AF_UNIX)
            listener.bind(f"{folder}/{self._path.name}")
            self._path.chmod(0o600)
            listener.listen()
        return listener

    def _accept(self, listener: socket.socket) -> None:
        while True:
            try:
                with listener.accept()[0] as peer, suppress(Declined, CommandError, OSError):
                    self._answer(peer)
            except Exception:
                logger.exception("A command could not be run here.")
                # The cause, such as a lack of file descriptors, may last.
                time.sleep(0.1)

    def _answer(self, peer: socket.socket) -> None:
        if not relay.is_same_user(peer):
            return
        peer.settimeout(relay.SECONDS_TO_GET_READY)
        peer.sendall(relay.READY)
        request = json.loads(relay.receive(peer) or "{}")
        if request.get("program") == self._program and _has_same_settings(request["environment"]):
            close_old_connections()
            relay.send(peer, _run(request))


def is_served(data_folder: Path) -> bool:
    with suppress(OSError), relay.short_path(data_folder / relay.SOCKETS) as folder:
        return any(_probe(f"{folder}/{name}") == 0 for name in os.listdir(folder))
    return False


def _probe(path: str) -> int:
    """Give the errno of connecting to a socket, or 0."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return probe.connect_ex(path)


def _has_same_settings(environment: dict[str, str]) -> bool:
    theirs = settings_in(settings.HLD_DATA_DIR) | environment
    module = "DJANGO_SETTINGS_MODULE"
    theirs[module] = environment.get(module, "hldsearch.settings")
    return not theirs.get("HLD_SERVER_URL") and _relevant(theirs) == _relevant(os.environ)


def _relevant(environment: Mapping[str, str]) -> dict[str, str]:
    ripgrep = shutil.which("rg", path=environment.get("PATH", os.defpath))
    return {"rg": os.path.realpath(ripgrep) if ripgrep else ""} | {
        name: text
        for name, text in environment.items()
        if text and name.startswith(relay.SETTINGS) and name not in _IRRELEVANT_SETTINGS
    }


class _Stream(io.StringIO):
    """Both streams write to one list, which keeps their order."""

    def __init__(self, name: str, is_terminal: bool, written: list[tuple[str, str]]) -> None:
        super().__init__()
        self._name, self._is_terminal, self._written = name, is_terminal, written

    def isatty(self) -> bool:
        return self._is_terminal

    def write(self, text: str) -> int:
        self._written.append((self._name, text))
        return len(text)


def _run(request: dict[str, Any]) -> tuple[object, list[tuple[str, str]]]:
    name = request["arguments"][0]
    command = load_command_class("searchapp", name) if name in relay.COMMANDS else None
    if not isinstance(command, ApiCommand):
        raise Declined
    command.is_relayed, command.environment = True, request["environment"]
    parser = command.create_parser("hldsearch", name)
    # Help would go to the server's own output.
    parser._print_message = _decline  # type: ignore[method-assign]
    options = vars(parser.parse_args(command.arranged(request["arguments"][1:])))
    if options["settings"] or options["pythonpath"]:
        raise Declined
    written: list[tuple[str, str]] = []
    streams = {s: _Stream(s, request["terminals"][s], written) for s in ("stdout", "stderr")}
    status: object = 0
    try:
        command.execute(**options, **streams)
    except DatabaseGone:
        raise Declined from None
    except SystemExit as ended:
        status = ended.code
    runs = groupby(written, key=lambda piece: piece[0])
    return status, [(stream, "".join(text for _, text in run)) for stream, run in runs]


def _decline(*_: object, **__: object) -> NoReturn:
    raise Declined
