import socket
import threading

import pytest
from django.core import serializers
from django.db import transaction

from searchapp.models import Throttle, WebProvider
from searchapp.runtime import limits
from searchapp.web import search
from searchapp.web.provider import Found, Provider, WebHit
from tests.support.web_pages import FROM_BRAVE, brave_error, duckduckgo_challenge, outcome

pytestmark = pytest.mark.both_databases

PROVIDERS = "/admin/searchapp/webprovider/"


@pytest.mark.parametrize(
    "start",
    [b"", b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n"],
)
def test_a_reply_that_drips_for_ever_is_given_up(ask, brave, monkeypatch, start):
    monkeypatch.setattr(limits, "WEB_SECONDS", 2.0)

    def drip(request):
        yield start
        while not brave.closing.wait(0.02):
            yield b"x" if start else b""

    brave.replies(drip)
    assert outcome(ask()) == ("duckduckgo", ["timeout"])


def test_a_provider_that_is_down_is_named(ask, settings):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        settings.HLD_BRAVE_URL = f"http://127.0.0.1:{closed.getsockname()[1]}/"
        (problem,) = ask().json()["coverage"]["problems"]
    assert (problem["provider"], problem["reason"]) == ("brave", "unreachable")


def test_a_locked_database_cannot_hold_the_layer_past_its_deadline(ask, monkeypatch):
    ask()
    monkeypatch.setattr(limits, "WEB_SECONDS", 0.5)
    before = set(threading.enumerate())
    with transaction.atomic():
        WebProvider.objects.update(last_error="")
        assert outcome(ask()) == (None, ["deadline"])
    for abandoned in set(threading.enumerate()) - before:
        abandoned.join()


def test_neither_results_nor_queries_are_stored(ask, brave):
    ask(q="a private query")
    ask(q="a private query")
    stored = serializers.serialize("json", [*WebProvider.objects.all(), *Throttle.objects.all()])
    assert [words for words in ("private", "From Brave", "a.example") if words in stored] == []
    assert len(brave.requests) == 2


def test_the_admin_shows_each_state_and_lifts_a_pause(ask, brave, duckduckgo, admin_client):
    assert admin_client.get(PROVIDERS).text.count("Not asked yet") == 2
    brave.replies(brave_error(402, "USAGE_LIMIT_EXCEEDED"), FROM_BRAVE)
    duckduckgo.replies(duckduckgo_challenge())
    ask()
    page = admin_client.get(PROVIDERS).text
    assert (page.count("Paused until"), "spend cap" in page, "blocking" in page) == (2, True, True)
    admin_client.post(PROVIDERS, {"action": "lift_pause", "_selected_action": "brave"})
    assert outcome(ask()) == ("brave", [])
    assert "Working" in admin_client.get(PROVIDERS).text


def test_a_new_provider_is_one_class_and_one_line(ask, monkeypatch):
    class Wiki(Provider):
        name, label = "wiki", "The wiki"

        def why_off(self):
            return None

        def search(self, query, seconds):
            title = {"x": "Known"}[query.text]
            return Found([WebHit(title, "https://wiki.example/", "", self.name)])

    monkeypatch.setattr(search, "PROVIDERS", [Wiki(), *search.PROVIDERS])
    assert outcome(ask()) == ("wiki", [])
    assert outcome(ask(q="what breaks its reader")) == ("brave", ["bad_reply"])
