from typing import Any

from django.core.management.base import CommandParser

from searchapp.management.base import HLDCommand, given
from searchapp.services.access import OPERATOR
from searchapp.services.collections import collection_for
from searchapp.services.parameters import ReadParameters
from searchapp.services.payloads import Asked, reading_json
from searchapp.sources.read import read_source


class Command(HLDCommand):
    help = "Print lines of a Source, with their Citation."
    examples = ("hldsearch read runbooks docs/rollback.md --line 17 --unit section",)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("collection", metavar="COLLECTION")
        parser.add_argument("path", metavar="PATH")
        parser.add_argument("--line", type=int, help="one line, with context")
        parser.add_argument("--context", type=int, help="lines around --line (default: 2)")
        parser.add_argument("--unit", help="`section` gives the whole section around --line")
        parser.add_argument("--start", type=int, help="the first line of a range")
        parser.add_argument("--end", type=int, help="the last line of a range")
        parser.add_argument("--column", type=int, help="where to go on inside a huge line")
        parser.add_argument("--json", action="store_true", help="print what the API would answer")

    def handle(self, *args: Any, **options: Any) -> None:
        parameters = given(options, *ReadParameters().fields)
        name, source_path, place = ReadParameters.parse(parameters)
        reading = read_source(collection_for(OPERATOR, name), source_path, place)
        if options["json"]:
            self.say_json(reading_json(reading, Asked("/api/sources/read/", parameters)))
        elif reading.citation:
            for line in reading.numbered_lines():
                self.say(line)
            self.remark(reading.citation)
            if reading.go_on:
                flags = " ".join(f"--{name} {value}" for name, value in reading.go_on.items())
                self.remark(f"That is the limit of one read. Go on with {flags}")
