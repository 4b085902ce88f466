"""The local results of a Query, and what the page says about them."""

import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from searchapp.core.answers import Answer
from searchapp.core.citation import Citation
from searchapp.notes.hits import NoteHit
from searchapp.notes.records import parse_date
from searchapp.pages.form import Form
from searchapp.pages.groups import group_by_source, shown_rows
from searchapp.ranking.summary import summarise
from searchapp.services.access import Caller
from searchapp.services.collections import collections_for
from searchapp.services.search import Search, start_search

_OTHER_MODES = {
    "exact": ("ranked", "Look for these words apart"),
    "regex": ("exact", "Search for it as plain text"),
    "ranked": ("regex", "Search for it as a regular expression"),
}
_NARROWING = ("collection", "glob", "tag", "status", "case", "word")
_NOTE_ROWS = 4


class Results(NamedTuple):
    context: dict[str, Any]
    search: Search | None = None
    web: Future[Answer[Any]] | None = None


def results_of(form: Form, caller: Caller, search: Search, *, with_web: bool) -> Results:
    """Wait for Sources and notes, but not for the web."""
    layers = [layer for layer in search.layers if with_web or layer != "web"]
    context: dict[str, Any] = {"web_on_submit": "web" in search.layers and not with_web}
    if not layers:
        return Results(context)
    # A layer that a filter leaves out is only mentioned if no other is left.
    passing = [layer for layer in layers if layer not in search.narrowing.left_out]
    search = replace(search, layers=passing if set(passing) - {"web"} else layers)
    started = time.perf_counter()
    futures = start_search(caller, search)
    web = futures.pop("web", None)
    answers = {layer: future.result() for layer, future in futures.items()}
    context["milliseconds"] = max(round((time.perf_counter() - started) * 1000), 1)
    if "sources" in answers:
        collections = collections_for(caller, search.narrowing.collections)
        groups = group_by_source(answers["sources"].results, collections)
        context["sources"] = _section(form, "sources", answers, groups)
        context["searched_collections"] = [collection.name for collection in collections]
    if "notes" in answers:
        context["notes"] = _section(form, "notes", answers, [*map(_note, answers["notes"].results)])
        synced = answers["notes"].coverage.synced_at
        context["synced_at"] = parse_date(synced) if synced else None
    return Results(
        context | _advice(form, search, answers) | {"waits_for_web": bool(web)}, search, web
    )


def _section(form: Form, layer: str, answers: dict[str, Answer[Any]], shown: Any) -> dict[str, Any]:
    answer = answers[layer]
    next_url = form.url(cursor=answer.cursor, more=layer) if answer.cursor else None
    return {"answer": answer, "shown": shown, "next_url": next_url}


def _note(hit: NoteHit) -> dict[str, Any]:
    rows = shown_rows(hit.line_number, hit.text, hit.spans, _NOTE_ROWS)
    subject = rows.pop() if hit.line_number == 0 else None
    return {"hit": hit, "subject": subject, "rows": [row for row in rows if row.text.strip()]}


def _advice(form: Form, search: Search, answers: dict[str, Answer[Any]]) -> dict[str, Any]:
    summary = summarise(answers.values())
    statuses = {answer.coverage.status for answer in answers.values()}
    advice: dict[str, Any] = {
        "summary": summary,
        "is_empty": bool(answers) and not any(answer.results for answer in answers.values()),
        "is_complete": statuses <= {"complete"},
        "was_searched": statuses != {"unavailable"},
        "without_notes": form.mode == "regex" and "notes" in form.chosen_layers,
    }
    if summary.did_you_mean:
        advice["mended_url"] = form.url(q=summary.did_you_mean)
    if summary.read_as and summary.read_as.detail and not search.tree.is_literal:
        advice["as_typed_url"] = form.url(literal="1")
    if summary.outside_filter:
        advice["unfiltered_url"] = _unfiltered_url(form, search)
    if summary.suggestion and summary.suggestion.query:
        advice["loose_url"] = form.url(q=summary.suggestion.query, mode="ranked")
    with suppress(ValueError):
        advice["citation"] = str(Citation.parse(form.query))
    if advice["is_empty"]:
        advice["next_steps"] = _next_steps(form, search, answers)
    return advice


def _unfiltered_url(form: Form, search: Search) -> str:
    return form.url(q=search.tree.without_filters(), **dict.fromkeys(_NARROWING))


def _next_steps(
    form: Form, search: Search, answers: dict[str, Answer[Any]]
) -> list[tuple[str, str]]:
    mode, label = _OTHER_MODES[search.query.mode]
    steps = [(label, form.url(mode=mode))]
    if search.tree.filters or any(name in form.sent for name in _NARROWING):
        steps.append(("Drop the filters", _unfiltered_url(form, search)))
    if search.tree.filters and search.query.mode != "ranked":
        steps.append(("Search for it all as text", form.url(literal="1")))
    if "web" not in search.layers:
        steps.append(("Search the web", form.url(layers="web")))
    if "sources" in answers:
        skipped = sum((answers["sources"].coverage.skipped or {}).values())
        count = f" ({skipped:,})" if skipped else ""
        scope = "".join(f"&collection={name}" for name in search.narrowing.collections)
        steps.append(
            (f"See the files that are not searchable{count}", f"/files/?skipped=true{scope}")
        )
    return steps
