"""Commands that a server answers: one on the same data folder, or a remote one."""

import json
import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from searchapp.management import relay
from tests.management.test_output import FILES, on_a_terminal
from tests.support import forks
from tests.support.process import Installation, wait_until
from tests.support.stand_in import Reply, StandIn

PDF = Path(__file__).parents[1] / "formats/samples/chromium.pdf"
NOBODY = 65534
TOKEN = "secret-token"
ASKED = [
    ["search", "needle", "--context=1", "--count"],
    ["search", "needle", "--limit=1"],
    ["search", "neddle ends", "--mode=ranked", "--explain"],
    ["search", "needle", "--mode=ranked", "--limit=1", "--json"],
    ["search", "ne+dle", "--mode=regex"],
    ["search", "--force"],
    ["search", "語" * 2000],
    ["files"],
    ["files", "--skipped"],
    ["read", "docs", "a.md", "--line=3"],
    ["read", "docs", "a.md", "--json"],
    ["verify", "docs/a.md#L3@000000000000", "note:7#L1@000000000000", "nonsense"],
    ["verify", "docs/a.md#L3@000000000000", "note:7#L1@000000000000", "--json"],
]
MISTAKES = [
    ["search", "(", "--mode=regex"],
    ["search", "needle", "--collection=other"],
    ["search", "needle", "--limit=many"],
    ["search", "--help"],
    ["read", "docs", "missing.md"],
    ["read", "docs", "a.md", "--line=99"],
]
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="Only root can act as another user.")


@pytest.fixture
def home(hldsearch, folder, tmp_path):
    hldsearch.run("collection", "add", "docs", folder.write(FILES | {".hidden": ""}).root)
    notes = tmp_path / "notes.json"
    notes.write_text(json.dumps([{"id": 7, "subject": "Sewing", "body": "a needle"}]))
    hldsearch.run("notes", "import", notes)
    hldsearch.run("index")
    return hldsearch


@pytest.fixture
def laptop(tmp_path):
    with Installation(tmp_path / "laptop") as installation:
        installation.environment |= {"HLD_RIPGREP": str(tmp_path / "none"), "HLD_TOKEN": TOKEN}
        yield installation
    assert not installation.data.exists()


def outcome(installation, arguments, **environment):
    done = forks.run(installation.command(*arguments), installation.environment | environment, "")
    return done.returncode, done.stdout, done.stderr


def traced(installation, *arguments, **environment):
    """Give the outcome, and whether it came without Django."""
    status, stdout, stderr = outcome(
        installation, arguments, PYTHONPROFILEIMPORTTIME="1", **environment
    )
    lines = stderr.splitlines(keepends=True)
    imports = "".join(line for line in lines if line.startswith("import time:"))
    rest = "".join(line for line in lines if not line.startswith("import time:"))
    assert "hldsearch.cli" in imports
    return (status, stdout, rest), "django" not in imports


def is_relayed(installation, **environment):
    (status, stdout, _), relayed = traced(installation, "search", "needle", **environment)
    assert (status, stdout.splitlines()[0]) == (0, "docs/a.md:3:one needle")
    return relayed


def serve(installation, *arguments, **environment):
    server = installation.serve("--workers=1", *arguments, **environment)
    server.http.get("/healthz")
    return server


def processes(server):
    master = server.process.pid
    return [master, *map(int, Path(f"/proc/{master}/task/{master}/children").read_text().split())]


def sockets(installation):
    return list((installation.data / "sockets").iterdir())


