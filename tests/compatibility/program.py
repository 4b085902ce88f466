"""One version of HLD Search, reached only as its users reach it."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.support.stand_in import StandIn

PROBE = Path(__file__).with_name("probe.py")


@dataclass
class Program:
    python: Path
    data: Path

    def _options(self, web=""):
        ours = ("HLD_", "BRAVE_", "MIND_", "DATABASE_URL", "DJANGO_", "PYTHONPATH")
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(ours) or name == "HLD_RIPGREP"
        }
        environment |= {
            "HLD_DATA_DIR": str(self.data),
            "HLD_BRAVE_URL": "",
            "HLD_DUCKDUCKGO_URL": web,
            "NO_PROXY": "127.0.0.1,localhost",
            # `make` may have put ripgrep there, where a release would not look.
            "PATH": f"{os.environ['PATH']}:{PROBE.parents[2] / '.venv/bin'}",
        }
        if self.python == Path(sys.executable):
            environment["PYTHONPATH"] = str(PROBE.parents[2])
        # Outside the checkout, which a release would otherwise import in place of itself.
        return {"env": environment, "cwd": self.data.parent, "text": True}

    def _run(self, *command, stdin=""):
        done = subprocess.run(
            command, input=stdin, capture_output=True, timeout=300, **self._options()
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def run(self, *arguments, stdin=""):
        return self._run(self.python.with_name("hldsearch"), *arguments, stdin=stdin)

    def probe(self, **steps):
        """Call functions of probe.py in order. They share a process, since starting one is slow."""
        steps = json.dumps(steps, default=str)
        return json.loads(self._run(self.python, "-P", PROBE, stdin=steps))

    @contextmanager
    def serving(self):
        command = [self.python.with_name("hldsearch"), "serve", "--bind=127.0.0.1:0", "--workers=1"]
        log = self.data.with_suffix(".log")
        with (
            log.open("a") as errors,
            # MCP lists `web_search` only while there is a provider.
            StandIn() as web,
            subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=errors, **self._options(web.url)
            ) as server,
        ):
            try:
                address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())
                assert address, log.read_text()
                with httpx.Client(base_url=address[0], timeout=60, trust_env=False) as http:
                    yield http
            finally:
                server.terminate()
