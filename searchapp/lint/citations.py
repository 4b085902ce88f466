"""The check of Citations, which adds its findings to the report of `check_files`."""

from searchapp.access.context import Context
from searchapp.citations.changed_notes import changed_notes
from searchapp.citations.verdicts import verify_all
from searchapp.lint.findings import Location, Report, finding
from searchapp.query.paging import search_deadline
from searchapp.text.claims import Claim


def check_citations(ctx: Context, report: Report, *, with_notes: bool) -> None:
    """Notes take a database, so without them a Citation of one is not checked."""
    prefixes = [f"{collection.name}/" for collection in ctx.readable]
    if with_notes:
        prefixes.append("note:")
        _check_notes(ctx, report)
    for citation, location in report.citations:
        if not citation.startswith(tuple(prefixes)):
            report.not_checked.append(location.collection)
            continue
        claim = Claim(citation)
        verdicts, coverage = verify_all(ctx, [claim], search_deadline())
        report.coverage.missed_too(coverage)
        if verdicts[claim].state in ("changed", "gone"):
            report.findings.append(finding("changed_citation", citation, location))


def _check_notes(ctx: Context, report: Report) -> None:
    cursor = None
    while True:
        page = changed_notes(ctx, "changed", cursor)
        report.coverage.missed_too(page.coverage)
        for note in page.results:
            location = Location(f"note:{note.id}", url=note.url)
            for verdict in note.citations:
                report.findings.append(finding("changed_citation", verdict.citation, location))
        if not (cursor := page.cursor):
            return
