"""The heading paths of exact hits, which unlike ranked ones do not come from the index."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from searchapp.core import limits
from searchapp.core.errors import NotFound
from searchapp.formats.outline import heading_path, headings_of, markup_of
from searchapp.sources.collection import Collection
from searchapp.sources.read import open_source

# Every line above a hit has to be read, which is not worth it deep in a huge file.
_LINES_READ = 10_000


def heading_paths(collection: Collection, source_path: str, lines: Sequence[int]) -> dict[int, str]:
    wanted = [line for line in lines if line <= _LINES_READ]
    with suppress(NotFound), open_source(collection, source_path) as (_, reader):
        above = islice(reader.rest(limits.HIT_CHARACTERS), max(wanted, default=-1) + 1)
        headings = list(headings_of(above, markup_of(source_path)))
        return {line: heading_path(headings, line) for line in wanted}
    return {}
