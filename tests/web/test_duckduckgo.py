import pytest

from searchapp.web.duckduckgo import DuckDuckGo
from tests.support.stand_in import Reply
from tests.support.web_pages import (
    advert,
    duckduckgo_challenge,
    duckduckgo_empty,
    duckduckgo_page,
    organic,
    outcome,
    wrapped,
)


@pytest.fixture(autouse=True)
def _without_brave(ask, settings):
    settings.BRAVE_SEARCH_API_KEY = ""


@pytest.mark.parametrize(
    ("asked", "sent"),
    [
        ({"q": "a&b=c #1 C++"}, {"q": "a&b=c #1 C++", "kl": "wt-wt", "kp": "-1"}),
        ({"q": "!g css !important a!=b w!"}, {"q": '"!g" css "!important" a!=b "w!"'}),
        ({"country": "GB", "freshness": "month"}, {"kl": "uk-en", "df": "m"}),
        ({"country": "CH", "language": "fr"}, {"kl": "ch-fr"}),
        ({"language": "de"}, {"kl": "de-de"}),
        ({"country": "SG", "language": "zh"}, {"kl": "sg-en"}),
    ],
)
def test_the_request_is_an_honest_form(ask, duckduckgo, asked, sent):
    ask(**asked)
    (request,) = duckduckgo.requests
    assert {name: request.parameters[name] for name in sent} == sent
    assert (request.method, request.headers["User-Agent"][:11]) == ("POST", "HLD-Search/")


def test_the_limit_counts_results_not_ads_or_instant_answers(ask, duckduckgo):
    unmarked_ad = organic("Ad", "https://duckduckgo.com/y.js?ad=1")
    results = [organic(f"<b>Hit</b> {n}", f"https://{n}.example/jquery.js") for n in range(9)]
    duckduckgo.replies(duckduckgo_page(advert("Ad"), advert("Ad"), unmarked_ad, *results))
    assert [hit["title"] for hit in ask(limit=5).json()["results"]] == [
        f"Hit {n}" for n in range(5)
    ]


def test_a_link_is_unwrapped_exactly_once(ask, duckduckgo):
    target = "https://a.example/C%2B%2B?q=a%26b+c&uddg=x"
    direct = "https://b.example/l/?uddg=https%3A%2F%2Fc.example"
    links = [wrapped(target), direct, wrapped("javascript:alert(1)")]
    duckduckgo.replies(duckduckgo_page(*(organic("T", link) for link in links)))
    assert [hit["url"] for hit in ask().json()["results"]] == [target, direct]


def test_a_search_for_the_words_of_a_challenge_is_no_challenge(ask, duckduckgo):
    words = "anomaly.js challenge-form anomaly-modal no-results"
    page = duckduckgo_page(organic(words, "https://a.example/anomaly.js"), query=words)
    duckduckgo.replies(page, duckduckgo_empty(query=words))
    assert [len(ask(q=words).json()["results"]) for _ in range(2)] == [1, 0]
    assert outcome(ask()) == ("duckduckgo", [])


@pytest.mark.parametrize("status", [200, 202])
def test_an_empty_page_is_an_empty_answer(ask, duckduckgo, status):
    duckduckgo.replies(duckduckgo_empty(status=status))
    assert ask().json()["coverage"]["status"] == "complete"


@pytest.mark.parametrize(
    "reply",
    [duckduckgo_challenge(202), duckduckgo_challenge(200), Reply("No", 403), Reply(status=429)],
)
def test_a_block_is_never_no_results_and_is_not_pushed_against(ask, duckduckgo, reply):
    duckduckgo.replies(reply)
    first, second = ask(), ask()
    assert (first.status_code, outcome(first)) == (503, (None, ["blocked"]))
    assert (second.status_code, outcome(second)) == (503, (None, ["paused"]))
    assert len(duckduckgo.requests) == 1


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply("<ol><li><a href='https://a.example/'>New look</a></ol>"), "unknown_layout"),
        (Reply(""), "unknown_layout"),
        (duckduckgo_page(advert("Only an ad")), "unknown_layout"),
        (Reply(status=303, headers={"Location": "/elsewhere"}), "bad_reply"),
    ],
)
def test_an_unknown_page_is_an_error_without_a_pause(ask, duckduckgo, reply, reason):
    duckduckgo.replies(reply)
    assert [outcome(ask()) for _ in range(2)] == [(None, [reason])] * 2


def test_requests_are_paced_and_one_with_no_turn_in_time_says_so(ask, duckduckgo, monkeypatch):
    monkeypatch.setattr(DuckDuckGo, "seconds_between_requests", 60)
    assert [outcome(ask()) for _ in range(2)] == [("duckduckgo", []), (None, ["busy"])]
    assert len(duckduckgo.requests) == 1