@pytest.mark.once
def test_a_server_gives_the_same_output_without_django(home):
    alone = [outcome(home, arguments) for arguments in ASKED + MISTAKES]
    terminals = [{}, {"NO_COLOR": "1"}, {"TERM": "dumb"}]
    shown = [on_a_terminal(home, *ASKED[0], **terminal) for terminal in terminals]
    server = serve(home, TERM="dumb")
    wait_until(lambda: traced(home, *ASKED[2])[1])
    assert [traced(home, *a) for a in ASKED] == [(same, True) for same in alone[: len(ASKED)]]
    assert [outcome(home, arguments) for arguments in MISTAKES] == alone[len(ASKED) :]
    assert [on_a_terminal(home, *ASKED[0], **terminal) for terminal in terminals] == shown
    report = home.run("verify", "--file=-", stdin="docs/a.md#L3@000000000000", status=1)
    assert report.stdout.startswith("changed")
    server.http.close()
    server.process.terminate()
    assert server.process.communicate(timeout=60)[0] == b""
    assert "Traceback" not in home.log.read_text()
    assert sockets(home) == []


@pytest.mark.once
def test_standard_input_is_read_by_the_command_and_not_by_the_server(home, folder):
    folder.write({"NodeDown.md": "# NodeDown\n\nDrain it.\n"})
    serve(home)
    wait_until(lambda: traced(home, "runbook", "NodeDown")[1])
    assert "Drain it." in home.run("runbook", "-", "--text=since noon", stdin="NodeDown").stdout


def test_other_settings_are_left_to_the_command(home, tmp_path):
    (home.data / ".env").write_text("HLD_DEFAULT_LAYERS=sources")
    serve(home, HLD_ALLOWED_HOSTS="search.example")
    assert is_relayed(home)
    assert is_relayed(home, HLD_DEFAULT_LAYERS="sources")
    assert not is_relayed(home, HLD_DEFAULT_LAYERS="sources,notes")
    assert not is_relayed(home, HLD_INDEX="off")
    assert outcome(home, ["search", "needle"], HLD_RIPGREP=str(tmp_path / "none"))[0] == 2
    with StandIn() as web:
        ran = home.run("search", "x pwd=abc", "--layers=web", status=2, HLD_DUCKDUCKGO_URL=web.url)
        assert web.requests
        assert "Sent to the web: x\n" in ran.stderr
    (home.data / ".env").write_text("")
    assert "note:7" in home.run("search", "needle").stdout


@pytest.mark.once
def test_another_version_works_by_itself(home, tmp_path):
    for package in ("hldsearch", "searchapp"):
        shutil.copytree(Path(__file__).parents[2] / package, tmp_path / "code" / package)
    home.environment |= {"PYTHONPATH": str(tmp_path / "code"), "PYTHONSAFEPATH": "1"}
    serve(home)
    assert is_relayed(home)
    with (tmp_path / "code/searchapp/runtime/limits.py").open("a") as source:
        source.write("\n")
    assert not is_relayed(home)


def test_a_new_document_is_in_the_next_answer(home, folder):
    serve(home)
    for number, mode in enumerate(["exact", "ranked"]):
        folder.write({f"{mode}.pdf": PDF.read_bytes() + b"\n" * number})
        found = home.json("search", "the", f"--mode={mode}", f"--glob={mode}.pdf")["sources"]
        assert found["results"]
        assert found["coverage"]["status"] == "complete"


@pytest.mark.once
def test_servers_that_hang_die_or_share_a_folder_with_a_long_path(tmp_path, folder):
    with Installation(tmp_path / ("long" * 40)) as home:
        first = serve(home, folder.write(FILES).root.rename(tmp_path / "docs"))
        assert is_relayed(home)
        stopped = processes(first)
        try:
            for process in stopped:
                os.kill(process, signal.SIGSTOP)
            assert not is_relayed(home)
        finally:
            for process in stopped:
                os.kill(process, signal.SIGKILL)
        assert not is_relayed(home)
        (stale,) = sockets(home)
        serve(home)
        assert stale not in sockets(home)
        serve(home).stop()
        assert is_relayed(home)


@contextmanager
def as_nobody():
    os.seteuid(NOBODY)
    try:
        yield
    finally:
        os.seteuid(0)


