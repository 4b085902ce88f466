from typing import Any

from django.core.management.base import CommandParser

from searchapp.core import limits
from searchapp.core.answers import Answer
from searchapp.management.base import HLDCommand, exit_as_grep_does, given
from searchapp.management.indexing import extract_with_progress
from searchapp.services.access import OPERATOR
from searchapp.services.collections import collections_for
from searchapp.services.parameters import FilesParameters
from searchapp.services.payloads import Asked, answer_json
from searchapp.sources.listing import list_files
from searchapp.sources.results import ListedFile


class Command(HLDCommand):
    help = "List Sources, or the files that are not searched and why."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("glob", nargs="*", metavar="GLOB", help="such as '*.md' or docs/")
        parser.add_argument("--collection", action="append", help="only this one; repeatable")
        parser.add_argument("--skipped", action="store_true", help="list what is not a Source")
        parser.add_argument("--limit", type=int, help="default: all, or one page with --json")
        parser.add_argument("--cursor", help="go on from an earlier answer")
        parser.add_argument("--json", action="store_true", help="print what the API would answer")

    def handle(self, *args: Any, **options: Any) -> None:
        parameters = given(options, "glob", "collection", "skipped", "limit", "cursor")
        extract_with_progress(self, collections_for(OPERATOR, options["collection"] or ()))
        if options["json"]:
            answer = _list(parameters)
            self.say_json(answer_json(answer, Asked("/api/sources/files/", parameters)))
            exit_as_grep_does([answer])
            return
        answers = [_list({"limit": limits.RESULTS} | parameters)]
        while answers[-1].cursor and not options["limit"]:
            answers.append(
                _list(parameters | {"limit": limits.RESULTS, "cursor": answers[-1].cursor})
            )
        for answer in answers:
            for file in answer.results:
                path = f"{file.collection}/{file.source_path}{'/' * file.is_folder}"
                self.say(f"{path}\t{file.reason}" if file.reason else path)
        self.remark_on(*answers)
        exit_as_grep_does(answers)


def _list(parameters: dict[str, Any]) -> Answer[ListedFile]:
    names, globs, paging, skipped = FilesParameters.parse(parameters)
    return list_files(collections_for(OPERATOR, names), globs, paging, skipped=skipped)
