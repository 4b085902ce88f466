"""How the documents with hits divide by kind of file and by tag."""

import re
from collections import Counter
from collections.abc import Iterable

from searchapp.access.context import Context
from searchapp.engine.interface import Place
from searchapp.notes.read import NoteHit
from searchapp.query.answers import Answer
from searchapp.runtime.batching import batched
from searchapp.text.matching import fold

_EXTENSION = re.compile(rb"\.[A-Za-z0-9]{1,12}")
_NOTES_AT_ONCE = 900


def count_kinds(sources: Iterable[Place]) -> Counter[str]:
    """A kind is a file's extension. A Source without one is of no kind."""
    endings = Counter([path[path.rfind(b".") :] for _, path in sources])
    return Counter({end[1:].decode(): n for end, n in endings.items() if _EXTENSION.fullmatch(end)})


def count_tags(ctx: Context, answer: Answer[NoteHit]) -> Counter[str]:
    """Tags that differ only in case are one, as to a filter. The lowest id gives the spelling."""
    rows = sorted(answer.tally or ())
    hits = sorted(answer.results, key=lambda hit: hit.row_id) if rows else []
    tag_lists = [hit.tags or [] for hit in hits]
    if len(rows) > len(tag_lists):
        tag_lists = []
        for batch in batched(rows, _NOTES_AT_ONCE):
            notes = ctx.notes().filter(id__in=batch).order_by("id")
            tag_lists += [(t or "").split(",") for t in notes.values_list("tags_text", flat=True)]
    counts: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for tags in tag_lists:
        counts.update({spellings.setdefault(fold(tag), tag) for tag in tags if tag})
    return counts
