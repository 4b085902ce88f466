import codecs
import unicodedata
from urllib.parse import quote

import pytest

from searchapp.query.query import Paging
from tests.support.files import marked
from tests.support.index import index

pytestmark = pytest.mark.both_ripgreps

TEXT = "Début\n“Café” fermé à 5 €  \nfin\n"
SAVED = {
    "clean": TEXT.encode(),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "cr-then-lf": TEXT.replace("\n", "\r", 2).encode("cp1252"),
    "cr-utf-16": TEXT.replace("\n", "\r").encode("utf-16"),
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16-le": codecs.BOM_UTF16_LE + TEXT.replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16-be": codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
    "windows-1252": TEXT.replace("\n", "\r\n").encode("cp1252"),
    "decomposed": unicodedata.normalize("NFD", TEXT).encode(),
    "no-last-line-end": TEXT.rstrip().encode(),
}


def composed(text):
    return unicodedata.normalize("NFC", text)


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(
    ("query", "mode", "match"),
    [
        ("CAFÉ” F", "exact", "Café” f"),
        ("cafe\u0301", "exact", "Café"),
        ("à 5 €", "exact", "à 5 €"),
        ("5", "exact", "5"),
        (r"caf.\W \w+", "regex", "Café” fermé"),
        ("[éè] à", "regex", "é à"),
        (r"^\WCaf", "regex", "“Caf"),
    ],
)
def test_a_file_as_people_save_it_answers_like_a_clean_one(folder, saved, query, mode, match):
    (clean,) = folder.write({"a.md": TEXT}).search(query, mode=mode).results
    (hit,) = folder.write({"a.md": SAVED[saved]}).search(query, mode=mode, context=1).results
    assert (hit.line_number, composed(hit.text)) == (2, "“Café” fermé à 5 €  ")
    assert [composed(text) for text in marked(hit)] == [match]
    assert [composed(text) for text in hit.before + hit.after] == ["Début", "fin"]
    reading = folder.read("a.md", line=2)
    assert (reading.text, reading.citation) == (hit.text, clean.citation)
    assert hit.citation == clean.citation


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("mode", ["exact", "regex"])
def test_an_unaccented_query_finds_no_accented_word(folder, saved, mode):
    assert folder.write({"a.md": SAVED[saved]}).lines("cafe", mode=mode) == []


def test_text_comes_back_as_written(folder):
    assert folder.write({"a.md": "cafe\u0301\n"}).lines("café") == ["cafe\u0301"]


@pytest.mark.parametrize("written", ["Vi\u00ea\u0323t", "Vie\u0323\u0302t", "Vi\u1eb9\u0302t"])
def test_half_composed_text_is_found(folder, written):
    (hit,) = folder.write({"a.md": f"e\u0301 {written} Nam"}).search("việt").results
    assert marked(hit) == [written]


def test_legacy_bytes_inside_another_character_are_no_match(folder):
    # © is A9 in Windows-1252, which is also the second byte of é in UTF-8.
    assert folder.write({"a.md": "café\n"}).lines("©") == []


def test_each_line_has_its_own_encoding(folder):
    folder.write({"a.md": codecs.BOM_UTF8 + "café 1\n".encode() + b"caf\xe9 2 \x81\n"})
    assert folder.lines("café") == ["café 1", "café 2 \x81"]
    assert folder.read("a.md").text == "café 1\ncafé 2 \x81"


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (b"\x84gro\xdf\x93 \x81", "„groß“ \x81"),
        (b"\xef\xbb\xbfa", "\ufeffa"),
        (b"\xff\xfea", "ÿþa"),
        (b"ARR\xcaT\xc9\xa0!", "ARRÊTÉ\xa0!"),
        (b"FERM\xc9\xa0: d\xe9j\xe0", "FERMÉ\xa0: déjà"),
    ],
)
def test_one_odd_byte_decides_for_its_line_alone(folder, written, read):
    folder.write({"a.md": "é\n".encode() + written + b" needle"})
    assert folder.lines("needle") == [folder.read("a.md", line=2).text] == [f"{read} needle"]


