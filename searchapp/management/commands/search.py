from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.core.management import CommandError

from searchapp.access.context import Context
from searchapp.management.api_command import ApiCommand, status_of_grep
from searchapp.management.base import read_input
from searchapp.management.display import Display
from searchapp.management.indexing import extract_with_progress, index_for_ranking
from searchapp.operations import table
from searchapp.operations.payloads import Listed, coverages
from searchapp.operations.search import search_of
from searchapp.operations.table import Layers
from searchapp.query.answers import Answer
from searchapp.query.parameters import WebOptions
from searchapp.query.pastes import shortened
from searchapp.query.query import Values
from searchapp.runtime import limits
from searchapp.runtime.errors import InvalidInput
from searchapp.search.summary import nowhere_in, summarise


class Command(ApiCommand[Layers]):
    help = "Search Sources, notes and the web."
    examples = (
        "hldsearch search DEP-1042",
        "hldsearch search --mode ranked 'how do I roll back?'",
        "hldsearch search --mode regex 'DEP-\\d+' --glob '*.md' --context 2",
    )
    operation = table.search
    cursor_options = "--cursor"
    left_out = tuple(WebOptions.declared())
    special = {
        "q": {"metavar": "QUERY", "help": "put -- before an option; if ranked, - reads stdin"},
        "limit": {"help": f"hits for each layer (default: {limits.DEFAULT_RESULTS})"},
    }

    def arranged(self, arguments: list[str]) -> list[str]:
        """Take a first word like `--force` or `-v` as the Query, unless it is our option."""
        first = arguments[0] if arguments else ""
        ours = ("-h", "--help", "--json", *(f"--{name}" for name in self.fields))
        if first.startswith("-") and first.partition("=")[0] not in ours and "--" not in arguments:
            return [*arguments[1:], "--", first]
        return arguments

    def prepare(self, ctx: Context, values: Values) -> None:
        search = search_of(ctx, values)
        # The web is reached with the command's own keys and proxies, and must be asked only once.
        self.decline_if("web" in search.layers)
        if not self.is_relayed:
            # Even if a filter leaves Sources out, a word may be said to stand in none of them.
            named = search.narrowing.collections
            collections = ctx.collections(named) if "sources" in search.layers else []
            extract_with_progress(self, collections)
            if search.query.mode == "ranked":
                index_for_ranking(self, collections, notes="notes" in search.layers)

    def might_differ(self, answer: Layers) -> bool:
        if answer.sources and answer.sources.coverage.status != "complete":
            return True
        reasons = ("deadline", "error", "not_indexed_yet")
        return any(coverage.has(reason) for coverage in coverages(answer) for reason in reasons)

    def answer(self) -> Layers:
        if self.given["q"] == "-" and self.options["mode"] == "ranked":
            self.given["q"] = shortened(read_input("-"))
        is_for_a_person = self.stdout.isatty() and not self.options["json"]
        may_rank = is_for_a_person and not self.given.keys() & {"mode", "cursor"}
        if may_rank and ("\n" in self.given["q"] or len(self.given["q"]) > limits.QUERY_CHARACTERS):
            self.given["mode"], self.cursor_options = "ranked", "--mode ranked --cursor"
            self.remark("That cannot be searched for as one line, so --mode ranked is used.")
            return self.ask(self.given)
        exact = self.ask(self.given)
        local = {name: layer for name, layer in exact.searched.items() if name != "web"}
        if may_rank and local and status_of_grep([*local.values()]):
            # What ranking cannot take leaves the exact answer standing.
            with suppress(InvalidInput, CommandError):
                return replace(self._ranked_instead_of(local), web=exact.web)
        return exact

    def _ranked_instead_of(self, exact: dict[str, Listed[Any]]) -> Layers:
        ranked = self.ask(self.given | {"mode": "ranked", "layers": list(exact)})
        self.remark("Nothing was found exactly as typed, so this is the answer of --mode ranked.")
        self.cursor_options = "--mode ranked --cursor"
        for name, layer in ranked.searched.items():
            if exact[name].coverage.status != "complete":
                layer.coverage.missed_too(exact[name].coverage)
        return ranked

    def show(self, answer: Layers) -> None:
        display = Display(self)
        for layer in answer.searched.values():
            display.fit(layer.coverage)
            display.hits(layer)
        for line in [*_cited(answer), *_advice(answer.searched, count=self.options["count"])]:
            self.remark(line)
        for name, layer in answer.searched.items():
            if layer.coverage.sent_query:
                self.remark(f"Sent to the web: {layer.coverage.sent_query}")
            self.remark_on(layer.coverage)
            if layer.cursor:
                self.remark(f"For more {name}, add {self.cursor_options} {layer.cursor}")

    def exit_status(self, answer: Layers) -> int:
        # That notes have no regex search is no error in a search that did not ask for them.
        layers, is_named = answer.searched.values(), "layers" in self.given
        return status_of_grep([a for a in layers if is_named or not a.coverage.has("regex")])


def _advice(answers: dict[str, Listed[Any]], *, count: bool) -> Iterator[str]:
    found = any(answer.results for answer in answers.values())
    summary = summarise([Answer(answer.results, answer.coverage) for answer in answers.values()])
    if summary.read_as and summary.read_as.detail:
        yield summary.read_as.detail
    if summary.missing_terms:
        yield f"{nowhere_in(answers)}: {', '.join(summary.missing_terms)}"
    if summary.outside_filter:
        yield f"Only outside the filters: {', '.join(summary.outside_filter)}"
    if summary.did_you_mean:
        yield f"Did you mean: {summary.did_you_mean}"
    for typed, others in summary.synonyms.items():
        yield f"{typed} also finds: {', '.join(others)}"
    if not found and summary.suggestion:
        yield summary.suggestion.detail.partition(" `")[0] + " Try --mode ranked."
    for layer, answer in answers.items():
        if count and answer.count is not None:
            yield f"Hits in {layer}: {answer.count:,}"


def _cited(answer: Layers) -> Iterator[str]:
    hits = answer.sources.results if answer.sources else []
    cited = {f"{hit.collection}/{hit.source_path}": hit.citing_notes for hit in hits}
    for place, notes in cited.items():
        if notes:
            yield f"Notes that cite {place}: {notes}. `hldsearch read --about` shows them."
