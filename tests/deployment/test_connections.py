"""The pool of a real server."""

import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import psycopg
import pytest
from django.db import connection

from tests.support.mind import TOKEN, Mind, note
from tests.support.process import wait_until
from tests.support.stand_in import Reply, StandIn

pytestmark = pytest.mark.needs_postgresql

# One worker then has a pool of two.
FEWEST = {"HLD_DATABASE_CONNECTIONS": "6"}


@pytest.fixture
def sessions(hldsearch):
    """Count the installation's sessions, from another database."""
    name = urlsplit(hldsearch.environment["DATABASE_URL"]).path.lstrip("/")
    with psycopg.connect(os.environ["TEST_DATABASE_URL"], autocommit=True) as admin:

        def count(condition="true"):
            clients = "pg_stat_activity WHERE datname = %s AND backend_type = 'client backend'"
            asked = f"SELECT count(*) FROM {clients} AND {condition}"
            return admin.execute(asked, [name]).fetchone()[0]

        yield count


def test_a_busy_host_keeps_within_twenty_connections(hldsearch, sessions, folder):
    folder.write({"a.md": "# Disks\n\nThe disk is full."})
    headers = hldsearch.bearer("--write")
    with StandIn() as upstream, ThreadPoolExecutor(60) as clients:
        Mind(upstream).hold(note(1))
        mirror = {"MIND_API_URL": upstream.url, "MIND_API_TOKEN": TOKEN, "MIND_SYNC_SECONDS": "1"}
        server = hldsearch.serve(folder.root, "--workers=4", **mirror)
        wait_until(lambda: upstream.requests)

        def ask(number):
            if number % 4 == 0:
                written = {"subject": f"Disk {number}"}
                return server.http.post("/api/notes/", json=written, headers=headers)
            urls = "/api/search/?q=disk&mode=ranked", "/api/search/?q=disk", "/items/fleet_notes"
            return server.http.get(urls[number % 4 - 1], headers=headers)

        asking, counts = [clients.submit(ask, number) for number in range(120)], []
        wait_until(lambda: counts.append(sessions()) or all(each.done() for each in asking))
    assert {each.result().status_code for each in asking} == {200, 201}
    assert 4 < max(counts) <= 20
    assert "Traceback" not in hldsearch.log.read_text()


def test_requests_that_wait_for_the_web_hold_no_connection(hldsearch):
    headers, may_answer = hldsearch.bearer(), threading.Event()
    with StandIn() as brave, ThreadPoolExecutor() as clients:
        brave.replies(lambda _: may_answer.wait(30) and Reply({"type": "search"}))
        web = {"HLD_BRAVE_URL": brave.url, "BRAVE_SEARCH_API_KEY": "key"}
        server = hldsearch.serve("--workers=3", **FEWEST, **web)
        assert "Starting 1 of 3 workers" in hldsearch.log.read_text()
        url = "/api/search/?q=x&layers=notes,web"
        asking = [clients.submit(server.http.get, url, headers=headers) for _ in range(3)]
        wait_until(lambda: len(brave.requests) >= 3)
        assert server.http.get("/healthz").status_code == 200
        may_answer.set()
        assert [each.result().json()["web"]["coverage"]["status"] for each in asking] == [
            "complete"
        ] * 3


def test_a_full_pool_is_named_and_a_lock_is_not_waited_out(hldsearch, sessions):
    headers = hldsearch.bearer()
    server = hldsearch.serve("--workers=1", **FEWEST)
    url = hldsearch.environment["DATABASE_URL"]
    with psycopg.connect(url) as other, ThreadPoolExecutor() as clients:
        other.execute("LOCK searchapp_token")
        stuck = [clients.submit(server.http.get, "/api/notes/", headers=headers) for _ in range(2)]
        wait_until(lambda: sessions("wait_event_type = 'Lock'") == 2)
        refusal = server.http.get("/api/notes/", headers=headers)
        assert (refusal.status_code, "Retry-After" in refusal.headers) == (503, True)
        assert "HLD_DATABASE_CONNECTIONS" in refusal.json()["detail"]
        assert all("Another process is writing" in each.result().text for each in stuck)
    assert server.http.get("/api/notes/", headers=headers).status_code == 200