def test_a_line_of_mixed_encoding_keeps_the_text_that_stored_citations_name(folder):
    folder.write({"a.md": "naïve\nnaïve ".encode() + b"caf\xe9\n"})
    assert folder.read("a.md").text == "naïve\nnaÃ¯ve café"
    assert folder.lines("Ã¯ve café") == folder.lines("¯.*é", mode="regex") == ["naÃ¯ve café"]


def test_cr_line_ends_rank_and_count_like_lf(folder):
    text = "# Disks\n\nThe disk is full.\n\n## Quota\n\nRaise the disk quota.\n"

    def answers(written):
        folder.write({"a.md": written, "b.md": "disk\n"})
        exact = folder.search("disk", paging=Paging(1, count=True))
        anchored = folder.search("^Raise.*quota.$", mode="regex")
        assert (exact.count, len(anchored.results)) == (4, 1)
        index(folder.collection)
        return exact.results, anchored.results, folder.ask("raise quota").results

    assert answers(text.replace("\n", "\r")) == answers(text)


def test_a_large_file_with_cr_line_ends_is_numbered_to_its_end(folder):
    # The CRLF lies across two of the chunks in which a file is read.
    folder.write({"a.log": "123\r" * 65536 + "\nneedle\r"})
    (hit,) = folder.search("needle").results
    assert (hit.line_number, folder.read("a.log", line=65537).text) == (65537, "needle")


def test_among_lfs_nothing_else_ends_a_line(folder):
    first = "a\rb\vc\fd\x1ce\x85f\u2028g needle"
    folder.write({"a.md": f"{first}\nneedle\r\r\nneedle\r"})
    assert folder.lines("needle") == [first, "needle\r", "needle\r"]
    assert folder.read("a.md").text == f"{first}\nneedle\r\nneedle\r"


@pytest.mark.parametrize("padding", [0, 100_000])
def test_a_stray_nul_hides_nothing(folder, padding):
    folder.write({"a.log": "needle\n" + "x" * padding + "\0\n" + "more text\n" * 50 + "needle\n"})
    assert [hit.line_number for hit in folder.search("needle").results] == [1, 53]


@pytest.mark.parametrize(
    "name",
    [
        "a b.md",
        "a#1.md",
        "100%.md",
        "%41.md",
        "a:1:b.md",
        "é.md",
        "e\u0301.md",
        "a\nb.md",
        "-",
        "-v",
    ],
)
def test_odd_names_are_found_read_and_linked(folder, name):
    (hit,) = folder.write({f"d/{name}": "needle\n", name: "other"}).search("needle").results
    assert hit.source_path == f"d/{name}"
    assert hit.url == f"/sources/runbooks/d/{quote(name)}#L1"
    assert hit.citation.startswith(f"runbooks/d/{quote(name)}#L1@")
    assert folder.read(hit.source_path, line=1).text == "needle"
    assert folder.paths_holding("other") == [name]


def test_a_name_that_is_not_utf_8_has_a_reversible_form(folder):
    folder.write({b"caf\xe9 5%.md": "needle old", "café 5%.md": "needle new"})
    hits = folder.all_pages("needle", limit=1, globs=["café*"])
    assert [hit.source_path for hit in hits] == ["café 5%.md", "caf%E9 5%25.md"]
    assert [folder.read(hit.source_path).text for hit in hits] == ["needle new", "needle old"]
    assert hits[1].citation.startswith("runbooks/caf%E9%205%25.md#L1@")


def test_a_decomposed_name_can_be_typed_composed(folder):
    folder.write({"re\u0301seau/cafe\u0301.md": "text"})
    assert folder.read("réseau/café.md").source_path == "re\u0301seau/cafe\u0301.md"


@pytest.mark.parametrize(
    ("query", "mode"), [("5 kΩ", "exact"), ("5 kΩ", "regex"), ("[Ω]", "regex")]
)
def test_a_sign_matches_the_letter_that_it_composes_to(folder, query, mode):
    folder.write({"a.md": "5 k\N{OHM SIGN}"})
    assert folder.lines(query, mode=mode, ignore_case=False) == ["5 k\N{OHM SIGN}"]
