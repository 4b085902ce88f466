"""Workbooks, slides, mail and notebooks, and what all formats share."""

import base64
import json
import struct
from dataclasses import replace
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from searchapp.collections.documents.upkeep import extract_all
from searchapp.collections.files import paths
from searchapp.formats import old_slides, registry
from searchapp.markup.outline import Markup, markup_of
from tests.formats.conftest import sample
from tests.formats.making import repacked
from tests.support.index import index

NOTEBOOK = {
    "cells": [
        {"cell_type": "markdown", "source": "# Café"},
        {
            "cell_type": "code",
            "source": ["# not a heading\n", 'copy("D:\\dumps")'],
            "outputs": [
                {"text": ["copied 7 dumps\n"]},
                {"data": {"text/html": "<td>12&nbsp;GB</td>", "image/png": "QUJD" * 5_000}},
                {"ename": "OSError", "traceback": ["\x1b[31mOSError\x1b[0m: disk full"]},
            ],
        },
    ]
}


def mail():
    message = EmailMessage()
    message["Subject"], message["From"] = "Störung im Netz", "noc@example.org"
    message.set_content("See the HTML.")
    message.add_alternative(
        "<p>The Zürich link is <b>down</b>", "html", charset="cp1252", cte="base64"
    )
    for name, data in {
        "teams.xlsx": sample("teams.xlsx"),
        "core.bin": b"\0",
        "a.log": b"eth0 flapped",
    }.items():
        message.add_attachment(data, "application", "octet-stream", filename=name)
    return message.as_bytes()


def parts_left(folder):
    return {
        f.source_path: (f.reason, f.detail)
        for f in folder.list(skipped=True).results
        if f.kind == "part"
    }


@pytest.mark.parametrize("name", ["teams.xlsx", "teams.xls", "teams.ods"])
@pytest.mark.libraries
def test_a_row_reads_with_its_headings_and_a_hit_names_it(holding, name):
    folder = holding({name: sample(name)})
    hits = folder.search("wake|2210|twice|2230", mode="regex").results
    assert [(hit.sheet, hit.row, hit.text) for hit in hits] == [
        ("Zürich teams", 2, "Who to wake"),
        ("Zürich teams", 4, "Team: Network | Extension: 2210"),
        ("Zürich teams", 6, "Team: Payments | Remark: Ring twice at night"),
        ("Zürich teams", 7, "Team: Backups | Extension: 2230"),
    ]
    assert folder.ask("who answers for payments?").results[0].row == 6
    assert folder.read(name, line=hits[3].line_number).as_json()["row"] == 7
    assert folder.lines("in August") or "comments" in parts_left(folder)[name][1]


@pytest.mark.parametrize("name", ["drill.pptx", "drill.ppt", "drill.odp"])
@pytest.mark.libraries
def test_a_hit_names_its_slide_also_in_the_speakers_notes(holding, name):
    folder = holding({name: sample(name)})
    hits = folder.search("drill|north|diesel", mode="regex").results
    assert [hit.slide for hit in hits] == [1, 2, 2]
    assert folder.ask("how long does the diesel last?").results[0].slide == 2


def test_a_damaged_slide_spares_the_others(holding):
    folder = holding({"a.pptx": repacked(b"Power drill", b"<", sample("drill.pptx"))})
    assert folder.lines("north") == ["Start the north one first"]
    assert parts_left(folder) == {"a.pptx": ("damaged", "Slide 1 is damaged.")}


def test_mail_is_decoded_with_its_subject_and_attachments(holding):
    folder = holding({"a.eml": mail()})
    for text in ("Störung im Netz", "The Zürich link is down", "Extension: 2210", "eth0 flapped"):
        assert len(folder.lines(text)) == 1
    assert parts_left(folder) == {
        "a.eml": ("unread_part", "Its attachment core.bin is not searched.")
    }
    assert folder.listed() == ["a.eml"]


