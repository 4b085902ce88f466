"""Commands that run beside the server, in processes of their own so that they never slow it."""

import os
import subprocess
import sys
import threading
import time

from django.conf import settings
from filelock import FileLock

from searchapp.core.children import end_with_the_parent

_BESIDE_SERVER = "HLD_BESIDE_SERVER"
_SECONDS_BEFORE_RESTART = 10


def keep_running(commands: list[list[str]]) -> None:
    """Call this in every worker. One runs each command, and another takes over if it dies."""
    for command in commands:
        threading.Thread(target=_supervise, args=[command], daemon=True).start()


def _supervise(command: list[str]) -> None:
    with FileLock(settings.HLD_DATA_DIR / f"beside-server-{command[0]}.lock", poll_interval=1):
        while True:
            with subprocess.Popen(
                [sys.executable, "-P", "-m", "django", *command],
                env={**os.environ, _BESIDE_SERVER: "yes"},
                stdin=subprocess.PIPE,
                stdout=sys.stderr,
            ) as process:
                process.wait()
            time.sleep(_SECONDS_BEFORE_RESTART)


def end_with_the_server() -> None:
    """In such a command, exit when its standard input closes, as it does even on `kill -9`."""
    if os.environ.pop(_BESIDE_SERVER, None):
        end_with_the_parent()
