from tests.support.stand_in import Reply
from tests.support.web_pages import outcome


def test_brave_answers_first(ask, duckduckgo):
    hit = {
        "title": "From Brave",
        "url": "https://a.example/",
        "snippet": "one",
        "provider": "brave",
    }
    response = ask()
    assert (response.json()["results"], outcome(response)) == ([hit], ("brave", []))
    assert duckduckgo.requests == []


def test_without_a_key_duckduckgo_answers_and_that_is_no_problem(ask, brave, settings):
    settings.BRAVE_SEARCH_API_KEY = ""
    assert (outcome(ask()), brave.requests) == (("duckduckgo", []), [])


def test_a_failure_of_brave_is_named_beside_the_fallback(ask, brave):
    brave.replies(Reply("Bad gateway", 502))
    response = ask()
    assert response.json()["results"][0]["title"] == "From DuckDuckGo"
    assert outcome(response) == ("duckduckgo", ["server_error"])


def test_when_both_fail_the_layer_is_unavailable(ask, brave, duckduckgo):
    brave.replies(Reply(status=500))
    duckduckgo.replies(Reply(status=403))
    response = ask()
    assert (response.status_code, outcome(response)) == (503, (None, ["server_error", "blocked"]))


def test_with_both_turned_off_it_says_so(api):
    response = api.get("/api/web/search/?q=x")
    assert (response.status_code, outcome(response)) == (503, (None, ["off"]))


def test_each_caller_has_a_number_of_searches_a_minute(ask, api, client, settings, brave):
    settings.HLD_WEB_SEARCHES_PER_MINUTE, settings.HLD_PUBLIC_READ = 2, True
    assert [ask().status_code for _ in range(3)] == [200, 200, 429]
    assert 0 < int(ask()["Retry-After"]) <= 60
    combined = api.get("/api/search/?q=x&layers=notes,web").json()
    assert combined["web"]["coverage"]["problems"][0]["reason"] == "throttled"
    assert [client.get("/api/web/search/?q=x").status_code for _ in range(3)] == [200, 200, 429]
    assert len(brave.requests) == 4
