"""Runs `python -m hldsearch` in forks of a process that has already imported the libraries.

Those imports are most of what a short command costs. The parent loads no settings, and no part of
the project that needs them, so each fork still starts as the real command does, with its own
environment and pipes. The one difference is that a fork hashes passwords cheaply.
"""

import atexit
import gc
import json
import os
import runpy
import select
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
    requests yaml cryptography.x509 django.contrib.postgres.fields gunicorn.app.base
    gunicorn.workers.gthread jwt pydantic_core cryptography.fernet django.middleware.http
    django.contrib.auth.checks django.contrib.auth.password_validation
    ijson mdit_py_plugins.admon mdit_py_plugins.footnote nh3 pygments.formatters.html
    selectolax.lexbor uritemplate whitenoise
    searchapp.sources.ranked.search searchapp.sources.search searchapp.sources.listing
    searchapp.sources.read searchapp.text.credentials searchapp.web.query
    searchapp.markup.rendering
"""
# An interpreter reads these only as it starts.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ")
_SECONDS = 120


def run(command, environment, stdin):
    """Do as `subprocess.run` does, which takes over wherever a fork would not be the same."""
    if not _can_fork(command, environment):
        return subprocess.run(
            command, env=environment, input=stdin, capture_output=True, text=True, timeout=_SECONDS
        )
    (their_in, our_in), (our_out, their_out), (our_err, their_err) = os.pipe(), os.pipe(), os.pipe()
    with (
        Fork(command, environment, [their_in, their_out, their_err]) as fork,
        ThreadPoolExecutor(3) as pool,
    ):
        pool.submit(_write, our_in, stdin)
        output = pool.map(_read, [our_out, our_err])
        try:
            return subprocess.CompletedProcess(command, fork.wait(_SECONDS), *output)
        finally:
            fork.kill()


def start(command, environment, log):
    """Do as `subprocess.Popen` does, with standard output in a pipe and errors in a file."""
    if not _can_fork(command, environment):
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=log)
    ours, theirs = os.pipe()
    streams = [os.open(os.devnull, os.O_RDONLY), theirs, os.dup(log.fileno())]
    return Fork(command, environment, streams, stdout=open(ours, "rb"))


class Fork:
    """As much of `subprocess.Popen` as the tests use. It takes over the descriptors `streams`."""

    def __init__(self, command, environment, streams, stdout=None):
        self.args, self.stdout, self.returncode = command, stdout, None
        (their_request, our_request), (our_reports, their_reports) = os.pipe(), os.pipe()
        theirs = [*streams, their_request, their_reports]
        socket.send_fds(_parent()[0], [b"."], theirs)
        for descriptor in theirs:
            os.close(descriptor)
        _write(our_request, json.dumps([command[len(HLDSEARCH) :], environment, os.getcwd()]))
        # Unbuffered, so that reading the id leaves the exit status for `select` to see.
        self._reports = open(our_reports, "rb", buffering=0)  # noqa: SIM115
        self.pid = int(self._reports.readline())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.stdout:
            self.stdout.close()
        with self._reports:
            self.wait()

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._reports], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(self.args, timeout)
            self.returncode = int(self._reports.readline())
        return self.returncode

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def communicate(self, timeout=None):
        """Only for a command that prints less than a pipe holds."""
        self.wait(timeout)
        return self.stdout.read(), None

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _can_fork(command, environment):
    return command[: len(HLDSEARCH)] == HLDSEARCH and _read_at_start(environment) == _parent()[1]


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
    import_module("django.contrib.auth.hashers").PBKDF2PasswordHasher.iterations = 1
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


def _run_command(stdin, stdout, stderr, request, reports):
    # This process stays behind to report how the command ended, even if by a signal.
    if command := os.fork():
        for descriptor in (stdin, stdout, stderr, request):
            os.close(descriptor)
        os.write(reports, b"%d\n" % command)
        os.write(reports, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(command, 0)[1]))
        os._exit(0)
    os.close(reports)
    for standard, descriptor in enumerate([stdin, stdout, stderr]):
        os.dup2(descriptor, standard)
        os.close(descriptor)
    sys.stdout.reconfigure(line_buffering=os.isatty(1))
    sys.argv[1:], environment, folder = json.loads(_read(request))
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    runpy.run_module("hldsearch", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    with socket.socket(fileno=int(sys.argv[1])) as _tests:
        _descriptors = _fork_on_request(_tests)
    _run_command(*_descriptors)
