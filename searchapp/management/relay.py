"""Forwarding a command to a server on the same data folder, which spares loading Django.

This is the client, where every import costs time. `relay_server.py` is the other end.
"""

import io
import json
import os
import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from searchapp.runtime import limits
from searchapp.runtime.defaults import data_folder

COMMANDS = ("search", "files", "read", "verify", "runbook")
SOCKETS = "sockets"
# Only Linux is asked who is at the other end of a socket.
IS_POSSIBLE = sys.platform == "linux"
READY = b"."
SETTINGS = ("HLD_", "MIND_", "DATABASE_URL", "PG", "DJANGO_SETTINGS_MODULE")
SECONDS_TO_GET_READY = 0.5
_SECONDS_TO_ANSWER = limits.QUEUE_SECONDS + limits.SEARCH_SECONDS + 1


def relay(arguments: list[str]) -> None:
    """Print a server's answer and exit. Return, with nothing printed, if no server gives one."""
    if not IS_POSSIBLE or not arguments or arguments[0] not in COMMANDS:
        return
    with standard_streams():
        if not (reply := _first_reply(arguments)):
            return
        status, output = reply
        for name, text in output:
            stream = sys.stdout if name == "stdout" else sys.stderr
            stream.write(text)
            stream.flush()
        sys.exit(status)
    sys.exit()


@contextmanager
def standard_streams() -> Iterator[None]:
    """Print as every command does, whatever the reader and its encoding."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The terminal's encoding may not cover the text of every file.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _first_reply(arguments: list[str]) -> tuple[int, list[list[str]]] | None:
    with suppress(OSError), short_path(data_folder() / SOCKETS) as folder:
        for name in os.listdir(folder):
            with suppress(OSError, ValueError), socket.socket(socket.AF_UNIX) as server:
                server.settimeout(SECONDS_TO_GET_READY)
                server.connect(f"{folder}/{name}")
                if is_same_user(server) and server.recv(1) == READY:
                    server.settimeout(_SECONDS_TO_ANSWER)
                    send(server, _request(arguments))
                    status, output = json.loads(receive(server))
                    return status, output
    return None


def _request(arguments: list[str]) -> dict[str, object]:
    prefixes = (*SETTINGS, "PATH", "NO_COLOR", "TERM")
    return {
        "program": program(),
        "arguments": arguments,
        "environment": {k: v for k, v in os.environ.items() if k.startswith(prefixes)},
        "terminals": {"stdout": os.isatty(1), "stderr": os.isatty(2)},
    }


def program() -> str:
    """Fingerprint the installed code, since a checkout changes under one version number."""
    tree = os.walk(os.path.dirname(os.path.dirname(__file__)))
    files = (f"{at}/{name}" for at, _, names in tree for name in names if name.endswith(".py"))
    return f"{os.path.realpath(sys.prefix)} {sum(os.lstat(file).st_ctime_ns for file in files)}"


@contextmanager
def short_path(folder: os.PathLike[str]) -> Iterator[str]:
    """The path of a socket may have only 108 bytes, which a data folder can exceed."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{descriptor}"
    finally:
        os.close(descriptor)


def is_same_user(peer: socket.socket) -> bool:
    credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    return bool(struct.unpack("iII", credentials)[1] == os.geteuid())


def send(peer: socket.socket, message: object) -> None:
    peer.sendall(json.dumps(message).encode())
    peer.shutdown(socket.SHUT_WR)


def receive(peer: socket.socket) -> bytes:
    return b"".join(iter(lambda: peer.recv(1 << 16), b""))