@needs_root
@pytest.mark.once
def test_another_user_is_refused(home):
    serve(home)
    (path,) = sockets(home)
    assert [stat.S_IMODE(p.stat().st_mode) for p in (path.parent, path)] == [0o700, 0o600]
    # Even where the modes would let them in.
    path.parent.chmod(0o755)
    path.chmod(0o666)
    greeting = (
        "import os, socket, sys; os.setuid(int(sys.argv[2])); peer = socket.socket(socket.AF_UNIX);"
        "peer.connect(sys.argv[1]); print(peer.recv(1))"
    )
    for user, expected in [(0, relay.READY), (NOBODY, b"")]:
        command = [sys.executable, "-c", greeting, path.name, str(user)]
        assert subprocess.check_output(command, cwd=path.parent, text=True) == f"{expected}\n"


@needs_root
@pytest.mark.once
def test_the_socket_of_another_user_is_told_nothing(home):
    (home.data / "sockets").mkdir()
    with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor() as pool:
        with relay.short_path(home.data / "sockets") as short:
            listener.bind(f"{short}/other")
        with as_nobody():
            listener.listen()
        listener.settimeout(60)
        running = pool.submit(is_relayed, home)
        with listener.accept()[0] as peer, suppress(ConnectionError):
            peer.sendall(relay.READY)
            assert relay.receive(peer) == b""
        assert not running.result()


@pytest.mark.once
def test_a_laptop_gets_the_same_output_from_a_remote_server(home, laptop):
    alone = [outcome(home, arguments) for arguments in ASKED + MISTAKES]
    shown = on_a_terminal(home, *ASKED[2])
    token = home.run("token", "create", "agent").stdout.strip()
    laptop.environment["HLD_SERVER_URL"] = serve(home).url + "/"
    assert "refused HLD_TOKEN" in laptop.run("files", status=2).stderr
    assert "needs HLD_TOKEN" in laptop.run("files", status=2, HLD_TOKEN="").stderr
    laptop.environment["HLD_TOKEN"] = token
    wait_until(lambda: outcome(laptop, ASKED[2]) == alone[2])
    assert [outcome(laptop, arguments) for arguments in ASKED + MISTAKES] == alone
    assert on_a_terminal(laptop, *ASKED[2]) == shown
    # Too long for a URL.
    assert laptop.run("search", "--mode=ranked", "needle\n" + "锁 " * 9_900).stdout


def test_what_goes_wrong_with_a_remote_server_is_named(laptop):
    with StandIn() as server, StandIn() as other:
        laptop.environment |= {"HLD_SERVER_URL": server.url, "http_proxy": other.url}
        laptop.environment |= {"no_proxy": "", "NO_PROXY": ""}
        for reply, named in [
            (Reply("<html>"), "did not answer as HLD Search does"),
            (Reply({"sources": {"results": 1}}), "did not answer as HLD Search does"),
            (Reply("<html>", 404), "(HTTP 404)"),
            (Reply({"q": [f"not {TOKEN}"]}, 400), "q: not [hidden]"),
            (Reply("", 302, {"Location": f"{other.url}/{TOKEN}"}), f"redirects to {other.url}"),
        ]:
            server.replies(reply)
            done = laptop.run("search", "needle", status=2)
            assert named in done.stderr
            assert TOKEN not in done.stdout + done.stderr
        assert other.requests == []
        assert TOKEN not in laptop.run("files", status=2, HLD_TOKEN=f"{TOKEN}\né").stderr
        with_user = server.url.replace("//", f"//me:{TOKEN}@")
        assert TOKEN not in laptop.run("files", status=2, HLD_SERVER_URL=with_user).stderr
    assert "could not be reached" in laptop.run("files", status=2).stderr


def test_the_fields_of_a_newer_server_are_ignored(laptop):
    new = {"new": 1}
    page = {
        "results": [{"collection": "docs", "source_path": "a.md"} | new],
        "coverage": {"status": "complete", "strategy": "index", "problems": []} | new,
    }
    with StandIn() as server:
        server.replies(Reply(page | dict.fromkeys(["next", "cursor", "count"]) | new))
        assert laptop.run("files", HLD_SERVER_URL=server.url).stdout == "docs/a.md\n"
