import os
import tempfile
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from searchapp.collections.collection import Collection
from searchapp.collections.files import paths
from searchapp.sources.entries import linked_from, resolver_of

FILES = [
    *("c.md", "faq.md", "a/b.md", "a/c.md", "a/c.sh", "a/only.sh", "d/README.md", "d/run.sh"),
    *("op-guide/_index.md", "op-guide/hardware.md", "alerts/DiskFull.md", "e/plain.sh"),
    *("source/manual/deployments.html.md.erb", "source/index.md", "v1.2.md", "node_modules/x.md"),
]


def collection_of(root, files):
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(files[name] if isinstance(files, dict) else "x")
    return Collection("ops", root)


def landing(collection, origin, link):
    """Give `path`, `path:line` or `folder/`, or else the state."""
    to = resolver_of([collection]).resolve(link, ("ops", paths.order(origin.encode())))
    if to.state != "ok":
        return to.state
    path = paths.from_order(to.place[1]).decode() if to.place else f"{to.folder}/"
    return f"{path}:{to.line}" if to.line else path


@pytest.mark.parametrize(
    ("origin", "link", "path"),
    [
        ("a/b.md", "c.md", "a/c.md"),
        ("a/b.md", "../c.md", "c.md"),
        ("a/b.md", "c.sh?raw=1", "a/c.sh"),
        ("a/b.md", "..\\d\\run.sh", "d/run.sh"),
        ("a/b.md", "/d/run.sh", "d/run.sh"),
        ("a/b.md", "/c.md", "c.md"),
        # The page is served as a/b/, so this is its neighbour.
        ("a/b.md", "../c/", "a/c.md"),
        ("a/b.md", "../c.html", "c.md"),
        ("a/b.md", "../d/", "d/README.md"),
        ("a/b.md", "../d/index.html", "d/README.md"),
        ("a/b.md", "../e/", "e/"),
        ("faq.md", "../op-guide/hardware/", "op-guide/hardware.md"),
        ("faq.md", "../v1.2/", "v1.2.md"),
        ("op-guide/hardware.md", "../", "op-guide/_index.md"),
        ("op-guide/_index.md", "hardware", "op-guide/hardware.md"),
        ("faq.md", "/alerts/diskfull", "alerts/DiskFull.md"),
        ("faq.md", "/docs/latest/op-guide/hardware/", "op-guide/hardware.md"),
        ("source/index.md", "/manual/deployments.html", "source/manual/deployments.html.md.erb"),
        ("faq.md", "/docs/v2.3/op-guide/hardware/", "outside"),
        ("faq.md", "/blog/faq/", "outside"),
        ("a/b.md", "only", "dead"),
        ("a/b.md", "faq.md", "dead"),
        ("faq.md", "../../c.md", "outside"),
        ("faq.md", "node_modules/x.md", "outside"),
        ("faq.md", "outside/secret.md", "outside"),
        ("faq.md", "linked.md", "outside"),
        ("faq.md", "https://a.example/c.md", "outside"),
        ("faq.md", "c%00.md", "outside"),
    ],
)
def test_where_a_link_leads(tmp_path, origin, link, path):
    collection = collection_of(tmp_path / "root", FILES)
    collection_of(tmp_path / "outside", ["secret.md"])
    (collection.root / "outside").symlink_to(tmp_path / "outside")
    (collection.root / "linked.md").symlink_to(tmp_path / "outside/secret.md")
    assert landing(collection, origin, link) == path


@given(*[st.lists(st.text("aAb é%#", min_size=1, max_size=3), min_size=1, max_size=3)] * 2)
def test_a_relative_link_leads_to_its_source(start, end):
    origin, path = ("/".join(names) + ".md" for names in (start, end))
    link = quote(os.path.relpath(path, os.path.dirname(origin) or "."))
    with tempfile.TemporaryDirectory() as root:
        collection = collection_of(Path(root), [origin, path])
        assert landing(collection, origin, link) == path


