import html
import json
import re
import tomllib

import pytest
from django.test import Client

from searchapp.models import Token
from tests.admin.conftest import press

MAKE = {"action": "token", "label": "<laptop>", "scope": "own-notes", "csrfmiddlewaretoken": "a"}
NEW = {"action": "password", "new_password1": "a new long one", "new_password2": "a new long one"}


@pytest.fixture
def own(client, alice):
    client.force_login(alice)
    return client


def test_a_token_is_made_once_shown_once_and_revoked(own):
    secret = re.search(r'id="secret">(\w+)', own.post("/account/", MAKE).text)[1]
    agent = Client(headers={"Authorization": f"Bearer {secret}"})
    assert agent.post("/api/notes/", {"subject": "S"}, "application/json").status_code == 201
    again = own.post("/account/", MAKE).text
    assert (secret in again, "&lt;laptop&gt;" in again) == (False, True)
    own.post("/account/", {"revoke": Token.objects.get().pk})
    assert agent.get("/api/notes/").status_code == 401


def test_each_client_gets_its_own_shape(own):
    page = own.post("/account/", MAKE).text
    bearer = {"Authorization": "Bearer " + re.search(r'id="secret">(\w+)', page)[1]}
    claude, code, cursor, codex = map(html.unescape, re.findall("<pre><code>([^<]*)", page))
    assert bearer["Authorization"] in claude
    assert json.loads(code)["servers"]["hldsearch"]["headers"] == bearer
    assert json.loads(cursor)["mcpServers"]["hldsearch"]["headers"] == bearer
    assert tomllib.loads(codex)["mcp_servers"]["hldsearch"]["http_headers"] == bearer


@pytest.mark.parametrize("purpose", Token.Purpose)
def test_a_token_that_the_command_made_for_one_purpose_is_listed(own, alice, purpose):
    Token(user=alice, only_for=purpose).issue()
    assert purpose.label in own.get("/account/").text


def test_nobody_makes_a_token_with_more_rights_than_their_own(own, alice, writer):
    assert own.post("/account/", MAKE | {"scope": "write"}).status_code == 400
    alice.user_permissions.clear()
    assert own.post("/account/", MAKE).status_code == 400
    assert writer.post("/account/", MAKE | {"scope": "read-only"}).status_code == 302
    assert Token.objects.count() == 1


def test_nobody_revokes_the_token_of_another(own, admin_user):
    Token(user=admin_user).issue()
    for key in (Token.objects.get().pk, "x", "9" * 30):
        assert own.post("/account/", {"revoke": key}).status_code == 404
    assert Token.objects.get().revoked_at is None


def test_a_new_password_needs_the_old_and_ends_other_sessions(own, alice):
    elsewhere = Client()
    elsewhere.force_login(alice)
    assert own.post("/account/", NEW | {"old_password": "wrong"}).status_code == 400
    done = own.post("/account/", NEW | {"old_password": "alice's password"}, follow=True)
    assert "Your password is changed" in done.text
    assert elsewhere.get("/account/").status_code == 302
    alice.refresh_from_db()
    assert alice.check_password("a new long one")


def test_a_user_without_a_password_is_offered_none(client, django_user_model):
    client.force_login(django_user_model.objects.create_user("dana"))
    assert "Change password" not in client.get("/account/").text
    assert client.post("/account/", NEW).status_code == 403


def test_the_admin_makes_a_token_for_own_notes_and_revokes_it_on_its_page(admin_client, alice):
    admin_client.post("/admin/searchapp/token/add/", {"user": alice.pk, "own_notes": "on"})
    token = Token.objects.get()
    address = f"/admin/searchapp/token/{token.pk}/change/"
    assert (token.scope, "Revoke this" in admin_client.get(address).text) == ("own-notes", True)
    press(admin_client, admin_client.get(address), "Revoke this")
    assert Token.objects.get().revoked_at
    assert "Revoke this" not in admin_client.get(address).text


@pytest.mark.parametrize("address", ["/logout/", "/admin/logout/"])
def test_sign_out_works_from_an_older_tab_but_not_from_another_site(alice, address):
    (client := Client(enforce_csrf_checks=True)).force_login(alice)
    outdated = {"csrfmiddlewaretoken": "a" * 64}
    for headers in ({"Origin": "https://other.example"}, {}):
        assert client.post(address, outdated, headers=headers).status_code == 403
    assert client.get("/account/").status_code == 200
    assert client.post(address, outdated, headers={"Origin": "http://testserver"}).url == "/"
    assert client.get("/account/").status_code == 302