@pytest.mark.parametrize(
    ("named", "used", "text"),
    [
        ("iso-8859-1", "cp1252", "5 € „so“"),
        ("gb2312", "gbk", "重启 镕"),
        ("windows-874", "cp874", "ไทย"),
    ],
)
def test_mail_is_read_in_the_charset_that_its_label_stands_for(holding, named, used, text):
    subject = f"=?{named}?B?{base64.b64encode(text.encode(used)).decode()}?="
    head = (
        f"Subject: {subject}\nContent-Type: text/plain; charset={named}; format=flowed; delsp=yes"
    )
    folder = holding({"a.eml": f"{head}\n\nrepli \ncation {text}".encode(used)})
    assert folder.lines(text) == [f"# {text}", f"replication {text}"]


def test_mail_with_a_wrong_label_or_none_is_read_all_the_same(holding):
    page = '<meta http-equiv="Content-Type" content="text/html; charset=koi8-r"><p>Сбой é'
    saved = {
        "ascii.eml": ("plain; charset=us-ascii", "Zürich".encode()),
        "marked.eml": ("plain", "Zürich".encode("utf-16")),
        "page.eml": ("html", page.encode("koi8-r", "xmlcharrefreplace")),
        "resaved.eml": ("html", page.encode("utf-8-sig")),
        "unknown.eml": ("plain; charset=nonsense", "Zürich".encode("cp1252")),
        "wrong.eml": ("plain; charset=utf-8", "Zürich".encode("cp1252")),
    }
    head = "Content-Type: text/{}\nContent-Transfer-Encoding: base64\n\n"
    mails = {n: head.format(t).encode() + base64.b64encode(data) for n, (t, data) in saved.items()}
    folder = holding(mails)
    assert folder.lines("Zürich") == ["Zürich"] * 4
    assert folder.lines("Сбой") == ["Сбой é"] * 2


def test_a_formula_that_was_never_calculated_is_named(holding):
    small = repacked(b"<v>2230</v>", b"<v>1E-5</v>", sample("teams.xlsx"))
    folder = holding({"a.xlsx": repacked(b"<v>2210</v>", b"<f>1+1</f><v/>", small)})
    assert "have no value" in parts_left(folder)["a.xlsx"][1]
    assert folder.lines("0.00001") == ["Team: Backups | Extension: 0.00001"]


@pytest.mark.libraries
def test_a_doc_is_read_as_whatever_it_really_is(holding):
    page = "Subject: Exported From Confluence\nContent-Type: text/html; charset=UTF-8\n"
    page += "Content-Transfer-Encoding: quoted-printable \n\n<h1>Batt=\nery exhausted =3D bad</h1>"
    page += "<tr><td><p>Fan</p></td><td><p>2</p></td></tr>"
    saved = {f"{kind}.doc": sample(f"manual.{kind}") for kind in ("docx", "rtf")}
    folder = holding(saved | {"wiki.doc": page, "text.doc": "Note: battery exhausted"})
    assert folder.paths_holding("battery exhausted") == [
        "docx.doc",
        "rtf.doc",
        "text.doc",
        "wiki.doc",
    ]
    assert folder.read("wiki.doc").text == "# Battery exhausted = bad\n\nFan | 2"


def test_headers_and_comments_of_rtf_and_opendocument_are_read_apart(holding):
    rtf = r"{\rtf1\ansi{\header {\b Top} secret}Z\'fc{\*\annotation Check it}rich\par}"
    note = b"<office:annotation><text:p>Check it</text:p></office:annotation>"
    odt = repacked(b"amber", note + b"amber", sample("manual.odt"))
    folder = holding({"a.rtf": rtf, "b.odt": odt})
    assert folder.read("a.rtf").text == "Zürich\n\nTop secret\n\nCheck it"
    assert folder.lines("Check it") == ["Check it"] * 2


