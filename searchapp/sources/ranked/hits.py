"""Reading a ranked passage from its file, as that is now."""

from dataclasses import replace

from searchapp.core import limits
from searchapp.core.citation import cite_source, digest_of
from searchapp.query.query import Paging
from searchapp.ranking import results
from searchapp.ranking.highlights import Highlighter
from searchapp.ranking.order import Ranked
from searchapp.sources.files import paths
from searchapp.sources.files.lines import LineReader
from searchapp.sources.files.source_files import NotASource
from searchapp.sources.results import SourceHit
from searchapp.sources.scope import Scope


def hit_of(
    scope: Scope,
    path: bytes,
    ranked: Ranked,
    highlighter: Highlighter,
    context: int,
    paging: Paging,
) -> SourceHit | None:
    """Give None if the lines went away after they were ranked."""
    try:
        file = scope.files.open(path)
    except NotASource:
        # Asking again reports a file that is unreadable, or has lost its extracted text.
        scope.is_source(path)
        return None
    first, last, visible = ranked.first, ranked.last, []
    if ranked.shape and ranked.shape.visible:
        visible = ranked.shape.visible[first - 1 : last]
        first, context = min(line.first for line in visible), 0
        last = min(max(line.last for line in visible), first + limits.CITED_LINES - 1)
    with file:
        reader = LineReader(file)
        reader.skip_to(first - context)
        before = reader.take_contexts(first - reader.number, limits.HIT_CHARACTERS)
        lines = reader.take_whole(last - first + 1)
        after = reader.take_contexts(context, limits.HIT_CHARACTERS)
    if not lines:
        return None
    name, last = scope.collection.name, first + len(lines) - 1
    shown = highlighter.shown([line.text for line in visible] or lines, is_exact=ranked.is_exact)
    return SourceHit(
        collection=name,
        source_path=paths.to_source_path(path),
        line_number=first,
        end_line_number=last,
        citation=cite_source(name, path, first, last, digest_of(lines)),
        before=before,
        after=after,
        **vars(results.rank_of(ranked, explain=paging.explain)),
        page=scope.files.page_of(path, first),
        visible_text=bool(visible) or None,
        raw_lines=[line.first for line in visible] or None,
        **vars(replace(shown, column=1) if visible else shown),
    )
