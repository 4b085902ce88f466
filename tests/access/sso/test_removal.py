"""The bounds that docs/access.md states, on a clock that the tests move."""

import pytest

from searchapp.access import callers
from searchapp.models import Identity, Token
from searchapp.runtime.errors import NotFound
from tests.access.sso.conftest import bearing, dana, is_in

pytestmark = pytest.mark.both_databases


def browser_and_agent(provider, **claims):
    browser, _ = provider.sign_in(**claims)
    return browser, bearing(Token(user=dana()).issue())


def test_someone_removed_is_out_within_five_minutes_though_one_try_fails(provider, wait):
    browser, agent = browser_and_agent(provider)
    del provider.people["1"]
    provider.go_down()
    wait(minutes=2)
    assert (is_in(browser), is_in(agent)) == (True, True)
    provider.come_up()
    wait(minutes=2)
    assert "suspended" in agent.get("/api/notes/").json()["detail"]
    provider.sign_in()
    assert (is_in(browser), is_in(agent)) == (False, True)


def test_a_suspension_takes_nothing_from_an_administrator_who_comes_back(provider, wait, settings):
    settings.HLD_OIDC_ADMIN_GROUP = "admins"
    provider.sign_in(groups=["admins"])
    agent = bearing(Token(user=dana(), can_write=True).issue())
    del provider.people["1"]
    wait(minutes=2)
    assert not is_in(agent)
    provider.sign_in(groups=["admins"])
    assert Token.objects.get().scope == "write"


def test_groups_are_followed_without_a_new_sign_in(provider, wait, settings):
    settings.HLD_OIDC_ALLOWED_GROUPS = ["ops"]
    browser, agent = browser_and_agent(provider, groups=["ops", "dba"])
    provider.people["1"]["groups"] = ["ops"]
    wait(minutes=2)
    assert [group.name for group in dana().groups.all()] == ["ops"]
    provider.people["1"]["groups"] = []
    wait(minutes=2)
    assert (is_in(browser), is_in(agent)) == (False, False)


def test_someone_whom_the_provider_keeps_stays_in(provider, wait):
    browser, agent = browser_and_agent(provider)
    wait(days=3)
    assert (is_in(browser), is_in(agent)) == (True, True)


@pytest.mark.parametrize("trouble", ["down", "no refresh token", "another secret key"])
def test_without_word_from_the_provider_a_day_is_the_limit(provider, wait, settings, trouble):
    provider.gives_refresh_tokens = trouble != "no refresh token"
    browser, agent = browser_and_agent(provider)
    if trouble == "down":
        provider.go_down()
    elif trouble == "another secret key":
        settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "new", [settings.SECRET_KEY]
    wait(hours=23, minutes=58)
    assert (is_in(browser), is_in(agent)) == (True, True)
    wait(minutes=2)
    assert (is_in(browser), is_in(agent)) == (False, False)


def test_after_a_lost_secret_key_a_new_sign_in_keeps_tokens_working(provider, wait, settings):
    _, agent = browser_and_agent(provider)
    settings.SECRET_KEY = "new"
    wait(hours=25)
    assert not is_in(agent)
    provider.sign_in()
    wait(hours=25)
    assert is_in(agent)


def test_an_agent_on_stdio_is_stopped_too(provider, wait):
    provider.sign_in()
    assert callers.caller_named("dana").user == dana()
    del provider.people["1"]
    wait(minutes=2)
    with pytest.raises(NotFound, match="suspended"):
        callers.caller_named("dana")


def test_the_database_gives_no_refresh_token_away(provider):
    provider.sign_in("a-long-refresh-token")
    assert "a-long-refresh-token" not in Identity.objects.get().refresh_token != ""
