import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.utils import timezone

from searchapp.models import WebProvider
from tests.support.stand_in import Reply, StandIn
from tests.support.web_pages import FROM_BRAVE, FROM_DUCKDUCKGO, brave_error, brave_results, outcome

BAD_KEY = brave_error(422, "SUBSCRIPTION_TOKEN_INVALID")
TOO_SOON = brave_error(429, "RATE_LIMITED", rate_limit=1, quota_limit=2000)


@pytest.mark.parametrize(
    ("asked", "sent", "problems"),
    [
        ({"q": "a&b=c #1 C++ é"}, {"q": "a&b=c #1 C++ é", "count": "20"}, []),
        ({"limit": 500, "freshness": "week"}, {"count": "20", "freshness": "pw"}, []),
        ({"limit": 3, "freshness": "pd"}, {"count": "3", "freshness": "pd"}, []),
        ({"country": "de", "language": "de-AT"}, {"country": "DE", "search_lang": "de"}, []),
        (
            {"language": "pt_BR", "safesearch": "off"},
            {"search_lang": "pt-br", "safesearch": "off"},
            [],
        ),
        (
            {"country": "SG", "language": "zh"},
            {"country": "ALL", "search_lang": "zh-hans"},
            ["option_not_applied"],
        ),
        ({"language": "tlh"}, {"search_lang": None}, ["option_not_applied"]),
        ({"q": "find -mtime +7"}, {"q": "find -mtime +7", "operators": "false"}, []),
        ({"q": "NOT NULL AND DEFAULT"}, {"operators": "false"}, []),
        ({"q": "etcd site:etcd.io -site:x.example"}, {"operators": None}, []),
        ({"q": "ls -l site:gnu.org"}, {"operators": "false"}, []),
    ],
)
def test_parameters_are_encoded_and_kept_inside_its_lists(ask, brave, asked, sent, problems):
    assert outcome(ask(**asked)) == ("brave", problems)
    (request,) = brave.requests
    assert {name: request.parameters.get(name) for name in sent} == sent
    assert request.headers["X-Subscription-Token"] == "secret-brave-key"


@pytest.mark.parametrize("web", [{}, {"web": None}, {"web": {}}, {"web": {"results": []}}])
def test_a_narrow_query_is_an_empty_answer_not_a_failure(ask, brave, web):
    brave.replies(Reply({"type": "search", "query": {"original": "x"}, **web}))
    response = ask()
    assert (response.json()["results"], outcome(response)) == ([], ("brave", []))


def test_markup_and_entities_become_text_once(ask, brave):
    snippet = "Use <strong>&lt;b&gt;</strong>, it&#x27;s &amp;amp;\n a < b"
    brave.replies(brave_results(("Q&amp;A", "https://a.example/?a=1&copy=2", snippet)))
    (hit,) = ask().json()["results"]
    assert (hit["title"], hit["snippet"]) == ("Q&A", "Use <b>, it's &amp; a < b")
    assert hit["url"] == "https://a.example/?a=1&copy=2"


def test_a_corrected_spelling_is_shown(ask, api, brave):
    brave.replies(brave_results(("T", "https://a.example/"), altered="kubernetes"))
    assert ask().json()["coverage"]["corrected_query"] == "kubernetes"
    assert b"<strong>kubernetes</strong>" in api.get("/web/?q=kubernets").getvalue()


def test_only_http_links_are_kept_and_duplicates_merge(ask, brave):
    unsafe = [
        "javascript:alert(1)",
        "data:text/html,x",
        "//b.example",
        "https://",
        "http://[",
        None,
    ]
    brave.replies(
        brave_results(
            *(("Unsafe", url) for url in unsafe),
            ("First", "https://a.example/page"),
            ("Again", "http://A.example/page/#top", "snippet"),
            ("Other", "https://a.example/page?v=2"),
        )
    )
    hits = ask().json()["results"]
    assert [(hit["title"], hit["snippet"]) for hit in hits] == [("First", "snippet"), ("Other", "")]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (brave_error(422, "VALIDATION", errors=[{"loc": ["query", "country"]}]), "bad_parameter"),
        (brave_error(422, "VALIDATION"), "bad_parameter"),
        (brave_error(400, "OPTION_NOT_IN_PLAN", component="authentication"), "bad_parameter"),
        (Reply("<html>Down</html>", 503), "server_error"),
        (Reply("<html>Sign in to the Wi-Fi</html>"), "bad_reply"),
        (Reply({"status": "ok"}), "bad_reply"),
        (Reply({"web": {"results": [{"link": "renamed"}]}}), "bad_reply"),
        (Reply(b"\x1f\x8bcut", headers={"Content-Encoding": "gzip"}), "bad_reply"),
        (Reply(" " * 3_000_000), "too_large"),
    ],
)
def test_these_failures_cost_only_their_own_query(ask, brave, reply, reason):
    brave.replies(reply, reply, FROM_BRAVE)
    assert [outcome(ask()) for _ in range(3)] == [*[("duckduckgo", [reason])] * 2, ("brave", [])]


