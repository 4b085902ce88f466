"""Clients that stall, send too much, or do not speak HTTP."""

import http.client
import json
import socket
import threading
from contextlib import ExitStack, closing

import pytest

from searchapp.management.worker import ClientSocket
from tests.support.process import wait_until


def connect(server):
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(60)
    client.connect(("127.0.0.1", int(server.url.rpartition(":")[2])))
    return client


def test_clients_that_stall_are_dropped_and_silence_nobody(on_sqlite):
    notes = [{"subject": "x", "body": "word " * 190_000}] * 6
    on_sqlite.run("notes", "import", "-", stdin=json.dumps(notes))
    headers, server = on_sqlite.bearer("--write"), on_sqlite.serve("--workers=1")
    fields = f"HTTP/1.1\r\nHost: localhost\r\nAuthorization: {headers['Authorization']}\r\n"
    stalls = [
        f"GET /healthz {fields}",
        f"POST /api/notes/ {fields}Content-Type: application/json\r\nContent-Length: 9\r\n\r\n{{",
    ] * 70 + [f"GET /items/fleet_notes?limit=-1 {fields}\r\n"] * 2
    with ExitStack() as stack:
        clients = [stack.enter_context(connect(server)) for _ in stalls]
        for client, stall in zip(clients, stalls, strict=True):
            client.sendall(stall.encode())
        assert server.http.get("/api/search/?q=absent", headers=headers).status_code == 200
        # That came before the first of them was timed out.
        clients[0].sendall(b"\r\n")
        assert b" 200 " in clients[0].recv(100)
        with pytest.raises(ConnectionResetError):
            clients[2].recv(100)
    assert "Traceback" not in on_sqlite.log.read_text()


@pytest.mark.parametrize("move", [lambda c: c.recv(1), lambda c: c.sendall(bytes(50_000_000))])
def test_a_client_that_neither_sends_nor_reads_runs_out_of_time(move):
    ours, theirs = socket.socketpair()
    with ClientSocket(fileno=ours.detach()) as client, theirs:
        client.limit = 0.2
        with pytest.raises(BrokenPipeError, match="stalled"):
            move(client)


def test_a_client_that_keeps_reading_gets_everything():
    ours, theirs = socket.socketpair()
    with ClientSocket(fileno=ours.detach()) as client, theirs, theirs.makefile("rb") as stream:
        threading.Thread(target=client.sendall, args=[bytes(5_000_000)]).start()
        assert stream.read(5_000_000) == bytes(5_000_000)


@pytest.mark.parametrize("route", ["/api/notes/", "/mcp", "/login/"])
@pytest.mark.libraries
def test_a_request_that_is_too_large_gets_its_answer(on_sqlite, route):
    headers, server = on_sqlite.bearer("--write"), on_sqlite.serve("--workers=1")
    # This client sends everything before it reads.
    with closing(http.client.HTTPConnection(server.url.removeprefix("http://"))) as client:
        client.request("POST", route, bytes(20_000_000), headers)
        response = client.getresponse()
        assert (response.status, b"at most 8 MB" in response.read()) == (413, True)


def test_a_body_in_chunks_is_not_taken_for_an_empty_one(on_sqlite):
    headers, server = on_sqlite.bearer("--write"), on_sqlite.serve("--workers=1")
    url = server.http.post("/api/notes/", json={"subject": "x"}, headers=headers).headers[
        "Location"
    ]
    assert server.http.patch(url, content=iter([b"{}"]), headers=headers).status_code == 411


def test_a_malformed_request_is_logged_without_its_text(on_sqlite):
    server = on_sqlite.serve("--workers=1")
    malformed = [
        b"GET /items/fleet_notes?search=two words&access_token=hunter2 HTTP/1.1\r\n",
        b"GET /?q=hunter2\r\n",
        b"hunter2{ / HTTP/1.1\r\n",
        b"GET / HTTP/1.1\r\nAuthorization Bearer hunter2\r\n",
    ]
    for head in malformed:
        with connect(server) as client:
            client.sendall(head + b"\r\n")
            assert b" 400 " in client.recv(100)
    server.http.get("/items/fleet_notes&access_token=hunter2")
    wait_until(lambda: on_sqlite.log.read_text().count("Invalid request") == len(malformed))
    assert "hunter2" not in on_sqlite.log.read_text()
