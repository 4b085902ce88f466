"""Runs `python -m hldsearch` in forks of a process that has already imported the libraries.

Those imports are most of what a short command costs. The parent loads none of the project and no
settings, so each fork still starts as the real command does, with its own environment and pipes.
"""

import atexit
import gc
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

# Root reads every file whatever its mode, unless it gives up these two capabilities.
_WITHOUT_PRIVILEGE = (
    ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]
    if os.geteuid() == 0
    else []
)
PYTHON = [*_WITHOUT_PRIVILEGE, sys.executable]
HLDSEARCH = [*PYTHON, "-m", "hldsearch"]

# None of these may read a setting, or start a thread, when it is imported.
_LIBRARIES = """
    django.contrib.admin django.core.management.commands.migrate django.db.backends.sqlite3.base
    django.test environ django_filters django_stubs_ext httpx markdown_it numpy psycopg rapidfuzz
    requests yaml
"""
# An interpreter reads these only as it starts.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ")
_SECONDS = 120


def run(command, environment, stdin):
    """Do as `subprocess.run` does, which takes over wherever a fork would not be the same."""
    parent, started_with = _parent()
    if command[: len(HLDSEARCH)] != HLDSEARCH or _read_at_start(environment) != started_with:
        return subprocess.run(
            command, env=environment, input=stdin, capture_output=True, text=True, timeout=_SECONDS
        )
    request = json.dumps([command[len(HLDSEARCH) :], environment, os.getcwd()])
    (their_in, our_in), (our_out, their_out), (our_err, their_err) = os.pipe(), os.pipe(), os.pipe()
    (their_request, our_request), (our_status, their_status) = os.pipe(), os.pipe()
    theirs = [their_in, their_out, their_err, their_request, their_status]
    socket.send_fds(parent, [b"."], theirs)
    for descriptor in theirs:
        os.close(descriptor)
    _write(our_request, request)
    with ThreadPoolExecutor(4) as pool:
        pool.submit(_write, our_in, stdin)
        stdout, stderr, status = pool.map(_read, [our_out, our_err, our_status])
    if int(status) == -signal.SIGALRM:
        raise subprocess.TimeoutExpired(command, _SECONDS, stdout, stderr)
    return subprocess.CompletedProcess(command, int(status), stdout, stderr)


def _read_at_start(environment):
    return {name: value for name, value in environment.items() if name.startswith(_READ_AT_START)}


def _read(descriptor):
    with open(descriptor) as pipe:
        return pipe.read()


def _write(descriptor, text):
    with suppress(BrokenPipeError), open(descriptor, "w") as pipe:
        pipe.write(text)


@cache
def _parent():
    environment = dict(os.environ)
    environment.pop("DJANGO_SETTINGS_MODULE", None)
    ours, theirs = socket.socketpair()
    with theirs:
        # Pipes, because Python's standard streams remember what kind of file they began on.
        process = subprocess.Popen(
            [*PYTHON, "-m", __name__, str(theirs.fileno())],
            cwd=Path(__file__).parents[2],
            env=environment,
            pass_fds=[theirs.fileno()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    atexit.register(process.communicate)
    atexit.register(ours.close)
    assert ours.recv(1), process.stderr.read().decode()
    return ours, _read_at_start(environment)


def _fork_on_request(tests):
    """Return, only in a fork, the descriptors that came with its request."""
    for name in _LIBRARIES.split():
        with suppress(ModuleNotFoundError):
            import_module(name)
    assert len(os.listdir("/proc/self/task")) == 1, "A process with threads cannot safely fork."
    # Or each fork's collector would touch, and so copy, every page.
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    tests.send(b".")
    while descriptors := socket.recv_fds(tests, 1, 5)[1]:
        if not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return descriptors
        for descriptor in descriptors:
            os.close(descriptor)
    sys.exit()


def _run_command(stdin, stdout, stderr, request, status):
    # This process stays behind to report how the command ended, even if by a signal.
    if command := os.fork():
        _write(status, str(os.waitstatus_to_exitcode(os.waitpid(command, 0)[1])))
        os._exit(0)
    os.close(status)
    for standard, descriptor in enumerate([stdin, stdout, stderr]):
        os.dup2(descriptor, standard)
        os.close(descriptor)
    sys.argv[1:], environment, folder = json.loads(_read(request))
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    signal.alarm(_SECONDS)
    runpy.run_module("hldsearch", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    with socket.socket(fileno=int(sys.argv[1])) as _tests:
        _descriptors = _fork_on_request(_tests)
    _run_command(*_descriptors)
