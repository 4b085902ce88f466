import os
import pty
import re
import socket
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.stand_in import StandIn

PROJECT = Path(__file__).parents[2]


def sign_in(server):
    token = server.http.get("/login/").cookies["csrftoken"]
    form = {"username": "admin", "password": server.password, "csrfmiddlewaretoken": token}
    assert server.http.post("/login/", data=form).status_code == 302


@pytest.mark.unmigrated
def test_the_demo_runs_from_a_data_folder_of_its_own(hldsearch):
    server = hldsearch.serve("--demo")
    suggested = re.search(r"Try: +(\S+)", server.banner)[1]
    assert "<mark>DEP-1042</mark>: restart limit exceeded" in server.http.get(suggested).text
    assert server.http.get("/static/admin/css/base.css").status_code == 200
    longest = server.http.get("/api/search/", params={"q": "🔥" * 2000})
    assert longest.json()["sources"]["coverage"]["status"] == "complete"
    for words in ("undo", "bad release"):
        assert server.http.get("/api/sources/search/", params={"q": words}).json()["count"] == 0
    sign_in(server)
    assert server.http.get("/api/notes/").json()["count"] == 14
    for name in ("OrderQueueBacklog", "ReplicaLagHigh"):
        assert server.http.get("/api/alerts/runbook/", params={"name": name}).json()["notes"]
    assert [path.name for path in hldsearch.data.iterdir()] == ["demo"]


@pytest.mark.unmigrated
def test_no_setting_of_a_real_installation_reaches_the_demo(on_sqlite):
    with StandIn() as real:
        (on_sqlite.data / "demo").mkdir(parents=True)
        (on_sqlite.data / "demo/.env").write_text(f"HLD_OPENSEARCH_URL={real.url}")
        settings = {
            **dict.fromkeys(("HLD_OPENSEARCH_URL", "MIND_API_URL", "HLD_OIDC_ISSUER"), real.url),
            **dict.fromkeys(("HLD_OIDC_CLIENT_ID", "HLD_OIDC_CLIENT_SECRET"), "real"),
            **dict.fromkeys(("HLD_SECRET_KEY", "DJANGO_SETTINGS_MODULE"), "real"),
            "HLD_LOCAL_PASSWORDS": "off",
        }
        server = on_sqlite.serve("--demo", "--workers=1", **settings)
        assert server.http.get("/api/sources/search/?q=rollback&mode=ranked").json()["results"]
        sign_in(server)
        assert (real.requests, (on_sqlite.data / "demo/secret_key").exists()) == ([], True)


@pytest.mark.once
def test_the_first_password_is_shown_only_on_a_terminal(on_sqlite):
    server, file = on_sqlite.serve("--demo", "--workers=1"), on_sqlite.data / "demo/admin_password"
    assert server.password not in server.banner + on_sqlite.log.read_text()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    screen, terminal = pty.openpty()
    command = on_sqlite.command("serve", "--demo", "--workers=1", "--bind=127.0.0.1:0")
    process = subprocess.Popen(command, env=on_sqlite.environment, stdout=terminal)
    on_sqlite.enter_context(process)
    on_sqlite.callback(process.terminate)
    os.close(terminal)
    shown = next(line for line in on_sqlite.enter_context(open(screen)) if "Password" in line)  # noqa: SIM115
    assert re.fullmatch(r" +Password: +[0-9a-f]{20}\n", shown)
    assert not file.exists()


@pytest.mark.once
def test_the_demo_has_a_note_that_shows_on_the_step_it_corrects(hldsearch):
    http, path = hldsearch.serve("--demo").http, "docs/rollback.md"
    asked = {"collection": "acme-deploy", "path": path, "about": True}
    (note,) = http.get("/api/sources/read/", params=asked).json()["cited_by"]
    assert (note["state"], note["status"]) == ("unchanged", "published")
    assert note["subject"] in http.get(f"/sources/acme-deploy/{path}").text
    assert http.get("/api/citations/verify/?notes=moved").json()["results"] == []


@pytest.mark.once
def test_adding_a_collection_beside_the_demo_says_that_it_will_not_show(on_sqlite, folder):
    assert not on_sqlite.run("collection", "add", "one", folder.write({"a.md": "x"}).root).stderr
    on_sqlite.serve("--demo", "--workers=1").http.get("/healthz")
    assert "will not show it" in on_sqlite.run("collection", "add", "two", folder.root).stderr


def test_the_demo_stays_on_loopback_and_away_from_real_folders(hldsearch, folder):
    assert "loopback" in hldsearch.run("serve", "--demo", "--bind=0.0.0.0:0", status=2).stderr
    refusal = hldsearch.run("serve", folder.root, "--demo", "--bind=127.0.0.1:0", status=2)
    assert "without --demo" in refusal.stderr


@pytest.mark.unmigrated
@pytest.mark.libraries
def test_a_folder_is_served_behind_sign_in_with_an_admin_made_once(hldsearch, folder):
    server = hldsearch.serve(folder.write({"a.md": "needle"}).root)
    assert server.http.get("/api/search/?q=needle").status_code == 401
    sign_in(server)
    (hit,) = server.http.get("/api/sources/search/?q=needle").json()["results"]
    assert hit["collection"] == "runbooks"
    assert stat.S_IMODE((hldsearch.data / "secret_key").stat().st_mode) == 0o600
    server.stop()
    again = hldsearch.serve(folder.root, "--public-read")
    assert "Password" not in again.banner
    assert again.http.get("/api/collections/").json()["count"] == 1


def test_serve_explains_a_taken_name_a_missing_folder_and_a_busy_port(hldsearch, folder, tmp_path):
    hldsearch.run("collection", "add", "runbooks", folder.root)
    (twin := tmp_path / "other" / "runbooks").mkdir(parents=True)
    assert "already" in hldsearch.run("serve", twin, "--bind=:0", status=2).stderr
    assert "not exist" in hldsearch.run("serve", twin / "x", "--bind=:0", status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as busy:
        bind = f"--bind=127.0.0.1:{busy.getsockname()[1]}"
        assert "in use" in hldsearch.run("serve", bind, status=2).stderr


@pytest.mark.once
def test_the_python_example_in_the_readme_runs(hldsearch):
    server = hldsearch.serve("--demo")
    examples = re.findall(r"```python\n(.*?)```", (PROJECT / "README.md").read_text(), re.DOTALL)
    (example,) = (code for code in examples if "/items/fleet_notes" in code)
    program = example.replace("http://127.0.0.1:8000", server.url)
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "Reload nginx after a certificate is renewed" in printed


@pytest.mark.unmigrated
def test_it_is_an_ordinary_django_project(hldsearch):
    environment = hldsearch.environment | {"DJANGO_SUPERUSER_PASSWORD": "a long enough one"}
    for command in ("migrate", "createsuperuser --noinput --username=ops --email=ops@example.org"):
        manage = [sys.executable, PROJECT / "manage.py", *command.split()]
        done = subprocess.run(manage, env=environment, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
    assert "Password" not in hldsearch.serve().banner
