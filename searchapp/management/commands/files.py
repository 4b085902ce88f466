from searchapp.access.context import Context
from searchapp.management.api_command import ApiCommand, status_of_grep
from searchapp.management.indexing import extract_with_progress
from searchapp.operations import table
from searchapp.operations.payloads import Listed
from searchapp.query.query import Values
from searchapp.runtime import limits
from searchapp.sources.results import ListedFile


class Command(ApiCommand[Listed[ListedFile]]):
    help = "List Sources, or the files that are not searched and why."
    operation = table.list_files
    special = {
        "glob": {"metavar": "GLOB", "nargs": "*", "help": "such as '*.md' or docs/"},
        "limit": {"help": "default: all, or one page with --json"},
    }

    def prepare(self, ctx: Context, values: Values) -> None:
        extract_with_progress(self, ctx.collections(values["collection"]))

    def answer(self) -> Listed[ListedFile]:
        if self.options["json"] or "limit" in self.given:
            return self.ask(self.given)
        return self.ask_for_all_pages(self.given | {"limit": limits.RESULTS})

    def show(self, answer: Listed[ListedFile]) -> None:
        for file in answer.results:
            path = f"{file.collection}/{file.source_path}" + ("/" if file.is_folder else "")
            part = f"Searched in part. {file.detail}" if file.kind == "part" else None
            self.say("\t".join(filter(None, [path, file.reason, part])))
        self.remark_on(answer.coverage)
        if answer.cursor:
            self.remark(f"For more files, add --cursor {answer.cursor}")

    def exit_status(self, answer: Listed[ListedFile]) -> int:
        return status_of_grep([answer])
