import json
import os
import shutil
import signal
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import httpx
import pytest

from tests.support.process import wait_until

pytestmark = pytest.mark.both_databases

NOTES = """[
 {"id": "7d9f5a10-0000-4000-8000-000000000001", "subject": "Café", "tags": null},
 {"id": 7, "subject": "Seven", "body": "", "date_created": "2020-01-02T03:04:05.678Z", "team": "db"}
]"""


def subjects(server, headers):
    notes = server.http.get("/items/fleet_notes?limit=-1", headers=headers).json()["data"]
    return {note["subject"] for note in notes}


def write_until(stop, server, headers, name, acknowledged):
    with suppress(httpx.TransportError), httpx.Client(base_url=server.url, timeout=60) as http:
        while not stop.is_set():
            subject = f"{name} {len(acknowledged)}"
            response = http.post("/api/notes/", json={"subject": subject}, headers=headers)
            assert response.status_code == 201, response.text
            acknowledged.append(subject)


def test_concurrent_writes_all_succeed_and_survive_kill_9(hldsearch, tmp_path):
    headers, server = hldsearch.bearer("--write"), hldsearch.serve("--workers=2")
    stop, acknowledged = threading.Event(), []
    with ThreadPoolExecutor(8) as pool:
        writers = [
            pool.submit(write_until, stop, server, headers, n, acknowledged) for n in range(8)
        ]
        (tmp_path / "notes.json").write_text(NOTES)
        hldsearch.run("notes", "import", tmp_path / "notes.json")
        wait_until(lambda: len(acknowledged) > 100)
        pid = server.process.pid
        workers = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        for process in (pid, *map(int, workers)):
            os.kill(process, signal.SIGKILL)
    for writer in writers:
        writer.result()
    assert subjects(hldsearch.serve("--workers=1"), headers) >= {*acknowledged, "Café"}


def test_a_backup_made_while_serving_is_consistent_and_restores(hldsearch, on_sqlite, tmp_path):
    headers, server = hldsearch.bearer("--write"), hldsearch.serve("--workers=1")
    stop, acknowledged = threading.Event(), []
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write_until, stop, server, headers, "note", acknowledged)
        before = set(wait_until(lambda: acknowledged))
        try:
            hldsearch.run("backup", tmp_path / "backup")
        finally:
            stop.set()
    writer.result()
    with closing(sqlite3.connect(tmp_path / "backup")) as backup:
        notes, changes = (
            backup.execute(f"SELECT count(*) FROM searchapp_{table}").fetchone()
            for table in ("fleetnote", "notechange")
        )
    assert notes == changes
    on_sqlite.run("restore", tmp_path / "backup")
    assert subjects(on_sqlite.serve("--workers=1"), headers) >= before


@pytest.mark.unmigrated
def test_data_moves_from_sqlite_to_the_other_database(hldsearch, on_sqlite, folder, tmp_path):
    (tmp_path / "notes.json").write_text(NOTES)
    on_sqlite.run("notes", "import", tmp_path / "notes.json")
    on_sqlite.run("collection", "add", "runbooks", folder.write({"a.md": "café"}).root)
    headers = on_sqlite.bearer("--write")
    on_sqlite.run("backup", tmp_path / "backup")

    hldsearch.run("restore", tmp_path / "backup")
    assert hldsearch.run("notes", "export").stdout == on_sqlite.run("notes", "export").stdout
    assert hldsearch.json("search", "CAFÉ") == on_sqlite.json("search", "CAFÉ")
    server = hldsearch.serve("--workers=1")
    assert (
        server.http.post("/api/notes/", json={"subject": "New"}, headers=headers).status_code == 201
    )


