"""Examples for the OpenAPI document, by the name of their shape."""

from searchapp.core.answers import JSON
from searchapp.core.citation import cite_source, digest_of

_TEXT = "DEP-1042: restart limit exceeded"
_PLACE = {"collection": "acme-deploy", "source_path": "docs/troubleshooting.md"}
_CITATION = cite_source("acme-deploy", b"docs/troubleshooting.md", 14, 14, digest_of([_TEXT]))
_EVIDENCE = _PLACE | {
    "line_number": 14,
    "end_line_number": 14,
    "text": _TEXT,
    "clipped": False,
    "before": [],
    "after": [],
    "citation": _CITATION,
    "url": "/sources/acme-deploy/docs/troubleshooting.md#L14",
}
_VALUES = {"subject": "Disk full on db-1", "body": "Old WAL files.", "tags": ["postgres"]}
_NOTE_HEAD = {"id": 1000000001, "status": "draft", "url": "/notes/1000000001/"}
_NOTE_DATES = {"date_created": "2026-01-05T02:14:00.000Z", "date_updated": None}
_NOTE = _NOTE_HEAD | _VALUES | _NOTE_DATES | {"extra": {}, "origin": "local", "version": 1}


def _answer(result: JSON, strategy: str | None) -> JSON:
    coverage: JSON = {"status": "complete", "strategy": strategy, "problems": []}
    return {"results": [result], "next": None, "cursor": None, "count": 1, "coverage": coverage}


_SOURCE_HITS = _answer(_EVIDENCE | {"spans": [[0, 8]], "match": "exact"}, "index")
_WEB_HIT = {"title": "Pods", "url": "https://example.org/", "snippet": "…", "provider": "brave"}
_VERDICT = {
    "citation": _CITATION,
    "state": "unchanged",
    "detail": "These lines stand where they did.",
}
_COLLECTION = {
    "name": "acme-deploy",
    "description": "",
    "available": True,
    "revision": "9fceb02d0ae598e95dc970b74767f19372d61af8",
    "pulled_at": "2026-01-05T02:14:00Z",
    "pull_error": None,
}

PASTE = {"q": 'level=error msg="DEP-1042: restart limit exceeded"', "mode": "ranked"}
EXAMPLES: dict[str | None, JSON] = {
    "Search": {"query": "DEP-1042", "sources": _SOURCE_HITS},
    "SourceHits": _SOURCE_HITS,
    "WebHits": _answer(_WEB_HIT, "brave"),
    "Files": _answer(_PLACE, "index"),
    "Collections": _answer(_COLLECTION, None),
    "Collection": _COLLECTION,
    "Reading": _EVIDENCE | {"next": None},
    "Note": _NOTE,
    "Notes": _answer(_NOTE, None),
    "NoteValues": _VALUES,
    "NoteChanges": {"status": "published"},
    "Claims": {"citations": [{"citation": _CITATION, "quote": "restart limit exceeded"}]},
    "Verdicts": {
        "results": [_VERDICT | {"current": _EVIDENCE | {"next": None}}],
        "coverage": _SOURCE_HITS["coverage"],
    },
    "BadInput": {"limit": ["Ensure this value is less than or equal to 1000."]},
}
