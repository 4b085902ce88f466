"""Invented replies in the shapes that Brave and DuckDuckGo use."""

from html import escape
from urllib.parse import quote

from tests.support.stand_in import Reply


def brave_results(*results, headers=None, **query):
    rows = [dict(zip(("title", "url", "description"), result, strict=False)) for result in results]
    body = {"type": "search", "query": {"original": "x", **query}}
    return Reply(body | ({"web": {"results": rows}} if rows else {}), headers=headers or {})


def brave_error(status, code, **meta):
    error = {"status": status, "code": code, "detail": "Words that vary.", "meta": meta}
    return Reply({"type": "ErrorResponse", "error": error}, status)


def wrapped(url):
    return f"//duckduckgo.com/l/?uddg={quote(url, safe='')}&rut=0a1b"


def organic(title, href, snippet="", classes="web-result "):
    return (
        f'<div class="result results_links {classes}"><h2><a class="result__a" '
        f'href="{escape(href)}">{title}</a></h2><a class="result__snippet">{snippet}</a></div>'
    )


def advert(title):
    href = wrapped("https://duckduckgo.com/y.js?ad_domain=shop.example")
    return organic(title, href, "Buy now", "result--ad")


def duckduckgo_page(*results, query="x", status=200):
    instant = '<div id="zero_click_abstract"><a href="https://instant.example/">Instant</a></div>'
    box = f'<input name="q" value="{escape(query)}">'
    return Reply(f'<html><body>{box}{instant}<div id="links">{"".join(results)}</div>', status)


def duckduckgo_empty(**options):
    box = '<div class="web-result result--no-result"><span class="no-results">None</span></div>'
    return duckduckgo_page(box, **options)


def duckduckgo_challenge(status=202):
    form = '<form id="challenge-form" action="//duckduckgo.com/anomaly.js?sv=html"></form>'
    return Reply(f'<html><body>{form}<div class="anomaly-modal__title">Prove it</div>', status)


def outcome(response):
    """Who answered, and the reason of each problem."""
    coverage = response.json()["coverage"]
    return coverage["strategy"], [problem["reason"] for problem in coverage["problems"]]


FROM_BRAVE = brave_results(("From Brave", "https://a.example/", "one"))
FROM_DUCKDUCKGO = duckduckgo_page(organic("From DuckDuckGo", "https://b.example/", "two"))
