import sys
from collections.abc import Sequence
from typing import Any, get_args

from django.core.management.base import CommandParser

from searchapp.access.callers import OPERATOR
from searchapp.access.collections import collections_for
from searchapp.management.base import NOTHING_FOUND, HLDCommand, fail, read_input
from searchapp.management.indexing import extract_with_progress, index_for_ranking
from searchapp.operations.evaluation import Outcome, evaluate, metrics, metrics_by_kind, read_cases
from searchapp.operations.shared_index import leadership
from searchapp.query.query import Mode
from searchapp.sources.index import freshness

_PATHS_SHOWN = 3


class Command(HLDCommand):
    help = "Score a mode of search against an Evaluation Set."
    reads_sources = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "set", metavar="SET.jsonl", help='lines or a list of {"query", "expected_sources"}'
        )
        parser.add_argument("--collection", required=True, action="append", help="repeatable")
        parser.add_argument(
            "--mode", choices=get_args(Mode), default="ranked", help="default: %(default)s"
        )
        parser.add_argument("--min-ndcg", type=float, metavar="X", help="exit with 1 below this")
        parser.add_argument("--json", action="store_true", help="print every Query's outcome")

    def handle(self, *args: Any, **options: Any) -> None:
        least = options["min_ndcg"] or 0
        if not 0 <= least <= 1:
            raise fail("--min-ndcg must be from 0 to 1.")
        cases = read_cases(read_input(options["set"]))
        collections = collections_for(OPERATOR, options["collection"])
        for collection in collections:
            collection.require_root()
        indexed = collections if options["mode"] == "ranked" else []
        extract_with_progress(self, collections)
        index_for_ranking(self, indexed)
        outcomes = []
        # With a tracker, each Query is spared comparing every file with the index.
        with freshness.kept(indexed, leadership()):
            for outcome in evaluate(cases, collections, options["mode"]):
                outcomes.append(outcome)
                self.progress(f"{len(outcomes):,} of {len(cases):,} Queries")
        self._warn(outcomes)
        scores = metrics(outcomes)
        if options["json"]:
            queries = [outcome.as_json() for outcome in outcomes]
            self.say_json(scores | {"kinds": metrics_by_kind(outcomes), "queries": queries})
        else:
            self._report(outcomes, scores)
        if (ndcg := scores["ndcg_at_10"] or 0) < least:
            self.remark(f"nDCG@10 is {ndcg:.4f}, below the required {least:g}.")
            sys.exit(NOTHING_FOUND)

    def _warn(self, outcomes: Sequence[Outcome]) -> None:
        for outcome in outcomes:
            for path in outcome.absent:
                self.remark(f"Warning: {outcome.case.place} expects {path}, which is not a Source.")
        for problem in dict.fromkeys(p for outcome in outcomes for p in outcome.problems):
            self.remark(f"Warning: {problem}")

    def _report(self, outcomes: Sequence[Outcome], scores: dict[str, float | None]) -> None:
        for outcome in outcomes:
            if outcome.is_right(1) and outcome.evidence_found is not False:
                continue
            self.say(f"Miss: {outcome.case.query}")
            if outcome.is_right(1):
                self.say(f"  No passage shown holds {outcome.case.evidence!r}")
            else:
                place = f"came at {outcome.rank}" if outcome.rank else "not in the first 10"
                under = f" under {outcome.case.heading!r}" if outcome.case.heading else ""
                expected = outcome.expected and f"{_few(outcome.expected)}{under} ({place})"
                fit = f" (fit: {outcome.fit})" if outcome.found and outcome.fit else ""
                self.say(f"  expected  {expected or 'nothing that fits'}")
                self.say(f"  instead   {_few(list(outcome.found)) or 'nothing'}{fit}")
            self.say("")
        kinds = metrics_by_kind(outcomes)
        columns = [("all", {"queries": len(outcomes), **scores}), *kinds.items()]
        if kinds:
            self.say(" " * 13 + "".join(f"  {kind:>6}" for kind, _ in columns))
        for name in ("queries", *scores):
            cells = (f"  {_shown(row[name]):>{max(len(kind), 6)}}" for kind, row in columns)
            self.say(f"{name:<13}{''.join(cells)}")


def _shown(score: float | None) -> str:
    return "-" if score is None else str(score) if isinstance(score, int) else f"{score:.3f}"


def _few(paths: Sequence[str]) -> str:
    return ", ".join(paths[:_PATHS_SHOWN]) + (", …" if len(paths) > _PATHS_SHOWN else "")
