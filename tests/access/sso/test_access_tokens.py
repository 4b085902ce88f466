import time
from datetime import timedelta

import jwt
import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from searchapp.access.sso.backend import recheck_those_due
from searchapp.models import FleetNote, Identity, NoteChange, Token
from tests.access.sso.conftest import bearing, dana, is_in, new_key
from tests.mcp.test_tools import post

pytestmark = pytest.mark.libraries

MCP = "http://testserver/mcp"
METADATA = "/.well-known/oauth-protected-resource/mcp"


def agent(provider, **claims):
    usual = {"sub": "1", "preferred_username": "dana", "aud": MCP, "scope": "openid"}
    return bearing(provider.signed(**usual | claims))


def status(client):
    return post(client, "list_collections", {}).status_code


def test_a_client_is_told_where_to_get_a_token(provider, client, settings):
    settings.HLD_PUBLIC_URL = "http://kb.example"
    refusal = client.post("/mcp")
    assert refusal.status_code == 401
    assert f'resource_metadata="http://kb.example{METADATA}"' in refusal["WWW-Authenticate"]
    metadata = client.get(METADATA).json()
    assert metadata["resource"] == "http://kb.example/mcp"
    assert metadata["authorization_servers"] == [provider.url]


@pytest.mark.parametrize(
    "claims",
    [
        {"aud": "https://another.example/mcp"},
        {"aud": "hld"},
        {"aud": None},
        {"iss": "https://another.example"},
        {"exp": int(time.time()) - 3600},
        {"exp": None},
        {"iat": int(time.time()) - 25 * 3600},
        {"sub": ""},
        {"cnf": {"jkt": "a key"}},
        {"key": new_key()},
    ],
    ids=lambda claims: "+".join(claims),
)
def test_a_token_that_does_not_hold_is_challenged(provider, claims):
    refusal = post(agent(provider, **claims), "list_collections", {})
    assert 'error="invalid_token"' in refusal["WWW-Authenticate"]
    assert not User.objects.exists()


def test_what_is_unsigned_or_no_token_at_all_is_challenged(provider):
    claims = jwt.decode(provider.signed(sub="1", aud=MCP), options={"verify_signature": False})
    for token in (jwt.encode(claims, None, "none"), "a.b.c", "..", "unknown", "é", ""):
        assert status(bearing(token)) == 401


def test_an_id_token_is_no_access_token(provider, settings):
    settings.HLD_OIDC_AUDIENCE = ["hld"]
    assert status(agent(provider, aud="hld", scope=None)) == 401
    assert status(agent(provider, aud="hld")) == 200


def test_a_token_only_reads_without_the_scope_even_for_an_administrator(provider, settings):
    settings.HLD_OIDC_ADMIN_GROUP = "admins"
    reader = agent(provider, groups=["admins"])
    assert status(reader) == 200
    assert dana().is_superuser
    assert "error" in post(reader, "write_note", {"subject": "S"}).json()
    assert not FleetNote.objects.exists()
    assert reader.get("/api/notes/").status_code == 401


def test_the_scope_gives_no_more_than_the_user_may_do(provider):
    theirs = FleetNote.objects.create(subject="Theirs")
    writer = agent(provider, scope="openid notes:write", client_id="chat")
    assert not post(writer, "write_note", {"subject": "S"}).json()["result"]["isError"]
    assert NoteChange.objects.get().author == "dana (through chat)"
    assert "somebody else's" in post(writer, "append_to_note", {"id": theirs.id, "text": "x"}).text


def test_who_may_not_sign_in_may_not_use_a_token(provider, settings):
    settings.HLD_OIDC_ALLOWED_GROUPS = ["ops"]
    assert status(agent(provider, groups=["sales"])) == 403
    assert status(agent(provider, groups=["ops"])) == 200


def test_an_unexpired_token_does_not_bring_back_someone_who_was_removed(provider):
    provider.sign_in(groups=["ops"])
    earlier = agent(provider)
    assert status(earlier) == 200
    assert dana().groups.count() == 1
    del provider.people["1"]
    Identity.objects.update(recheck_at=timezone.now())
    recheck_those_due()
    assert status(earlier) == 401


@pytest.mark.parametrize("allowed", [[], ["ops"]])
def test_a_token_without_groups_neither_ends_nor_renews_a_right(provider, settings, allowed):
    settings.HLD_OIDC_ADMIN_GROUP, settings.HLD_OIDC_ALLOWED_GROUPS = "admins", allowed
    provider.gives_refresh_tokens = False
    provider.sign_in(groups=["admins", "ops"])
    Identity.objects.update(confirmed_at=timezone.now() - timedelta(hours=23))
    assert status(agent(provider)) == 200
    Identity.objects.update(confirmed_at=timezone.now() - timedelta(hours=25))
    refusal = post(agent(provider), "list_collections", {})
    assert (refusal.status_code, "not give your groups" in refusal.text) == (403, True)
    assert (dana().is_superuser, dana().groups.count()) == (True, 2)
    assert (dana().identity.is_current, dana().identity.refused_at) == (False, None)
    assert status(agent(provider, groups=["ops"])) == 200
    assert not dana().is_superuser


def test_a_token_that_proves_no_address_signs_nobody_out(provider, settings):
    settings.HLD_OIDC_ALLOWED_DOMAINS = ["example.com"]
    provider.gives_refresh_tokens = False
    browser, _ = provider.sign_in(email="dana@example.com", email_verified=True)
    Identity.objects.update(confirmed_at=timezone.now() - timedelta(hours=1))
    assert status(agent(provider, groups=[], email="dana@example.com")) == 200
    assert is_in(browser)


def test_an_opaque_token_is_introspected_and_held_to_the_audience(provider):
    provider.opaque_tokens = {
        "for-us": {"active": True, "sub": "1", "aud": [MCP]},
        "for-another": {"active": True, "sub": "1", "aud": "another"},
        "refresh": {"active": True, "sub": "1", "aud": MCP, "token_type": "refresh_token"},
    }
    assert [status(bearing(token)) for token in provider.opaque_tokens] == [200, 401, 401]


def test_our_own_tokens_need_no_provider_and_never_reach_it(provider, alice):
    provider.go_down()
    assert status(bearing(Token(user=alice).issue())) == 200
    assert status(bearing("hld_revoked")) == 401
    assert provider.server.requests == []
    assert status(agent(provider)) == 503
