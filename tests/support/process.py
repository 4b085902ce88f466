import json
import os
import re
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import httpx
import psycopg

from tests.support import forks


@contextmanager
def new_database(options=""):
    """Give the URL of a new PostgreSQL database, or "" when the tests run on SQLite."""
    server = os.environ.get("TEST_DATABASE_URL")
    if not server:
        yield ""
        return
    name = f"test_{uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as database:
        database.execute(f"CREATE DATABASE {name} {options}")
        try:
            yield urlsplit(server)._replace(path=name).geturl()
        finally:
            database.execute(f"DROP DATABASE {name} WITH (FORCE)")


def wait_until(condition):
    """Wait for another process. The limit only keeps a failure from hanging the run."""
    deadline, pause = time.monotonic() + 60, 0.002
    while not (outcome := condition()):
        assert time.monotonic() < deadline
        # Asking can cost more than the work that is awaited.
        time.sleep(pause := min(pause * 1.4, 0.2))
    return outcome


@dataclass
class Server:
    process: forks.Fork | subprocess.Popen
    url: str
    banner: str
    http: httpx.Client

    @property
    def password(self):
        return Path(re.search(r"Password in: (.+)", self.banner)[1]).read_text().strip()

    def stop(self):
        self.http.close()
        self.process.terminate()
        self.process.communicate(timeout=60)


class Installation(ExitStack):
    """Runs `hldsearch` in child processes, as its users do.

    `template` is a migrated SQLite file, which its first command finds in place of no database.
    """

    def __init__(self, data, database_url="", template=None):
        super().__init__()
        self.data = data
        self.template = template
        self.environment = {**os.environ, "HLD_DATA_DIR": str(data), "DATABASE_URL": database_url}
        self.environment.pop("DJANGO_SETTINGS_MODULE", None)
        self.log = data.parent / f"{data.name}.log"

    def command(self, *arguments):
        return [*forks.HLDSEARCH, *map(str, arguments)]

    def run(self, *arguments, status=0, stdin=None, **environment):
        environment = self.environment | environment
        self._copy_the_template(arguments, environment)
        done = forks.run(self.command(*arguments), environment, stdin or "")
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def start(self, *arguments, **environment):
        environment = self.environment | environment
        self._copy_the_template(arguments, environment)
        with self.log.open("a") as log:
            process = forks.start(self.command(*arguments), environment, log)
        self.enter_context(process)
        self.callback(process.terminate)
        return process

    def serve(self, *arguments, **environment):
        process = self.start("serve", *arguments, "--bind=127.0.0.1:0", **environment)
        banner = process.stdout.read1().decode()
        found = re.search(r"running at (http://\S+)/", banner)
        assert found, self.log.read_text()
        # It speaks plain HTTP, and loading certificates is slow.
        http = self.enter_context(httpx.Client(base_url=found[1], timeout=60, verify=False))
        return Server(process, found[1], banner, http)

    def bearer(self, *options):
        token = self.run("token", "create", "agent", *options).stdout.strip()
        return {"Authorization": f"Bearer {token}"}

    def _copy_the_template(self, arguments, environment):
        template, self.template = self.template, None
        is_demo = "--demo" in arguments
        is_on_sqlite = is_demo or not environment["DATABASE_URL"]
        database = self.data / ("demo/db.sqlite3" if is_demo else "db.sqlite3")
        if template and is_on_sqlite and not database.exists():
            database.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            shutil.copy(template, database)
