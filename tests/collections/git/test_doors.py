"""Adding and pulling through the command, a server, the API, a webhook and the admin."""

import hashlib
import hmac
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import Group, Permission
from django.test import Client

from searchapp.api import webhooks
from searchapp.collections import pulls
from searchapp.models import SourceCollection
from searchapp.operations.registering import add_collection
from tests.collections.git.conftest import found
from tests.support.process import wait_until
from tests.support.repositories import served

PULL = "/api/collections/ops/pull/"
ADMIN = "/admin/searchapp/sourcecollection/"
GITEAS_TIMEOUT = 5
BODY = b'{"ref": "refs/heads/main"}'


@pytest.fixture(autouse=True)
def _leave_no_pull_running(origin):
    origin.commit({"a.md": "one"})
    before = set(threading.enumerate())
    yield
    for thread in set(threading.enumerate()) - before:
        thread.join(60)


def test_the_commands_and_a_restored_backup(hldsearch, on_sqlite, origin, folder, tmp_path):
    hldsearch.run("collection", "add", "ops", origin.url, "--branch", "main")
    hldsearch.run("collection", "add", "plain", folder.root)
    assert "still at" in hldsearch.run("collection", "pull").stdout
    revision = origin.commit({"a.md": "two"}, "Count on")
    assert f"now at {revision[:12]}" in hldsearch.run("collection", "pull", "ops").stdout
    assert "by Ada" in hldsearch.run("read", "ops", "a.md", "--about").stdout
    assert "nothing to pull" in hldsearch.run("collection", "pull", "plain", status=2).stderr

    hldsearch.run("backup", tmp_path / "backup")
    on_sqlite.run("restore", tmp_path / "backup")
    assert on_sqlite.run("search", "two").stdout == "ops/a.md:1:two\n"

    origin.root.rename(tmp_path / "away")
    assert "could not be pulled" in on_sqlite.run("collection", "pull", status=2).stderr
    assert "could not be pulled" in on_sqlite.run("collection", "list").stdout
    assert "git is not installed" in on_sqlite.run("check", status=1, PATH="").stderr
    on_sqlite.run("collection", "remove", "ops")
    assert not list((on_sqlite.data / "clones").iterdir())


def test_a_server_pulls_by_itself_and_no_complete_answer_is_wrong(hldsearch, origin):
    def revision(n):
        return origin.commit({f"{n % 2}/{i}.md": f"word {n}" for i in range(300)} | gone(n))

    def gone(n):
        return {f"{1 - n % 2}/{i}.md": None for i in range(300 * bool(n))}

    def ask(text="word"):
        asked = {"q": text, "count": True}
        return server.http.get("/api/sources/search/", params=asked, headers=headers).json()

    def keep_asking():
        while not is_over.is_set():
            answer = ask()
            assert answer["count"] == 300 or answer["coverage"]["status"] != "complete", answer

    revision(0)
    headers, is_over = hldsearch.bearer("--write"), threading.Event()
    server = hldsearch.serve(origin.url, "--workers=2", HLD_PULL_SECONDS="1")
    with ThreadPoolExecutor() as pool:
        asking = [pool.submit(keep_asking) for _ in range(2)]
        try:
            for n in range(1, 4):
                pushed = revision(n)
                assert server.http.post(PULL, headers=headers).json()["revision"] == pushed
                assert ask(f"word {n}")["count"] == 300
            revision(4)
            wait_until(lambda: ask("word 4")["count"] == 300)
        finally:
            is_over.set()
    for each in asking:
        each.result()