def test_a_restart_of_the_database_costs_no_request(hldsearch, sessions):
    server = hldsearch.serve("--workers=1")
    with ThreadPoolExecutor(16) as clients:
        list(clients.map(server.http.get, ["/healthz"] * 64))
        assert sessions("CASE WHEN datname LIKE 'test_%%' THEN pg_terminate_backend(pid, 5000) END")
        statuses = {each.status_code for each in clients.map(server.http.get, ["/healthz"] * 16)}
    assert statuses == {200}


def test_clients_that_do_not_read_a_long_list_give_way(hldsearch, sessions, tmp_path):
    rows = (f'{{"subject": "Note {n}", "body": "{"long " * 800}"}}\n' for n in range(700))
    (file := tmp_path / "notes.jsonl").write_text("".join(rows))
    hldsearch.run("notes", "import", file)
    token = hldsearch.bearer()["Authorization"]
    server = hldsearch.serve("--workers=1", **FEWEST)
    head = f"GET /items/fleet_notes?limit=-1 HTTP/1.1\r\nHost: localhost\r\nAuthorization: {token}"
    for _ in range(2):
        client = hldsearch.enter_context(
            socket.create_connection(("127.0.0.1", urlsplit(server.url).port))
        )
        client.sendall(f"{head}\r\n\r\n".encode())
    wait_until(lambda: sessions("state = 'idle' AND query LIKE 'FETCH%%'") == 2)
    assert server.http.get("/healthz").status_code == 200


def test_a_lock_keeps_its_connection_and_leaves_nothing_on_it(hldsearch):
    script = """
import hldsearch.wsgi
from django.db import connection
from searchapp.runtime.locks import database_lock
from searchapp.runtime.threads import in_thread

def ask(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.description and cursor.fetchone()[0]

with database_lock("import"):
    ask("CREATE TEMPORARY TABLE staged (id int)")
    own = ask("SELECT pg_backend_pid()")
    print(in_thread(lambda: ask("SELECT pg_backend_pid()")).result() != own)
    print(ask("SELECT count(*) FROM staged"))
print(connection.connection, ask("SELECT count(*) FROM pg_class WHERE relname = 'staged'"))
"""
    printed = hldsearch.run("shell", "--verbosity=0", "-c", script).stdout
    assert printed.split() == ["True", "0", "None", "0"]


def test_too_few_connections_are_refused(hldsearch):
    refusal = hldsearch.run("check", status=2, HLD_DATABASE_CONNECTIONS="5").stderr
    assert "HLD_DATABASE_CONNECTIONS must be at least 6" in refusal


@pytest.fixture(params=["pooled", "plain"])
def cursor(request, db):
    database = connection.copy()
    database.alias, database.settings_dict["OPTIONS"] = request.param, {}
    if request.param == "pooled":
        database.use_a_pool(1)
    with database.cursor() as cursor:
        yield cursor
    database.close()
    database.close_pool()


def test_a_cursor_is_planned_for_all_of_its_rows(cursor):
    """Else `/items` may walk every note in order, rather than look a rare text up."""
    cursor.execute("CREATE TEMP TABLE t AS SELECT generate_series(1, 20000) id")
    cursor.execute("CREATE INDEX ON t (id); CREATE INDEX ON t (mod(id, 50)); ANALYZE t")
    query = "SELECT id FROM t WHERE mod(id, 50) = 0 ORDER BY id"
    assert "t_mod_idx" in str(cursor.execute(f"EXPLAIN DECLARE c CURSOR FOR {query}").fetchall())


def test_a_query_that_looks_costly_is_not_compiled(cursor):
    plan = cursor.execute("EXPLAIN SELECT sum(n) FROM generate_series(1, 100000000) n").fetchall()
    assert "JIT" not in str(plan)
