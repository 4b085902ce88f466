"""The local results of a Query, what the page says about them, and the filters that it offers."""

import math
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from searchapp.access.context import Context
from searchapp.notes.records import parse_date
from searchapp.operations.search import Search, start_search
from searchapp.pages.search.form import Form
from searchapp.pages.search.groups import NoteResult, group_by_source
from searchapp.query.answers import Answer
from searchapp.query.query import Paging
from searchapp.query.tree import Filter
from searchapp.runtime import limits
from searchapp.search.facets import count_kinds, count_tags
from searchapp.search.narrowing import matches_a_file, names_something
from searchapp.search.summary import matching_note, nowhere_in, summarise
from searchapp.text.citation import Citation
from searchapp.text.matching import fold

_OTHER_MODES = {
    "exact": ("ranked", "Look for these words apart"),
    "regex": ("exact", "Search for it as plain text"),
    "ranked": ("regex", "Search for it as a regular expression"),
}
_LIKE_A_REGEX = re.compile(r"\.[*+]|\\[bdsw.]|\w\|\w|\[\w-\w|^\^|\$$")
_NARROWING = ("collection", "glob", "kind", "tag", "status", "case", "word")
# A count that takes longer is left for a request of its own, and typing never waits for one.
_SECONDS_TO_COUNT = 0.1
_OFFERED = 8
_OFFERED_ON_DEMAND = 50


class Section:
    """One layer's page of results. `first` and `last` number its hits, but not after a bare cursor.

    A cursor goes on where a page ended, whatever has changed since. The way back is by count.
    """

    def __init__(
        self, form: Form, layer: str, answer: Answer[Any], paging: Paging, shown: Sequence[object]
    ) -> None:
        self.answer, self.shown = answer, shown
        self.hits = answer.tally.total() if answer.tally else None
        self.first_url = form.url() if paging.skip or paging.cursor else None
        self.first = self.last = self.previous_url = None
        if paging.skip or not paging.cursor:
            self.first, self.last = paging.skip + 1, paging.skip + len(answer.results)
            back = paging.skip - paging.limit
            self.previous_url = form.url(more=layer, skip=back) if back > 0 else self.first_url
        self.next_url = answer.cursor and form.url(cursor=answer.cursor, more=layer, skip=self.last)


def results_of(form: Form, ctx: Context, search: Search, *, is_live: bool) -> dict[str, Any]:
    """Wait for Sources and notes, but not for the web, whose future is given as `web`."""
    # History, a reload and a restored tab all ask for what was only typed.
    with_web = not is_live and "typed" not in form.sent
    layers = [layer for layer in search.layers if with_web or layer != "web"]
    context: dict[str, Any] = {"web_on_submit": "web" in search.layers and not with_web}
    if not layers:
        return context
    # A layer that a filter leaves out is only mentioned if no other is left.
    passing = [layer for layer in layers if layer not in search.narrowing.left_out]
    seconds = math.inf if search.paging.count else 0 if is_live else _SECONDS_TO_COUNT
    paging = replace(search.paging, skip=form.skip, count=False, tally_seconds=seconds)
    search = replace(search, paging=paging, layers=passing if set(passing) - {"web"} else layers)
    started = time.perf_counter()
    answers, context["web"] = start_search(ctx, search)
    context["milliseconds"] = max(round((time.perf_counter() - started) * 1000), 1)
    if sources := answers.get("sources"):
        collections = ctx.collections(search.narrowing.collections)
        shown = group_by_source(sources.results, collections)
        context["sources"] = Section(form, "sources", sources, paging, shown)
        context["searched_collections"] = collections
        # Only an empty answer has counted them.
        context["skipped"] = sum((sources.coverage.skipped or {}).values())
        context["coverage"] = sources.coverage
        context["is_unfit"] = sources.coverage.fit in ("none", None)
        context["notes_lead"] = bool(matching_note(answers))
    if notes := answers.get("notes"):
        context["notes"] = Section(form, "notes", notes, paging, [*map(NoteResult, notes.results)])
        context["synced_at"] = notes.coverage.synced_at and parse_date(notes.coverage.synced_at)
    is_uncounted = any(answer.results and answer.tally is None for answer in answers.values())
    return context | {
        "search": search,
        "facets": _facets_of(form, ctx, answers),
        "faults": list(_faults_of(form, ctx, search, answers)),
        "is_uncounted": is_uncounted and seconds != math.inf,
        **_advice(form, search, answers),
    }