@pytest.mark.django_db(transaction=True)
def test_who_may_pull(api, writer, client, alice, origin, settings):
    def signed(secret, body=BODY):
        signature = hmac.new(secret, body, hashlib.sha256).hexdigest()
        return {"X-Hub-Signature-256": f"sha256={signature}"}

    def status(sender=None, url=PULL, **headers):
        sender = sender or Client(enforce_csrf_checks=True)
        return sender.post(url, BODY, "application/json", headers=headers).status_code

    stored = add_collection("ops", origin.url)
    origin.commit({"a.md": "two"})
    client.force_login(alice)
    assert [status(), status(api), status(client)] == [401, 403, 403]
    assert status(**signed(b"")) == status(**{"X-Gitlab-Token": ""}) == 401
    settings.HLD_WEBHOOK_SECRET = "secret"
    for wrong in (signed(b"other"), signed(b"secret", b"{}"), {"X-Gitlab-Token": "sécret"}):
        assert status(**wrong) == 401
    assert found(api, "two") == []

    assert status(**signed(b"secret")) == 200
    assert found(api, "two") == ["a.md"]
    alice.user_permissions.add(Permission.objects.get(codename="change_sourcecollection"))
    assert status(**{"X-Gitlab-Token": "secret"}) == status(writer) == status(client) == 200
    stored.groups.add(Group.objects.create(name="dba"))
    assert status(writer) == status(writer, "/api/collections/none/pull/") == 404


@pytest.mark.django_db(transaction=True)
def test_a_slow_pull_is_a_202_and_a_failed_one_a_502(writer, origin, monkeypatch, settings):
    may_fail = threading.Event()
    with served(origin, "") as server:
        stored = add_collection("ops", server.url)
        server.instead = lambda _: may_fail.wait(60)
        with monkeypatch.context() as patch:
            patch.setattr(webhooks, "_SECONDS", 0)
            assert writer.post(PULL).status_code == 202
        wait_until(lambda: not pulls._waiting)
        limits = []
        with monkeypatch.context() as patch:
            patch.setattr(webhooks, "attempts", lambda limit: limits.append(limit) or ())
            settings.HLD_WEBHOOK_SECRET = "secret"
            assert Client().post(PULL, headers={"X-Gitlab-Token": "secret"}).status_code == 202
        assert limits[0] < GITEAS_TIMEOUT
        assert pulls.start_pull(stored) is pulls.start_pull(stored)
        may_fail.set()
        failed = writer.post(PULL)
    assert (failed.status_code, failed.json()["available"]) == (502, True)
    assert failed.json()["pull_error"] == failed.json()["detail"]


@pytest.mark.django_db(transaction=True)
def test_the_admin_adds_and_pulls_and_only_a_superuser_sets_the_url(admin_client, alice, origin):
    refused = admin_client.post(
        f"{ADMIN}add/", {"name": "ops", "root": "https://a:hunter2@[::1]/x"}
    )
    assert "environment variable" in refused.text
    assert "hunter2" not in refused.text
    added = admin_client.post(f"{ADMIN}add/", {"name": "ops", "url": origin.url}, follow=True)
    assert "Pulled ops" in added.text

    alice.is_staff, pk = True, SourceCollection.objects.get().pk
    alice.save()
    alice.user_permissions.add(Permission.objects.get(codename="change_sourcecollection"))
    (staff := Client()).force_login(alice)
    assert "Pull now" in staff.get(f"{ADMIN}{pk}/change/").text
    form = {
        "based_on": staff.get(f"{ADMIN}{pk}/change/").context["adminform"].form["based_on"].value()
    }
    staff.post(
        f"{ADMIN}{pk}/change/", form | {"url": "file:///", "folder": "x", "description": "Ours"}
    )
    assert SourceCollection.objects.values_list("url", "folder", "description").get() == (
        origin.url,
        "",
        "Ours",
    )
    revision = origin.commit({"a.md": "two"})
    assert (
        revision in staff.post(ADMIN, {"action": "pull", "_selected_action": pk}, follow=True).text
    )
    assert found(staff, "two") == ["a.md"]


def test_the_admin_keeps_a_wrong_url_in_the_form_and_adds_nothing(admin_client, origin):
    wrong = [{"url": origin.url + "x"}, {"url": "htps://git/ops"}, {"branch": "x"}, {"folder": "x"}]
    for fields in wrong:
        typed = {"name": "ops", "description": "Ours", "url": origin.url} | fields
        form = admin_client.post(f"{ADMIN}add/", typed).context["adminform"].form
        assert ([*form.errors], {name: form[name].value() for name in typed}) == (["url"], typed)
    assert not SourceCollection.objects.exists()
