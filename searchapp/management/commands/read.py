from searchapp.access.context import Context
from searchapp.management.api_command import ApiCommand
from searchapp.management.display import facts_about
from searchapp.management.indexing import index_for_ranking
from searchapp.notes.read import NoteReading
from searchapp.operations import table
from searchapp.query.query import Values
from searchapp.sources.results import About, Reading


class Command(ApiCommand[Reading | NoteReading]):
    help = "Print lines of a Source or a note, with their Citation."
    examples = (
        "hldsearch read runbooks/docs/rollback.md:17 --unit section",
        "hldsearch read 'runbooks/docs/rollback.md#L17@749e3a40ef98'",
        "hldsearch read note:7",
    )
    operation = table.read_source
    special = {
        "collection": {"metavar": "COLLECTION", "help": "or alone: a path, Citation or note:ID"},
        "path": {"metavar": "PATH", "default": None},
    }

    def execute(self, *args: object, **options: object) -> None:
        if options["path"] is None:
            options |= {"collection": None, "path": options["collection"]}
        super().execute(*args, **options)

    def prepare(self, ctx: Context, values: Values) -> None:
        if values["about"] and not self.is_relayed:
            # The links to a Source are found through the index.
            name = values.get("collection")
            index_for_ranking(self, [ctx.collection(name)] if name else ctx.searchable)

    def show(self, reading: Reading | NoteReading) -> None:
        if reading.warning:
            self.remark(reading.warning)
        if isinstance(reading, NoteReading):
            subject = [f"0: {reading.subject or ''}"] if reading.line_number else []
            numbered = enumerate(reading.text.split("\n"), reading.line_number)
            lines = [*subject, *(f"{number}: {line}" for number, line in numbered)]
        else:
            lines = reading.numbered_lines()
        if reading.citation:
            for line in lines:
                self.say(line)
            self.remark(reading.citation)
        if reading.go_on:
            flags = " ".join(f"--{name} {value}" for name, value in reading.go_on.items())
            instead = ", in place of --line and --unit" if self.options["unit"] == "section" else ""
            self.remark(f"That is the limit of one read. Go on with {flags}{instead}")
        if isinstance(reading, NoteReading):
            return
        more = (reading.citing_notes or 0) - len({note.id for note in reading.cited_by or ()})
        if self.options["about"]:
            self._say_about(reading)
            if more:
                self.remark(f"Further notes that cite this Source: {more}.")
        elif more:
            self.remark(f"Notes that cite this Source: {more}. --about shows them.")

    def _say_about(self, about: About) -> None:
        for line in facts_about(about):
            self.say(line)
        for note in about.cited_by or ():
            state = f"{note.state}, perhaps to a twin" if note.may_be_twin else note.state
            where = f"{note.lines}, {state}" if note.line_number else state
            self.say(f"Cited by note:{note.id} ({where}): {note.subject or ''}")
            for line in note.excerpt.splitlines():
                self.say(f"    {line}")