def _advice(form: Form, search: Search, answers: dict[str, Answer[Any]]) -> dict[str, Any]:
    summary, tree = summarise(answers.values()), search.tree
    statuses = {answer.coverage.status for answer in answers.values()}
    advice: dict[str, Any] = {
        "summary": summary,
        "nowhere": nowhere_in(form.layers),
        "is_empty": bool(answers) and not any(answer.results for answer in answers.values()),
        "is_complete": statuses <= {"complete"},
        "was_searched": statuses != {"unavailable"},
        "is_a_later_page": search.paging.cursor or search.paging.skip,
        "unfiltered_url": form.url(q=tree.without_filters(), **dict.fromkeys(_NARROWING)),
    }
    with suppress(ValueError):
        advice["citation"] = str(Citation.parse(form.query))
    if not advice["is_empty"]:
        return advice
    if summary.suggestion and summary.suggestion.query:
        words = [*(tree.at(typed.place) for typed in tree.filters), summary.suggestion.query]
        advice["loose_url"] = form.url(q=" ".join(words), mode="ranked")
    mode, label = _OTHER_MODES[search.query.mode]
    is_of_use = mode != "regex" or _LIKE_A_REGEX.search(form.query)
    steps = [(label, form.url(mode=mode))] if is_of_use else []
    if tree.filters or any(name in form.sent for name in _NARROWING):
        steps.append(("Drop the filters", advice["unfiltered_url"]))
    if tree.filters and search.query.mode != "ranked":
        steps.append(("Search for it all as text", form.url(literal="1")))
    if "web" not in search.layers and form.web_is_on:
        steps.append(("Search the web", form.url(layers="web")))
    return advice | {"next_steps": steps}


def _facets_of(form: Form, ctx: Context, answers: dict[str, Answer[Any]]) -> list[dict[str, Any]]:
    files = answers["sources"].tally or () if "sources" in answers else ()
    collections = Counter([name for name, _ in files])
    tags = count_tags(ctx, answers["notes"]) if "notes" in answers else Counter()
    spellings = {fold(tag): tag for tag in form.sent.getlist("tag")}
    tags = Counter({spellings.get(fold(tag), tag): n for tag, n in tags.items()})
    return [
        {"title": title, "unit": unit, "choices": choices[:_OFFERED], "further": choices[_OFFERED:]}
        for title, unit, choices in [
            ("Collections", "file", _choices(form, "collection", collections)),
            ("Kinds of file", "file", _choices(form, "kind", count_kinds(files), prefix=".")),
            ("Tags", "note", _choices(form, "tag", tags)),
        ]
        if choices
    ]


def _choices(form: Form, name: str, counts: Counter[str], prefix: str = "") -> list[dict[str, Any]]:
    """The link of one that is chosen drops it. `documents` is None until they are counted."""
    chosen = form.sent.getlist(name)
    others = sorted(counts.keys() - set(chosen), key=lambda value: (-counts[value], value))
    return [
        {
            "label": prefix + value,
            "documents": counts.get(value),
            "url": form.toggled(name, value),
            "is_chosen": value in chosen,
        }
        for value in [*chosen, *others[:_OFFERED_ON_DEMAND]]
    ]


def _faults_of(
    form: Form, ctx: Context, search: Search, answers: dict[str, Answer[Any]]
) -> Iterator[tuple[str, str]]:
    """Name each filter that nothing passes, with a link to the search without it."""
    tree, collections = search.tree, search.narrowing.collections

    def without(typed: Filter) -> str:
        start, end = typed.place
        return form.url(q=(tree.text[:start] + tree.text[end:].lstrip()).strip())

    # A ranked answer says this itself.
    for typed in tree.as_text if search.query.mode != "ranked" else ():
        yield f"Read {tree.at(typed.place)} as text, since it names nothing.", without(typed)
    globs = {glob: form.toggled("glob", glob) for glob in form.sent.getlist("glob")}
    globs |= {f.value: without(f) for f in tree.filters if f.name == "path" and not f.is_negated}
    # A hit shows that some file passes.
    if "sources" in answers and (len(globs) > 1 or not answers["sources"].results):
        place = f" in {', '.join(collections)}" if collections else ""
        for glob, url in list(globs.items())[: limits.FILTERS]:
            if not glob.startswith("!") and not matches_a_file(ctx, glob, collections):
                yield f"No file{place} matches the path {glob}.", url
    if "notes" in answers and not answers["notes"].results:
        for tag in form.sent.getlist("tag"):
            if not names_something(ctx, Filter("tag", tag, False, (0, 0))):
                yield f"No note has the tag {tag}.", form.toggled("tag", tag)
