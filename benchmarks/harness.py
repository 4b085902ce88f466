"""A real server on loopback with a throwaway data folder, and ways to time it."""

import http.client
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

_ROOT = Path(__file__).resolve().parent.parent


@dataclass
class Server:
    pid: int
    connection: http.client.HTTPConnection
    token: str

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.connection.port}"

    def get(self, path: str, /, **parameters: Any) -> Any:
        return json.loads(self.page(path, **parameters))

    def page(self, path: str, /, **parameters: Any) -> bytes:
        headers = {"Authorization": f"Bearer {self.token}"}
        self.connection.request("GET", f"{path}?{urlencode(parameters)}", headers=headers)
        response = self.connection.getresponse()
        body = response.read()
        if response.status != 200:
            raise SystemExit(f"{path} answered {response.status}: {body[:500]!r}")
        return body

    def post(self, path: str, body: bytes) -> int:
        """Send JSON, and give the status."""
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        self.connection.request("POST", path, body, headers)
        response = self.connection.getresponse()
        response.read()
        return response.status

    def another_client(self) -> "Server":
        return replace(self, connection=_PatientConnection("127.0.0.1", self.connection.port))

    def workers(self) -> list[str]:
        return Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()

    def processor_seconds(self) -> list[float]:
        """Give what each worker has used, without its child processes."""
        fields = [Path(f"/proc/{pid}/stat").read_text().split() for pid in self.workers()]
        return [(int(own[13]) + int(own[14])) / os.sysconf("SC_CLK_TCK") for own in fields]

    def peak_worker_megabytes(self, measure: str = "VmHWM") -> float:
        """Give the most that any worker has had resident, shared pages included."""
        statuses = "".join(Path(f"/proc/{pid}/status").read_text() for pid in self.workers())
        return max(map(int, re.findall(rf"{measure}:\s*(\d+)", statuses))) / 1024


@dataclass
class Installation:
    data: Path
    environment: dict[str, str]
    command: Path

    def run(self, *arguments: str | Path) -> str:
        done = subprocess.run(
            [self.command, *arguments], env=self.environment, capture_output=True, text=True
        )
        if done.returncode:
            raise SystemExit(done.stderr)
        return done.stdout

    def run_and_time(self, *arguments: str | Path) -> float:
        start = time.perf_counter()
        self.run(*arguments)
        return time.perf_counter() - start

    def measure(self, *arguments: str | Path, **settings: str) -> str:
        """Run a command, and describe the time and memory that it took."""
        start = time.perf_counter()
        process = subprocess.Popen(
            [self.command, *arguments], env=self.environment | settings, stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"hldsearch {arguments[0]} failed.")
        return f"{time.perf_counter() - start:.1f} s, peak memory {usage.ru_maxrss / 1024:.0f} MB"

    @contextmanager
    def serve(self, workers: int = 2, /, **settings: str) -> Iterator[Server]:
        token = self.run("token", "create", "benchmark", "--write").strip()
        command = [str(self.command), "serve", "--bind=127.0.0.1:0", f"--workers={workers}"]
        environment = self.environment | settings
        log = self.data / "server.log"
        with (
            log.open("w") as errors,
            subprocess.Popen(
                command, env=environment, stdout=subprocess.PIPE, stderr=errors
            ) as process,
        ):
            try:
                assert process.stdout
                port = re.search(rb":(\d+)/", process.stdout.readline())
                if not port:
                    raise SystemExit(f"The server did not start. {log.read_text()}")
                with closing(_PatientConnection("127.0.0.1", int(port[1]))) as connection:
                    yield Server(process.pid, connection, token)
            finally:
                process.terminate()


class _PatientConnection(http.client.HTTPConnection):
    """Kept alive, as an agent's would be, but opened anew when the server may have closed it."""

    _last_used = 0.0

    def request(self, *arguments: Any, **options: Any) -> None:
        if time.monotonic() - self._last_used > 1:
            self.close()
        self._last_used = time.monotonic()
        super().request(*arguments, **options)


def latest_release() -> tuple[str, Path]:
    """Install it from git history, and give its commit and its Python."""
    commit = (_ROOT / "tests/compatibility/releases.txt").read_text().split()[-1]
    python = subprocess.check_output([_ROOT / "scripts/install-release", commit], text=True)
    return commit[:7], Path(python.strip())


@contextmanager
def installation(
    database_url: str = "", python: Path = Path(sys.executable), cluster: str = ""
) -> Iterator[Installation]:
    with tempfile.TemporaryDirectory(prefix="hldsearch-benchmark-") as folder:
        cut_off = dict.fromkeys(("HLD_BRAVE_URL", "HLD_DUCKDUCKGO_URL", "MIND_API_URL"), "")
        settings = cut_off | {"HLD_DATA_DIR": folder, "DATABASE_URL": database_url}
        settings["HLD_OPENSEARCH_URL"] = cluster
        # pip has compiled a release, whereas a checkout would be compiled at every start.
        settings["PYTHONDONTWRITEBYTECODE"] = ""
        if python != Path(sys.executable):
            # A release must not import this checkout.
            settings["PYTHONPATH"] = ""
        yield Installation(Path(folder), {**os.environ, **settings}, python.with_name("hldsearch"))


def median_milliseconds(rounds: int, *actions: Callable[[], object]) -> list[float]:
    """Time the actions in turns, so that a busy moment slows them alike. One round warms up."""
    times: list[list[float]] = [[] for _ in actions]
    for _ in range(rounds + 1):
        for action, taken in zip(actions, times, strict=True):
            start = time.perf_counter()
            action()
            taken.append((time.perf_counter() - start) * 1000)
    return [statistics.median(taken[1:]) for taken in times]
