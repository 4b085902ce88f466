from searchapp.access.context import Context
from searchapp.alerts.reading import LONGEST_NAME
from searchapp.management.api_command import ApiCommand
from searchapp.management.base import ERROR, NOTHING_FOUND, read_input
from searchapp.management.display import Display, facts_about, learned
from searchapp.management.indexing import index_for_ranking
from searchapp.operations.alerts import AlertAnswer, find_runbook
from searchapp.query.pastes import shortened
from searchapp.query.query import Values
from searchapp.query.syntax import parse


class Command(ApiCommand[AlertAnswer]):
    help = "Print an alert's runbook, after what people learned about it."
    examples = (
        "hldsearch runbook ReplicaLagHigh --label cluster=eu-1",
        "hldsearch runbook - < notification.txt",
    )
    operation = find_runbook
    special = {"name": {"metavar": "NAME|TEXT", "help": "or the whole alert; - reads stdin"}}

    def prepare(self, ctx: Context, values: Values) -> None:
        if not self.is_relayed:
            index_for_ranking(self, ctx.searchable)

    def answer(self) -> AlertAnswer:
        if (given := self.given.pop("name")) == "-":
            given = shortened(read_input("-")).strip()
        if len(given) > LONGEST_NAME or "=" in given or parse(given).is_paste:
            self.given["text"] = f"{given}\n{self.given.get('text', '')}".strip()
        else:
            self.given["name"] = given
        return self.ask(self.given)

    def show(self, answer: AlertAnswer) -> None:
        Display(self).fit(answer.coverage)
        for line in learned(answer.notes):
            self.say(line)
        if runbook := answer.runbook:
            for line in [*facts_about(runbook), *runbook.numbered_lines(), runbook.citation or ""]:
                self.say(line)
            if runbook.go_on:
                self.remark(f"For the rest, use `hldsearch read --start {runbook.go_on['start']}`.")
        for page in answer.others:
            self.remark(f"See also {page.collection}/{page.source_path}:{page.line_number}")
        if answer.firings:
            last = answer.firings[0].started_at
            self.remark(f"Firings in 30 days: {answer.firings_in_30_days}. The last: {last}")
        self.remark_on(answer.coverage)

    def exit_status(self, answer: AlertAnswer) -> int:
        return 0 if answer.runbook else NOTHING_FOUND if answer.fit else ERROR
