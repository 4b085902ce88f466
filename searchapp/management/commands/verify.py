from typing import Any

from django.core.management.base import CommandParser

from searchapp.citations.results import Verdict
from searchapp.management.api_command import ApiCommand
from searchapp.management.base import NOTHING_FOUND, fail, read_input
from searchapp.management.display import Display, Style, described
from searchapp.operations import table
from searchapp.operations.payloads import Listed
from searchapp.operations.table import Verdicts
from searchapp.query.answers import Coverage
from searchapp.runtime import limits
from searchapp.runtime.batching import batched
from searchapp.text.claims import Claim, claims_in, distinct

_LINES_SHOWN = 10


class Command(ApiCommand[Any]):
    help = "Check that the lines which Citations name still stand."
    examples = ("hldsearch verify --file postmortem.md", "hldsearch verify --notes")
    operation: Any = table.verify_citations
    special = {"citations": {"metavar": "CITATION", "nargs": "*"}}

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--file", help="check every Citation and copied quote in a document; - reads the input"
        )
        parser.add_argument(
            "--notes", action="store_true", help="list the notes whose cited lines have changed"
        )
        parser.add_argument("--quote", default="", help="text that one CITATION should hold")
        parser.add_argument("--strict", action="store_true", help="fail on `moved` too")

    def answer(self) -> Verdicts | Listed[Any]:
        citations, file, quote = (self.options[name] for name in ("citations", "file", "quote"))
        # A server has neither the command's input nor its working folder, nor time for every note.
        self.decline_if(file or self.options["notes"])
        if self.options["notes"]:
            if citations or file or quote:
                raise fail("--notes goes with no CITATION, --file or --quote.")
            self.operation = table.list_changed_notes
            notes = "moved" if self.options["strict"] else "changed"
            return self.ask_for_all_pages({"notes": notes})
        if not citations and not file:
            raise fail("Give a CITATION, or a document with --file, or --notes.")
        claims = [Claim(citation) for citation in citations]
        if file:
            placed = claims_in(read_input(file), with_links=True)
            claims += distinct(claim for claim, _, _ in placed)
        if quote:
            if len(claims) != 1:
                raise fail("--quote goes with exactly one Citation.")
            claims = distinct([*claims, Claim(claims[0].citation, quote)])
        whole = Verdicts([], Coverage(None))
        for batch in batched(claims, limits.CITATIONS):
            part = self.ask({"citations": [claim._asdict() for claim in batch]})
            if len(part.results) != len(batch):
                raise fail("The server did not give a verdict on each Citation.")
            whole.results += part.results
            whole.coverage.missed_too(part.coverage)
        return whole

    def show(self, answer: Any) -> None:
        if self.options["notes"]:
            for note in answer.results:
                Display(self).line((f"note:{note.id}", Style.PLACE), f"  {note.subject or ''}")
                for verdict in note.citations:
                    self._show(verdict)
            summary = f"Notes whose Citations need a look: {answer.count}."
        elif verdicts := answer.results:
            for verdict in verdicts:
                self._show(verdict)
            summary = f"Citations that hold: {sum(map(self._holds, verdicts))} of {len(verdicts)}."
        else:
            summary = f"There is no Citation in {self.options['file']}."
        self.remark_on(answer.coverage)
        self.remark(summary)

    def exit_status(self, answer: Any) -> int:
        if self.options["notes"]:
            return NOTHING_FOUND if answer.results else 0
        return 0 if answer.results and all(map(self._holds, answer.results)) else NOTHING_FOUND

    def _holds(self, verdict: Verdict) -> bool:
        return verdict.holds and not (self.options["strict"] and verdict.new_citation)

    def _show(self, verdict: Verdict) -> None:
        display = Display(self)
        state = (f"{verdict.state:<10}", Style.GOOD if verdict.is_reassuring else Style.BAD)
        moved = f" -> {verdict.new_citation}" if verdict.new_citation else ""
        display.line(state, f" {verdict.citation}{moved}")
        more = [verdict.detail] if verdict.has_own_detail else []
        more += verdict.candidates or []
        more += [f"Now under: {verdict.heading}"] if verdict.heading else []
        more += [described(verdict.commit)] if verdict.commit else []
        if verdict.diff:
            more += [line[: limits.HIT_CHARACTERS] for line in verdict.diff.split("\n")]
        elif verdict.current and not verdict.holds:
            lines = verdict.current.text.split("\n")[:_LINES_SHOWN]
            numbered = enumerate(lines, verdict.current.line_number)
            more = [*more, *(f"{n}: {line[: limits.HIT_CHARACTERS]}" for n, line in numbered)]
        for line in more:
            display.line(f"{'':<13}{line}")
