"""Asking the providers in turn until one answers, within their pauses and throttles."""

import logging
import math
import re
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from urllib.parse import urlsplit

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from searchapp.models import Throttle, WebProvider
from searchapp.query.answers import OVERLOADED, Answer, Coverage, Problem, unavailable
from searchapp.runtime import limits
from searchapp.runtime.outbound import OutboundError
from searchapp.runtime.threads import in_thread
from searchapp.web.brave import Brave
from searchapp.web.duckduckgo import DuckDuckGo
from searchapp.web.provider import Found, Provider, ProviderFailure, WebHit
from searchapp.web.query import WebQuery

logger = logging.getLogger(__name__)

PROVIDERS: list[Provider] = [Brave(), DuckDuckGo()]

# Shares of the layer's time. A provider that has a fallback must leave it some.
_LAYER = 0.98
_ALL_PROVIDERS = 0.94
_ONE_ATTEMPT = 0.45
_LEFT_FOR_FALLBACK = 0.3
_SHORTEST_ATTEMPT = 0.06

_slots = threading.Semaphore(limits.CONCURRENT_WEB_SEARCHES)


class Throttled(Exception):
    def __init__(self, seconds: int) -> None:
        most = settings.HLD_WEB_SEARCHES_PER_MINUTE
        super().__init__(f"Web searches are limited to {most} a minute. Try again in {seconds} s.")
        self.seconds = seconds


class NotAsked(ProviderFailure):
    """We held the request back ourselves, which says nothing new about the provider."""


def web_is_on() -> bool:
    return not all(provider.why_off() for provider in PROVIDERS)


def search_web(query: WebQuery, throttle_key: str | None) -> Answer[WebHit]:
    """Raise Throttled when the caller has searched too often."""
    # A provider that hangs must not hold all the threads of a worker.
    if not _slots.acquire(blocking=False):
        return unavailable(OVERLOADED, "Too many web searches are waiting. Try again in a moment.")
    try:
        # Each attempt has a deadline, but waiting for a busy database has not.
        future = in_thread(partial(_search, query, throttle_key, time.monotonic()))
        return future.result(_LAYER * limits.WEB_SECONDS)
    except TimeoutError:
        return unavailable("deadline", "The web search was held up here, and ran out of time.")
    finally:
        _slots.release()


def _search(query: WebQuery, throttle_key: str | None, start: float) -> Answer[WebHit]:
    deadline = start + _ALL_PROVIDERS * limits.WEB_SECONDS
    providers = [provider for provider in PROVIDERS if not provider.why_off()]
    if not providers:
        why = "; ".join(str(provider.why_off()) for provider in PROVIDERS)
        return unavailable("off", f"Web search is turned off: {why}.")
    if throttle_key:
        _count_search(throttle_key)
    problems: list[Problem] = []
    sent = None
    for provider in providers:
        reserve = 0 if provider is providers[-1] else _LEFT_FOR_FALLBACK * limits.WEB_SECONDS
        try:
            found = _ask(provider, query, deadline - reserve)
        except NotAsked as held:
            problems.append(Problem(held.reason, held.detail, provider=provider.name))
        except ProviderFailure as failure:
            sent, detail = query.text, f"{provider.label} {failure.detail}."
            problems.append(Problem(failure.reason, detail, provider=provider.name))
        else:
            coverage = Coverage(provider.name, problems=problems + found.remarks)
            coverage.corrected_query = found.corrected_query or None
            coverage.sent_query = query.text
            return Answer(_merged(found.hits)[: query.limit], coverage)
    return Answer([], Coverage(None, "unavailable", problems, sent_query=sent))


def _count_search(key: str) -> None:
    """Count a web search against the caller with this key."""
    now = timezone.now()
    Throttle.objects.filter(resets_at__lte=now).delete()
    with transaction.atomic():
        minute, _ = Throttle.objects.select_for_update().get_or_create(
            caller=key, defaults={"resets_at": now + timedelta(minutes=1)}
        )
        if minute.used >= settings.HLD_WEB_SEARCHES_PER_MINUTE:
            raise Throttled(max(1, math.ceil((minute.resets_at - now).total_seconds())))
        minute.used += 1
        minute.save()