SITE = {
    "README.md": "",
    "docs/index.md": "",
    "docs/a.md": "# A\n## 2.1 Dump & load\n## Again\n## Again\n<p id=Kept>\n\n## Acme.io's name",
    "docs/03-net/01-dns.md": "",
    "docs/pg.md": "---\nslug: /promote\n---\n",
    "docs/ops/redis.md": "---\nslug: cache\naliases: [Hot store]\n---\n",
    "docs/ops/b.md": "[a](/docs/promote) [b](../net/dns)\n[[the cache|Hot store]]",
    "docs/parts.md": '# Parts\n--8<-- "a.md"',
    "docs/v1/Twin.md": "",
    "docs/v1/c.md": "",
    "docs/v2/Twin.md": "",
    "static/img/rack.png": "",
    "files/Floor plan.png": "",
    "source/images/map.png": "",
    "source/apps/list.html.md.erb": "",
    "source/apps.json.erb": "",
    "source/log/index.html.md.erb": "",
    "source/log/may.html.md": "",
}


@pytest.mark.parametrize(
    ("origin", "link", "expected"),
    [
        ("docs/a.md", "/", "docs/index.md"),
        ("docs/a.md", "/docs/net/dns", "docs/03-net/01-dns.md"),
        ("docs/a.md", "03-net/02-dns.md", "dead"),
        ("docs/a.md", "/docs/promote", "docs/pg.md"),
        ("docs/a.md", "promote", "docs/pg.md"),
        ("docs/a.md", "ops/cache", "docs/ops/redis.md"),
        ("docs/a.md", "cache", "dead"),
        ("docs/a.md", "/img/rack.png", "static/img/rack.png"),
        ("docs/a.md", "/img/gone.png", "dead"),
        ("docs/a.md", "rack.png", "dead"),
        ("docs/a.md", "/ops/gone/", "dead"),
        ("docs/a.md", "/tags/", "outside"),
        ("docs/a.md", "https://vendor.example/ops/redis/", "outside"),
        ("source/log/may.html.md", "images/map.png", "source/images/map.png"),
        ("source/log/may.html.md", "/apps.json", "source/apps.json.erb"),
        ("source/log/may.html.md", "/apps/mail.html", "outside"),
        ("source/log/index.html.md.erb", "log/may.html", "source/log/may.html.md"),
        ("README.md", "[[DNS]]", "docs/03-net/01-dns.md"),
        ("README.md", "[[ops/Redis]]", "docs/ops/redis.md"),
        ("README.md", "[[the cache|hot store]]", "docs/ops/redis.md"),
        ("README.md", "[[floor plan.png]]", "files/Floor plan.png"),
        ("README.md", "[[Gone]]", "dead"),
        ("README.md", "[[twin]]", "outside"),
        ("docs/v1/c.md", "[[twin]]", "docs/v1/Twin.md"),
        *(("docs/a.md", f"#{name}", "docs/a.md:2") for name in ("21-dump--load", "2-1-dump-load")),
        ("docs/a.md", "#again_1", "docs/a.md:4"),
        ("docs/a.md", "#kept", "docs/a.md:5"),
        ("docs/a.md", "#acme-ios-name", "docs/a.md:7"),
        ("docs/a.md", "#dumpload", "dead_anchor"),
        ("docs/a.md", "parts.md#again", "docs/parts.md"),
    ],
)
def test_links_land_as_on_the_site(tmp_path, origin, link, expected):
    assert landing(collection_of(tmp_path, SITE), origin, link) == expected


def test_backlinks_by_slug_number_and_alias(tmp_path):
    collection = collection_of(tmp_path, SITE)
    for path, line in [("pg.md", 1), ("03-net/01-dns.md", 1), ("ops/redis.md", 2)]:
        links = linked_from(collection, f"docs/{path}".encode())
        assert [(link.source_path, link.line_number) for link in links] == [("docs/ops/b.md", line)]