def test_a_forced_restore_waits_for_the_server_keeps_a_copy_and_repeats_no_id(hldsearch, tmp_path):
    def add(row):
        hldsearch.run("notes", "import", "-", stdin=json.dumps(row))

    def ids():
        return [note["id"] for note in json.loads(hldsearch.run("notes", "export").stdout)]

    add({"subject": "Backed up"})
    hldsearch.run("backup", backup := tmp_path / "backup")
    add([{"subject": "Later"}, {"id": 1_000_000_003, "subject": "With its own id"}])
    assert "not empty" in hldsearch.run("restore", backup, status=2).stderr
    server = hldsearch.serve("--workers=1")
    server.http.get("/healthz")
    assert "Stop it first" in hldsearch.run("restore", backup, "--force", status=2).stderr
    server.stop()

    copy = hldsearch.run("restore", backup, "--force").stdout.split("kept in ")[1].strip()
    add({"subject": "After"})
    assert ids() == [1_000_000_001, 1_000_000_004]
    hldsearch.run("restore", copy, "--force")
    add({"subject": "After going back"})
    assert ids() == [1_000_000_001, 1_000_000_002, 1_000_000_003, 1_000_000_005]


def test_notes_that_a_restore_took_away_come_back_under_their_ids(hldsearch, tmp_path):
    def add(rows):
        hldsearch.run("notes", "import", "-", stdin=json.dumps(rows))

    def exported():
        return json.loads(hldsearch.run("notes", "export").stdout)

    hldsearch.run("backup", backup := tmp_path / "backup")
    add([{"subject": "Lost"}, {"subject": "See note:1000000001", "date_created": None}])
    lost = exported()
    hldsearch.run("restore", backup, "--force")
    hldsearch.run("restore", backup, "--force")
    add([{"id": 1_000_000_001, "subject": "Another's", "date_created": "2025-03-01T10:00:07.250Z"}])
    add(lost)
    *back, other = exported()
    assert (back, other["id"], other["subject"]) == (lost, 1_000_000_003, "Another's")


@pytest.mark.once
def test_a_backup_replaces_only_a_backup(on_sqlite, tmp_path):
    (tmp_path / "report.md").write_text("precious")
    with closing(sqlite3.connect(tmp_path / "grafana.db")) as other:
        other.execute("CREATE TABLE dashboards (title)")
    (backup := tmp_path / "50% #1?.bak").touch()
    for _ in range(2):
        on_sqlite.run("backup", backup)
    stopped = shutil.copy(on_sqlite.data / "db.sqlite3", tmp_path / "stopped.sqlite3")
    for target in (tmp_path / "report.md", tmp_path / "grafana.db", stopped):
        before = target.read_bytes()
        assert "not a backup" in on_sqlite.run("backup", target, status=2).stderr
        assert target.read_bytes() == before
    os.mkfifo(tmp_path / "pipe")
    for target in (on_sqlite.data / "db.sqlite3", tmp_path / "pipe"):
        assert "not a backup" in on_sqlite.run("backup", target, status=2).stderr
    assert "not a backup" in on_sqlite.run("restore", tmp_path / "report.md", status=2).stderr
    assert "Cannot write" in on_sqlite.run("backup", tmp_path / "no/folder", status=2).stderr
    assert (tmp_path / "report.md").read_text() == "precious"


def test_an_upgrade_backs_up_first_and_a_newer_database_is_left_alone(on_sqlite):
    on_sqlite.run("token", "create", "agent")
    on_sqlite.run("migrate", "sessions", "zero")
    on_sqlite.serve("--workers=1").stop()
    (copy,) = (on_sqlite.data / "backups").iterdir()
    with closing(sqlite3.connect(copy)) as backup:
        assert backup.execute("SELECT username FROM auth_user").fetchall() == [("agent",)]

    database = on_sqlite.data / "db.sqlite3"
    with closing(sqlite3.connect(database)) as newer, newer:
        newer.execute(
            "INSERT INTO django_migrations VALUES (NULL, 'searchapp', '9999_next', '2030-01-01')"
        )
    before = database.read_bytes()
    for command in (["serve", "--bind=127.0.0.1:0"], ["createsuperuser"]):
        assert "newer version" in on_sqlite.run(*command, status=2).stderr
    assert database.read_bytes() == before
