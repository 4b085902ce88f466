"""What a release is given to store, and what both versions are then asked."""

import json
import shutil

PASSWORD = "an old password"
UUID = "6f1c2a9e-3b7d-4c58-9a10-2e4f6b8d0c13"

_ROLLBACK = """# Rolling back

Warning: drain the canary first.
DEP-1042: restart limit exceeded

## Steps

To revert a bad release, run `deploy --previous`.
DEP-10420 is another code, and dep-1042 the same.
"""
_FILES = {
    "runbooks/docs/rollback.md": _ROLLBACK.encode(),
    "runbooks/docs/naïve #1 100%.md": "DEP-1042 ΟΔΟΣ straße 再起動 🚀 cafe\u0301\n".encode(),
    "runbooks/text/bom.txt": "café DEP-2001\r\nsecond line\r\n".encode("utf-8-sig"),
    "runbooks/text/utf-16-le.txt": "\ufeffCafé DEP-2002\r\nοδος\r\n".encode("utf-16-le"),
    "runbooks/text/utf-16-be.txt": "\ufefffirst\nCAFÉ DEP-2003".encode("utf-16-be"),
    "runbooks/text/windows.txt": "“café” costs 3 € DEP-2004\r\n".encode("cp1252"),
    "runbooks/text/stray.log": b"a stray \0 DEP-2005\nform\x0cfeed\rDEP-2006\n" + b"ok\n" * 600,
    "runbooks/text/long.txt": b"x " * 2000 + b"DEP-2007" + b" y" * 2000,
    "runbooks/wiki/page.html": b"<h1>Certificates</h1>\n<p>Renew on <b>DEP-2008</b> &amp; go</p>\n",
    "runbooks/picture.png": b"\x89PNG\r\n\x1a\n\0 DEP-1042",
    "runbooks/.gitignore": b"ignored.txt\n",
    "runbooks/ignored.txt": b"DEP-1042\n",
    "runbooks/.hidden.md": b"DEP-1042\n",
    "runbooks/drafts/next.md": b"DEP-1042\n",
    "runbooks/node_modules/x.js": b"DEP-1042\n",
    "vault/keys.md": b"# Keys\n\nOn DEP-1042, open the safe.\n",
    "vault/.gitignore": b".rota\n",
    "vault/.rota": b"DEP-1042 wakes alice\n",
}
NOTES = [
    {
        "id": 7,
        "subject": "DEP-1042 at the café",
        "body": 'We had to roll back.\r\n\r\n"DEP-1042", again; ΟΔΟΣ 🚀',
        "tags": ["incident", "a, b"],
        "status": "published",
        "date_created": "2024-02-03T04:05:06.789Z",
        "date_updated": "2024-03-04T05:06:07.000Z",
        "owner": "alice",
        "hosts": {"names": ["db-01"], "racks": 2},
    },
    {"id": 8, "subject": "=SUM(A1)", "body": None, "tags": None, "status": "in review"},
    {"id": 9, "subject": "From upstream", "body": "", "tags": [], "status": "archived"},
    {"id": UUID, "subject": "Canary", "body": "First\nrevert on dep-1042", "status": "published"},
]
_READ = "/api/sources/read/?collection=runbooks&path="
_QUERIES = [
    *("q=DEP-1042", "q=DEP-&limit=4", "q=café", "q=οδοσ", "q=strasse", "q=再起動", "q=€"),
    *("q=DEP-1042&word=true&case=sensitive&context=2", "q=nowhere at all"),
    *("q=DEP&glob=*.md&glob=text/&collection=runbooks", "q=e&glob=*.pdf&glob=*.docx&limit=1000"),
    *(r"q=DEP-\d{4}$&mode=regex", r"q=^(caf.|warning)\b&mode=regex&limit=2"),
]
REQUESTS = [
    *(f"/api/sources/search/?{query}&count=true" for query in _QUERIES),
    "/api/search/?q=DEP-1042&count=true",
    "/api/search/?q=DEP-1.42&mode=regex&layers=sources,notes,web&count=true",
    "/api/notes/search/?q=dep-1042&limit=1&count=true",
    "/api/notes/search/?q=CAFÉ&status=published&tag=incident&word=true&count=true",
    *("/api/collections/", "/api/sources/files/?limit=5", "/api/sources/files/?skipped=true"),
    f"{_READ}docs/rollback.md&line=4",
    f"{_READ}docs/rollback.md&line=8&unit=section",
    f"{_READ}text/utf-16-le.txt&start=1&end=2",
    f"{_READ}text/long.txt&line=1&column=3000",
    *(f"{_READ}{path}" for path in ("text/stray.log", "manual.pdf", "manual.docx", "ignored.txt")),
    "/api/sources/read/?collection=vault&path=keys.md",
    *("/api/notes/?limit=2", "/api/notes/?q=dep&status=published&ordering=-date_created"),
    *(f"/api/notes/{key}/" for key in (7, UUID, 1_000_000_001, 1_000_000_002)),
    *("/items/fleet_notes?limit=-1&meta=*", f"/items/fleet_notes/{UUID}", "/items/other"),
    '/items/fleet_notes?filter={"body":{"_icontains":"dep"}}&fields=id,subject&sort=-subject',
    "/items/fleet_notes?filter[status][_neq]=draft&limit=1&page=2",
    "/items/fleet_notes?search=canary&offset=0",
    "/items/fleet_notes?aggregate[count]=*&groupBy=status",
    *("/api/search/?q=x&limit=1001", "/api/search/?q=x&unheard_of=1", "/api/search/"),
]
RANKED = [
    f"/api/search/?mode=ranked&explain=true&q={query}"
    for query in ("how do I undo a bad release?", "DEP-1042", "the&glob=*.pdf&glob=*.docx")
]
TOOL_CALLS = [
    ("list_collections", {}),
    ("glob_sources", {"pattern": "*.txt", "collection": "runbooks", "limit": 2}),
    ("search", {"query": "DEP-1042", "mode": "exact", "limit": 20}),
    ("search", {"query": "caf.", "mode": "regex", "glob": ["*.txt"], "collection": None}),
    ("read_source", {"source_path": "docs/rollback.md", "line_number": 8, "unit": "section"}),
    ("read_source", {"source_path": "keys.md", "collection": "vault", "start": 1, "end": 3}),
    ("read_note", {"id": 7}),
    ("read_note", {"id": UUID, "start": 1, "end": 2}),
    ("verify_citations", {"citations": ["note:7#L1@000000000000", {"citation": "none"}]}),
]
COMMANDS = [
    line.split()
    for line in (
        "search DEP-1042 --json",
        "search DEP- --layers sources --collection vault --collection runbooks --limit 50",
        r"search DEP-2\d+ --mode regex --glob *.txt --glob *.log --context 1 --count --json",
        "search DEP-1042 --case sensitive --word --tag incident --status published --json",
        "search nowhere",
        "search x --collection none",
        "files",
        "files --skipped --collection runbooks --json",
        "read runbooks docs/rollback.md --line 4 --context 1",
        "read runbooks manual.docx --start 1 --end 5 --json",
        "collection list",
        "token list",
    )
]
ROUTE_VALUES = {
    "name": "runbooks",
    "source_path": "docs/rollback.md",
    "key": "7",
    "collection": "fleet_notes",
    "app_label": "searchapp",
}
PAGES = [
    "/?q=DEP-1042&mode=exact&layers=sources&collection=runbooks&glob=*.md",
    "/files/?skipped=true",
    "/sources/runbooks/docs/",
    "/sources/runbooks/docs/rollback.md?view=rendered",
    "/sources/runbooks/manual.pdf?view=original",
    f"/notes/{UUID}/",
    "/admin/searchapp/fleetnote/7/change/",
]
DOT_ENV = """
HLD_SECRET_KEY=a-key-that-was-set
HLD_ALLOWED_HOSTS=one.example,two.example
HLD_PUBLIC_URL=https://search.example/
HLD_TRUSTED_PROXIES=10.0.0.0/8
HLD_PUBLIC_READ=on
HLD_INDEX=off
HLD_CONCURRENT_SEARCHES=2
HLD_DEFAULT_LAYERS=notes,web
BRAVE_SEARCH_API_KEY=a-key
HLD_WEB_SEARCHES_PER_MINUTE=5
MIND_API_URL=http://127.0.0.1:9/
MIND_API_TOKEN=a-token
MIND_COLLECTION=other_notes
MIND_SYNC_SECONDS=0
"""


def write(folder, samples):
    for name, content in _FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    shutil.copy(samples / "libreoffice.pdf", folder / "runbooks/manual.pdf")
    shutil.copy(samples / "manual.docx", folder / "runbooks/manual.docx")
    (folder / "given.json").write_text(json.dumps(NOTES))