def _ask(provider: Provider, query: WebQuery, deadline: float) -> Found:
    try:
        return _ask_once(provider, query, deadline)
    except ProviderFailure as failure:
        if failure.seconds_between_requests:
            with suppress(NotAsked):
                return _ask_once(provider, query, deadline)
        raise


def _ask_once(provider: Provider, query: WebQuery, deadline: float) -> Found:
    _wait_for_turn(provider, deadline - _SHORTEST_ATTEMPT * limits.WEB_SECONDS)
    seconds = min(deadline - time.monotonic(), _ONE_ATTEMPT * limits.WEB_SECONDS)
    try:
        found = provider.search(query, seconds)
    except ProviderFailure as error:
        failure = error
    except OutboundError as error:
        failure = ProviderFailure(error.reason, str(error))
    except Exception:
        # A fault in one provider's reader must not cost the fallback.
        logger.exception("The reply of %s could not be read.", provider.label)
        failure = ProviderFailure("bad_reply", "sent a reply that could not be read")
    else:
        with _state_of(provider) as state:
            state.last_answer_at = timezone.now()
            _keep_pace(state, found.seconds_between_requests)
        return found
    _record_failure(provider, failure)
    raise failure


@contextmanager
def _state_of(provider: Provider) -> Iterator[WebProvider]:
    """Lock the row that all workers share, and save it afterwards."""
    with transaction.atomic():
        state, _ = WebProvider.objects.select_for_update().get_or_create(name=provider.name)
        yield state
        state.save()


def _wait_for_turn(provider: Provider, latest: float) -> None:
    """Sleep until the provider may be asked, unless that is after the monotonic time `latest`."""
    with _state_of(provider) as state:
        _refuse_if_paused(state)
        now = timezone.now()
        turn = max(now, state.next_request_at)
        wait = (turn - now).total_seconds()
        if time.monotonic() + wait > latest:
            raise NotAsked("busy", f"{provider.label} had no turn free in time for this Query.")
        pace = max(state.seconds_between_requests, provider.seconds_between_requests)
        state.next_request_at = turn + timedelta(seconds=pace)
    if wait:
        time.sleep(wait)
        # The request ahead of ours may have met a challenge meanwhile.
        _refuse_if_paused(WebProvider.objects.get(name=provider.name))


def _record_failure(provider: Provider, failure: ProviderFailure) -> None:
    logger.warning("%s %s.", provider.label, failure.detail)
    with _state_of(provider) as state:
        repeated = state.is_failing and state.last_error_reason == failure.reason
        if failure.pause and (repeated or not failure.pause_if_repeated):
            state.paused_until = timezone.now() + failure.pause
        elif state.is_paused:
            # Keep the error that explains the pause.
            return
        _keep_pace(state, failure.seconds_between_requests)
        state.last_error = f"{provider.label} {failure.detail}."
        state.last_error_reason, state.last_error_at = failure.reason, timezone.now()


def _keep_pace(state: WebProvider, seconds: float | None) -> None:
    if seconds:
        state.seconds_between_requests = seconds
        soonest = timezone.now() + timedelta(seconds=seconds)
        state.next_request_at = max(state.next_request_at, soonest)


def _refuse_if_paused(state: WebProvider) -> None:
    if state.is_paused:
        until = f"{state.paused_until:%Y-%m-%d %H:%M} UTC"
        raise NotAsked("paused", f"{state.last_error} It is not asked again until {until}.")


def _merged(hits: Iterable[WebHit]) -> list[WebHit]:
    """Keep the first of each page, and only links that are safe to click."""
    pages: dict[tuple[str, str, str], WebHit] = {}
    for hit in hits:
        if page := _page_of(hit.url):
            first = pages.get(page, hit)
            pages[page] = replace(
                first, title=first.title or first.url, snippet=first.snippet or hit.snippet
            )
    return list(pages.values())


def _page_of(url: str) -> tuple[str, str, str] | None:
    with suppress(ValueError):
        link = urlsplit(url)
        if link.hostname and re.fullmatch("(?i:https?)://[^\x00-\x1f\x7f\ud800-\udfff]+", url):
            return link.netloc.lower(), link.path.rstrip("/"), link.query
    return None
