import shutil

import pytest
from django.contrib.auth.models import Group
from django.test import Client

from searchapp.collections.documents import extracting, upkeep
from searchapp.collections.files import paths
from searchapp.formats.extract import plain
from searchapp.models import SourceCollection
from searchapp.runtime import limits
from searchapp.sources import glob_sources, grep_sources, read_source_window
from searchapp.sources.index import freshness
from tests.formats.conftest import sample
from tests.formats.making import repacked, word_file
from tests.support.index import index
from tests.support.process import wait_until

DOCUMENTS = ["chromium.pdf", "libreoffice.pdf", "manual.docx"]
OTHER_DOCUMENTS = ["manual.doc", "manual.odt", "manual.rtf", "manual.epub"]


@pytest.mark.parametrize("name", DOCUMENTS + OTHER_DOCUMENTS)
@pytest.mark.libraries
def test_a_document_is_a_source_in_every_mode(holding, name):
    folder = holding({f"d/{name}": sample(name), "z.md": "ARR-7731 too"})
    assert folder.listed() == folder.paths_holding("arr-7731") == [f"d/{name}", "z.md"]
    for text in ("first config file is flushed to the office", "naïve, Ångström", "vendor portal"):
        assert len(folder.lines(text)) == 1
    assert folder.lines("FlateDecode") == folder.lines("document.xml") == []

    hit = folder.search(r"ARR-\d+2", mode="regex", context=1).results[0]
    reading = folder.read(hit.source_path, line=hit.line_number, context=1)
    assert (reading.text, reading.citation, reading.before) == (hit.text, hit.citation, hit.before)
    best = folder.ask("which battery is exhausted?").results[0]
    assert "battery exhausted" in best.text
    assert hit.page == reading.page == best.page == (3 if name.endswith(".pdf") else None)


def test_pages_count_the_blank_one_and_columns_stay_apart(holding):
    folder = holding({"a.pdf": sample("chromium.pdf")})
    hits = folder.search(r"Storage|Keep the|Error|column", mode="regex").results
    assert [(hit.page, hit.text[:18]) for hit in hits] == [
        (1, "Storage array manu"),
        (1, "Keep the old disk."),
        (3, "Error codes"),
        (4, "Left column begins"),
        (4, "Left column ends."),
        (4, "Right column begin"),
        (4, "Right column ends."),
    ]
    assert hits[2].as_json()["original_url"] == "/sources/runbooks/a.pdf?view=original#page=3"


def test_word_headings_lists_and_rows_become_lines(holding):
    styled = word_file(
        ("Plan", "Title"), ("a\tb\nc",), ("one", "List Number"), ("two", "List Number")
    )
    folder = holding({"a.docx": sample("manual.docx"), "b.DOCX": styled})
    assert folder.read("a.docx", line=8, unit="section").text == (
        "## Replacing a disk\n\n1. Find the amber light.\n2. Pull the left lever.\n"
        "- Keep the old disk."
    )
    assert folder.lines("fan stalled") == ["| ARR-7732 | fan stalled |"]
    assert folder.read("b.DOCX").text == "# Plan\n\na b\nc\n\n1. one\n2. two\n\nFooter"


def test_layout_does_not_hide_a_word():
    assert plain("con\ufb01g \ufb02ush\u00adable\u00a0DEP\u20111 ") == "config flushable DEP-1"


def test_copies_share_a_text_and_are_each_found(holding):
    folder = holding(dict.fromkeys(["a.pdf", "b.pdf", "c/d.pdf"], sample("chromium.pdf")))
    assert folder.paths_holding("fan stalled") == ["a.pdf", "b.pdf", "c/d.pdf"]
    assert len(list(folder.options["data_folder"].glob("extracted/*/*.txt"))) == 1


def test_what_cannot_be_extracted_is_skipped_with_its_reason(holding):
    cases = {
        "scan.pdf": (sample("scan.pdf"), "no_text"),
        "locked.pdf": (sample("encrypted.pdf"), "encrypted"),
        "cut.pdf": (sample("libreoffice.pdf")[:3000], "damaged"),
        "cut.docx": (sample("manual.docx")[:3000], "damaged"),
        "locked.docx": (sample("encrypted.docx"), "encrypted"),
        "locked.xlsx": (sample("encrypted.docx"), "encrypted"),
        "locked.pptx": (sample("encrypted.docx"), "encrypted"),
        "cut.xlsx": (sample("teams.xlsx")[:900], "damaged"),
        "cut.epub": (sample("manual.epub")[:900], "damaged"),
        "cut.ppt": (sample("drill.ppt")[:900], "damaged"),
        "net.vsdx": (sample("manual.docx"), "unsupported_document"),
        "unnamed": (sample("chromium.pdf"), "unsupported_document"),
    }
    folder = holding({name: data for name, (data, _) in cases.items()} | {"page.pdf": "Not found"})
    assert folder.skipped() == {name: reason for name, (_, reason) in cases.items()}
    assert folder.lines("Storage") == []
    assert folder.lines("found") == ["Not found"]