def test_a_notebook_gives_its_cells_and_their_outputs(holding):
    conflict = "{\n<<<<<<< ours\n"
    folder = holding({"a.ipynb": json.dumps(NOTEBOOK), "broken.ipynb": conflict})
    for text in ('copy("D:\\dumps")', "copied 7", "12 GB", "OSError: disk full"):
        assert [hit.cell for hit in folder.search(text).results] == [2]
    assert folder.read("a.ipynb", line=5, unit="section").heading == "Café"
    assert (folder.lines("QUJD"), folder.paths_holding("<<< ours")) == ([], ["broken.ipynb"])
    assert parts_left(folder)["a.ipynb"][0] == "pictures"


@pytest.mark.parametrize("name", ["a.md.erb", "a.mdx", "A.MD.J2"])
def test_templated_markdown_is_markdown(name):
    assert (markup_of(name), markup_of("nginx.conf.j2")) == (Markup.MARKDOWN, Markup.NONE)


@pytest.mark.parametrize("name", ["a.eml", "a.ipynb", "a.rtf"])
def test_a_citation_into_raw_lines_still_holds(api, runbooks, name):
    def state():
        answer = api.post("/api/citations/verify/", {"citations": [cited]}, "application/json")
        return answer.json()["results"][0]["state"]

    raw = {"a.eml": mail(), "a.ipynb": json.dumps(NOTEBOOK, indent=1).encode()}.get(name)
    raw = raw or sample("manual.rtf")
    runbooks.write({name: raw, "raw": raw})
    cited = runbooks.read("raw", start=3, end=4).citation.replace("/raw", f"/{name}")
    assert state() == "unchanged"
    runbooks.write({name: b"\n" + raw})
    assert state() == "moved"


def test_a_new_reader_reads_only_its_own_files_again(indexed, monkeypatch):
    monkeypatch.setattr(paths, "STAMP_SECONDS", 0)
    indexed.write({"a.md": "x", **{name: sample(name) for name in ("teams.ods", "drill.pptx")}})
    assert (extract_all(indexed.collection), index(indexed.collection)) == (2, 3)
    (old,) = registry._BY_SUFFIX[b"ods"]
    monkeypatch.setitem(registry._BY_SUFFIX, b"ods", [replace(old, revision=old.revision + 1)])
    assert (extract_all(indexed.collection), index(indexed.collection)) == (1, 1)


@pytest.mark.parametrize("mode", ["exact", "ranked"])
def test_a_skipped_document_is_found_by_its_name_and_opened(api, runbooks, mode):
    files = {"d/PowerPlan 2.pdf": sample("encrypted.pdf"), "rack-plan.vsdx": sample("manual.docx")}
    runbooks.write(files | {".plan.pdf": sample("encrypted.pdf"), "plan.png": b"\x89PNG\r\n"})
    assert api.get("/sources/runbooks/d/PowerPlan%202.pdf").text.count("?view=original") == 1
    coverage = api.get("/api/sources/search/", {"q": "plan", "mode": mode}).json()["coverage"]
    named = {
        p["source_path"]: api.get(p["url"]).getvalue() for p in coverage["problems"] if "url" in p
    }
    assert named == files
    assert "Open it" in api.get("/", {"q": "power plan", "mode": mode}).text
    assert api.get("/sources/runbooks/plan.png?view=original").status_code == 404


def test_the_pages_name_the_place_in_a_document(api, runbooks):
    runbooks.write({name: sample(name) for name in ("teams.xlsx", "drill.pptx")})
    assert "Slide 2" in api.get("/sources/runbooks/drill.pptx").text
    assert "Sheet Zürich teams" in api.get("/sources/runbooks/teams.xlsx").text
    assert "Sheet Zürich teams, row 4" in api.get("/?q=2210&mode=exact").text


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9), st.binary(max_size=9)), max_size=4))
def test_the_records_of_an_old_presentation_come_back_as_written(records):
    data = b"".join(struct.pack("<HHI", a, b, len(own)) + own for a, b, own in records)
    assert list(old_slides._records(memoryview(data + b"cut"))) == records