@pytest.mark.parametrize(
    "reply",
    [
        brave_error(429, "QUOTA_LIMITED", rate_limit=1, quota_limit=2000),
        brave_error(402, "USAGE_LIMIT_EXCEEDED"),
        Reply("Payment required", 402),
    ],
)
def test_a_spent_quota_pauses_it_for_hours(ask, brave, reply):
    brave.replies(reply)
    assert [outcome(ask()), outcome(ask())] == [
        ("duckduckgo", ["quota"]),
        ("duckduckgo", ["paused"]),
    ]
    assert len(brave.requests) == 1
    assert WebProvider.objects.get(name="brave").paused_until > timezone.now() + timedelta(hours=1)


def test_one_stray_bad_key_reply_pauses_nothing(ask, brave):
    brave.replies(BAD_KEY, FROM_BRAVE, BAD_KEY, FROM_BRAVE)
    assert [outcome(ask())[0] for _ in range(4)] == ["duckduckgo", "brave"] * 2


@pytest.mark.parametrize(
    "reply",
    [
        BAD_KEY,
        brave_error(422, "VALIDATION", errors=[{"loc": ["header", "x-subscription-token"]}]),
        Reply("Forbidden: secret-brave-key", 403),
    ],
)
def test_a_bad_key_is_reported_paused_and_tried_again_later(ask, brave, caplog, reply):
    brave.replies(reply, reply, FROM_BRAVE)
    responses = [ask() for _ in range(3)]
    assert [outcome(response)[1] for response in responses] == [
        ["bad_key"],
        ["bad_key"],
        ["paused"],
    ]
    told = [caplog.text, str(list(WebProvider.objects.values())), *(r.text for r in responses)]
    assert all("BRAVE_SEARCH_API_KEY" in text and "secret-brave-key" not in text for text in told)
    WebProvider.objects.update(paused_until=timezone.now())
    assert outcome(ask()) == ("brave", [])


@pytest.mark.parametrize("key", ["secret\nkey", "secret’key"])
def test_a_key_that_cannot_be_sent_is_not_repeated(ask, settings, caplog, key):
    settings.BRAVE_SEARCH_API_KEY = key
    response = ask()
    assert outcome(response) == ("duckduckgo", ["bad_key"])
    assert "secret" not in response.text + caplog.text


def test_a_redirect_is_not_followed_so_the_key_stays(ask, brave):
    with StandIn() as elsewhere:
        brave.replies(Reply(status=302, headers={"Location": elsewhere.url}))
        assert outcome(ask()) == ("duckduckgo", ["bad_reply"])
        assert elsewhere.requests == []


def test_a_monthly_remainder_of_zero_means_no_cap(ask, brave):
    headers = {"X-RateLimit-Limit": "50, 0", "X-RateLimit-Remaining": "49, 0"}
    brave.replies(brave_results(("T", "https://a.example/"), headers=headers))
    assert [outcome(ask()) for _ in range(3)] == [("brave", [])] * 3
    assert len({request.port for request in brave.requests}) == 1


def test_a_limit_a_second_is_retried_only_once(ask, brave):
    brave.replies(brave_error(429, "RATE_LIMITED", rate_limit=50))
    assert (outcome(ask()), len(brave.requests)) == (("duckduckgo", ["rate_limited"]), 2)


@pytest.mark.both_databases
def test_five_queries_at_once_share_a_one_a_second_key_across_workers(brave, duckduckgo, hldsearch):
    arrivals = [-1.0]

    def one_a_second(request):
        with brave.lock:
            arrivals.append(time.monotonic())
            return TOO_SOON if arrivals[-1] - arrivals[-2] < 1 else FROM_BRAVE

    brave.replies(one_a_second)
    duckduckgo.replies(FROM_DUCKDUCKGO)
    urls = {"HLD_BRAVE_URL": brave.url, "HLD_DUCKDUCKGO_URL": duckduckgo.url}
    server = hldsearch.serve("--public-read", "--workers=2", BRAVE_SEARCH_API_KEY="key", **urls)
    with ThreadPoolExecutor(5) as threads:
        responses = list(threads.map(server.http.get, ["/api/web/search/?q=x"] * 5))
    assert [len(response.json()["results"]) for response in responses] == [1] * 5
    # On a slow machine the last turns come too late, and those Queries fall back.
    assert [outcome(response)[0] for response in responses].count("brave") >= 3
    assert outcome(server.http.get("/api/web/search/?q=x")) == ("brave", [])