@pytest.mark.parametrize(
    ("limit", "value"), [("UNPACKED_BYTES", 1_000_000), ("EXTRACTION_MEMORY_BYTES", 100_000_000)]
)
def test_a_file_that_unpacks_to_too_much_is_stopped(holding, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    bomb = repacked(b"</w:styles>", b"</w:styles>" + b" " * 120_000_000)
    assert holding({"a.docx": bomb}).skipped() == {"a.docx": "too_large"}


def test_members_whose_names_differ_only_in_case_all_count_as_unpacked(holding, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 5_000_000)
    bomb = repacked(b"<w:body>", b"<w:body>", added={"A.xml": b" " * 6_000_000, "a.xml": b""})
    assert holding({"a.docx": bomb}).skipped() == {"a.docx": "too_large"}


def test_a_file_that_takes_too_long_is_stopped(holding, monkeypatch):
    monkeypatch.setattr(limits, "EXTRACTION_SECONDS", 1)
    slow = repacked(b"<w:body>", b"<w:body>" + b"<w:p><w:r><w:t>x</w:t></w:r></w:p>" * 600_000)
    assert holding({"a.docx": slow}).skipped() == {"a.docx": "too_slow"}


@pytest.mark.parametrize("watch", [True, False])
@pytest.mark.parametrize("ask", ["search", "ask"])
def test_a_changed_document_is_named_until_its_new_text_is_there(indexed, monkeypatch, watch, ask):
    monkeypatch.setattr(paths, "STAMP_SECONDS", 0.01)
    upkeep.extract_all(indexed.write({"a.docx": word_file(("alpha",))}).collection)
    index(indexed.collection)
    indexed.options["use_index"] = watch
    freshness.keep([indexed.collection])
    find = getattr(indexed, ask)
    assert find("alpha").count == 1

    indexed.write({"a.docx": word_file(("bravo",)), "new/b.pdf": sample("chromium.pdf")})
    answer = find("alpha")
    assert (answer.results, answer.coverage.status) == ([], "partial")
    assert ("not_extracted", "new/b.pdf") in [
        (p.reason, p.source_path) for p in answer.coverage.problems
    ]
    wait_until(lambda: find("bravo").coverage.status == "complete")
    assert find("bravo").count == 1

    # The texts are disposable.
    wait_until(lambda: not watch or indexed.settled())
    shutil.rmtree(indexed.options["data_folder"] / "extracted")
    answer = find("bravo")
    assert answer.results or answer.coverage.has("not_extracted")
    wait_until(lambda: find("bravo").results)


def test_the_texts_of_deleted_documents_are_removed(holding, monkeypatch):
    monkeypatch.setattr(upkeep, "SECONDS_KEPT_UNUSED", -1)
    folder = holding({name: sample(name) for name in DOCUMENTS})
    (folder.root / "manual.docx").unlink()
    upkeep.remove_unused_texts([folder.collection])
    assert len(list(folder.options["data_folder"].glob("extracted/*/*.txt"))) == 2
    assert len(folder.lines("fan stalled")) == 2


def test_a_killed_extraction_leaves_nothing_behind(holding, monkeypatch):
    folder = holding({"a.docx": word_file(["first"])})
    (extracted := folder.data_folder / "extracted/text1").mkdir()
    (extracted / "tmpofanolderversion").touch()
    upkeep.remove_unused_texts([folder.collection])
    run, seen = extracting._extract, []
    monkeypatch.setattr(
        extracting, "_extract", lambda *a: seen.extend(extracted.parent.glob("*/*")) or run(*a)
    )
    upkeep.extract_all(folder.write({"b.docx": word_file(["second"])}).collection)
    assert {path.suffix for path in seen if path.is_file()} == {".txt", ".json", ".lock"}


def test_the_python_functions_extract_what_they_need(folder):
    folder.write({"a.pdf": sample("libreoffice.pdf")})
    assert read_source_window(folder.root, "a.pdf", 1, context=0) == "1: Storage array manual"
    folder.write({"b.docx": word_file(("fan stalled twice",))})
    assert list(map(str, glob_sources(folder.root))) == ["a.pdf", "b.docx"]
    assert len(grep_sources(folder.root, "fan stalled")) == 2


def test_commands_extract_and_say_so(hldsearch, folder):
    hldsearch.run("collection", "add", "docs", folder.write({"a.pdf": sample("chromium.pdf")}).root)
    assert hldsearch.run("search", "fan").stdout == "docs/a.pdf:12:ARR-7732 fan stalled\n"
    folder.write({"b.docx": sample("manual.docx")})
    assert "Documents extracted: 1." in hldsearch.run("index").stdout


def test_the_original_is_downloaded_under_the_same_rules(runbooks, api):
    pdf = sample("chromium.pdf")
    runbooks.write(
        {"é.pdf": pdf, ".hidden.pdf": pdf, "a.html": "<script>", "a.docx": sample("manual.docx")}
    )

    def download(client, name):
        response = client.get(f"/sources/runbooks/{name}?view=original")
        return response.status_code, response.get("Content-Type"), response.getvalue()

    assert download(api, "é.pdf") == (200, "application/pdf", pdf)
    assert download(api, "a.docx")[2] == sample("manual.docx")
    assert [download(api, name)[0] for name in (".hidden.pdf", "a.html", "no.pdf")] == [404] * 3
    assert download(Client(), "é.pdf")[0] == 302
    page = api.get("/sources/runbooks/é.pdf").text
    assert page.count("?view=original#page=") == 3
    assert "Page 3 of the PDF" in api.get("/?q=stalled&mode=exact&glob=*.pdf").text
    SourceCollection.objects.get().groups.add(Group.objects.create(name="dba"))
    assert download(api, "é.pdf")[0] == 404
