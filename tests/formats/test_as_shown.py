"""A document reads as it is shown: without deleted or hidden text, and with its cells' formats."""

import io
import struct
from email.message import EmailMessage

import docx
import olefile
import pytest
from hypothesis import given
from hypothesis import strategies as st

from searchapp.formats import old_word, rtf, workbook
from searchapp.formats.extract import Extract, plain, struck
from searchapp.formats.registry import format_of
from searchapp.markup.html import visible_lines
from tests.formats.conftest import sample
from tests.formats.making import pdf_file, repacked
from tests.support.index import index

pytestmark = pytest.mark.libraries

REVISED = [
    "Wait 30 minutes",
    "Use port ~~80~~443 in Zürich",
    "Call ~~Ann~~ Bob ~~twice~~",
    "Open the valve",
    "~~Drain it~~ never",
    "| Site | Host | Port |",
    "| Basel | db1 | 22 |",
    "| Basel | db2 | 23 |",
    "| Closed | 24 |",
]
RATES = [
    "# Rates",
    "Site | Host | Value",
    "Site: Basel | Host: db1 | Value: 15%",
    "Site: Basel | Host: db2 | Value: 0042",
    "Site: Basel | Host: db3 | Value: 1,234.50 GB",
    "Site: Bern | Host: ~~db4~~ | Value: 2025-01-31",
    "Site: Chur | Host: db~~5~~6 | Value: 3 Feb 2025",
    "Site: Sion | Host: db7 | Value: 03:30",
    "Site: Zug | Host: db8 | Value: ~~7~~",
    "# Folded",
    "Spare parts",
]


def read(name, data=None):
    """Give the lines that are not blank, and what is said to be unread."""
    data, extract = data or sample(name), Extract(1 << 24, 60)
    extract.read(format_of(name.encode(), data[:1024]), io.BytesIO(data))
    return [*filter(None, extract.lines)], " ".join(detail for _, detail in extract.unread)


def changed(name, old, new, **more):
    return read(name, repacked(old, new, sample(name), **more))


def test_a_search_finds_what_is_shown_and_nothing_else(holding):
    folder = holding({name: sample(name) for name in ("revised.doc", "revised.rtf", "rates.xls")})
    assert folder.lines("minutes") == ["Wait 30 minutes"] * 2
    assert folder.lines("router") == []
    assert [hit.row for hit in folder.search("15%|0042|Basel.*db3", mode="regex").results] == [
        2,
        3,
        4,
    ]
    assert folder.ask("port 443").results
    assert [f.source_path for f in folder.list(skipped=True).results] == ["revised.doc"]


@pytest.mark.parametrize("kind", ["docx", "odt", "rtf"])
def test_deleted_and_hidden_text_is_left_out_and_struck_text_is_marked(kind):
    assert read(f"revised.{kind}") == (REVISED, "")


def test_a_doc_whose_styles_hide_text_is_read_in_part():
    lines, unread = read("revised.doc")
    assert [line for line in lines if "unseen" not in line] == REVISED[:3] + REVISED[4:]
    assert "Open the unseen valve" in lines
    assert "hidden text may read as current" in unread
    assert read("manual.doc")[1].count("hidden") == 0


def test_a_doc_that_was_saved_fast_is_read_in_part():
    file = io.BytesIO(sample("manual.doc"))
    with olefile.OleFileIO(file, write_mode=True) as container:
        table = bytearray(container.openstream("1Table").read())
        end = sum(struct.unpack_from("<II", container.openstream("WordDocument").read(), 0x1A2))
        table[end - 2 : end] = b"\x82\x01"
        container.write_stream("1Table", bytes(table))
    assert "hidden text may read as current" in read("a.doc", file.getvalue())[1]


@given(st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 99), st.booleans()), max_size=4))
def test_the_pieces_of_a_doc_come_back_as_written(pieces):
    ends = [sum(length for _, length, _ in pieces[:n]) for n in range(len(pieces) + 1)]
    data = struct.pack(f"<{len(ends)}I", *ends) + b"".join(
        struct.pack("<2xIH", at if is_wide else 2 * at | 1 << 30, 0) for at, _, is_wide in pieces
    )
    data = b"\1\2\0xx\2" + struct.pack("<I", len(data)) + data
    assert list(old_word._pieces(data)) == [
        (at, at + length * (1 + is_wide), 1 + is_wide, False) for at, length, is_wide in pieces
    ]


def test_a_word_style_passes_its_effects_on():
    document, saved = docx.Document(), io.BytesIO()
    for name, effect in {"Void": "strike", "Secret": "hidden"}.items():
        setattr(document.styles.add_style(name, 1).font, effect, True)
        document.styles.add_style(f"{name}2", 1).base_style = document.styles[name]
        document.add_paragraph("one ", f"{name}2").add_run("two")
    document.save(saved)
    assert read("a.docx", saved.getvalue())[0] == ["~~one two~~"]


@pytest.mark.parametrize(
    "hidden",
    [
        '<text:section text:display="none"><text:p>unseen</text:p></text:section>',
        '<text:p><text:hidden-text text:is-hidden="true">unseen</text:hidden-text></text:p>',
        '<text:p><text:hidden-paragraph text:is-hidden="true"/>unseen</text:p>',
    ],
)
def test_hidden_sections_and_fields_of_opendocument(hidden):
    end = b"</office:text>"
    assert changed("revised.odt", end, hidden.encode() + end)[0] == REVISED


@pytest.mark.parametrize(
    "body",
    [
        r"Wait {\deleted 5}{\revised 30} minutes",
        r"Wait \deleted 5\deleted0 30 minutes",
        r"Wait \v {\b \u252?\'fc\tab\{}\par\plain 30 minutes",
        r"Wait {\v\deleted\v0 5}{\mvf 5}30 minutes",
        r"Wait {\*\blob\bin4 \v {}30 minutes",
        r"{\header{\deleted old}}Wait {\v{\*\unknown x}}30 minutes",
    ],
)
def test_rtf_as_other_programs_write_it(body):
    assert read("a.rtf", rb"{\rtf1\ansi %s}" % body.encode()) == (["Wait 30 minutes"], "")


@given(st.lists(st.sampled_from([b"{", b"}", b"a", rb"\b ", rb"\\", rb"\'e4", rb"\bin2 ", b"\n"])))
def test_rtf_without_unseen_text_stays_as_it_is(tokens):
    data = b"".join(tokens) + b"end"
    assert b"".join(rtf._seen(data)) == data


@pytest.mark.parametrize(
    ("html", "shown"),
    [
        ("Wait <del>5</del><ins>30</ins> minutes", "Wait 30 minutes"),
        ("Wait <span class=msoDel>5</span>30", "Wait 30"),
        ("Port <s>8<b>0</b> </s>443", "Port ~~80~~ 443"),
        ("<strike><p>a<p>b</strike><p>c", "~~a~~/~~b~~/c"),
        ('<i style="text-decoration: line-through">a</i>b', "~~a~~b"),
        ("<style>.c1{text-decoration:line-through}</style><i class='c0 c1'>a</i>b", "~~a~~b"),
        ('<div style="DISPLAY: none"><div>a</div>b<br></div>c', "c"),
        ("<p hidden>a<p>b<ul><li hidden>c<li>d</ul>e", "b/d/e"),
        ("<table><tr hidden><td>a<tr><td>b<td hidden>c<td>d</table>", "b | d"),
        ("<td><p hidden>a</p></td><p>b", "b"),
        ("<img hidden>a<span hidden/>b<p hidden=until-found>c", "ab/c"),
        ('<body style="display:none">a', "a"),
    ],
)
def test_html_in_a_page_and_in_a_mail(html, shown):
    message = EmailMessage()
    message.set_content(html, "html")
    assert [line.text for line in visible_lines([html])] == shown.split("/")
    assert read("a.eml", message.as_bytes())[0] == shown.split("/")


def test_a_page_is_ranked_without_its_deleted_text(holding):
    folder = holding({"a.html": "<p>Wait <del>5</del>30 minutes"})
    index(folder.collection)
    assert [hit.text for hit in folder.ask("wait 30").results] == ["Wait 30 minutes"]


def test_a_book():
    text = b'<p>Wait <del>5</del>30 <s>hours</s><i hidden="">unseen</i></p></body>'
    assert "Wait 30 ~~hours~~" in changed("manual.epub", b"</body>", text)[0]


@pytest.mark.parametrize("kind", ["pptx", "odp"])
def test_struck_text_on_a_slide(kind):
    assert REVISED[1] in read(f"revised.{kind}")[0]


def test_merged_cells_and_hidden_shapes_on_a_slide():
    assert "| Basel | db2 | 23 |" in read("revised.pptx")[0]
    assert changed("revised.pptx", b"<p:cNvPr ", b'<p:cNvPr hidden="1" ')[0] == []


def test_the_master_of_an_old_presentation_is_read_without_its_prompts():
    assert read("revised.ppt")[0][-2:] == ["24", "Hotline 4400"]


def test_a_pdf_with_struck_text_is_read_in_part():
    by_hand = pdf_file("Wait", annotations="<</Subtype/StrikeOut/Rect[0 0 9 9]>>")
    assert "struck" in read("revised.pdf")[1]
    assert "struck" in read("a.pdf", by_hand)[1]
    assert "struck" not in read("libreoffice.pdf")[1] + read("chromium.pdf")[1]


def test_a_dropdown_that_is_not_read_is_named():
    field = rb"{\rtf1 Site {\field{\*\fldinst FORMDROPDOWN}{\fldrslt}}}"
    assert "dropdowns" in read("a.rtf", field)[1]


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_cells_read_as_the_sheet_shows_them(kind):
    assert read(f"rates.{kind}") == (RATES, "")


@pytest.mark.parametrize("code", [b"dd.mm.yyyy", rb"dd\.mm\.yyyy", b"DD&quot;.&quot;MM.YYYY"])
def test_a_date_keeps_its_dots(code):
    assert changed("rates.xlsx", rb"yyyy\-mm\-dd", code)[0][5].endswith(": 31.01.2025")


def test_a_very_hidden_sheet_is_left_out():
    assert changed("rates.xlsx", b'"hidden"', b'"veryHidden"') == (RATES[:-2], "")


def test_a_format_can_hide_a_cell():
    assert changed("rates.xlsx", b'"0000"', b'";;;"')[0][3] == "Site: Basel | Host: db2"


def test_a_merge_of_the_whole_sheet_adds_no_rows_and_hides_what_it_covers():
    lines, _ = changed("rates.xlsx", b'"A2:A4"', b'"B2:XFD1048576"')
    assert lines[2:-2] == [
        f"Site: {site} | Host: db1" for site in ("Basel", "Bern", "Chur", "Sion", "Zug")
    ]


def test_a_long_merged_text_is_repeated_in_short():
    lines, _ = changed("rates.xlsx", b"Basel", b"x" * 30_000)
    assert len(lines[2]) > 30_000
    assert lines[3] == f"Site: {'x' * 197}… | Host: db2 | Value: 0042"


def test_formats_that_are_not_read_are_named_and_the_values_stay(monkeypatch):
    lines, unread = changed("rates.xlsx", b'fontId="0"', b'fontId="0" fontId="0"')
    assert lines[2].endswith("0.15")
    assert "formats" in unread
    monkeypatch.setattr(workbook, "_FORMATTED_CELLS", 1)
    lines, unread = read("rates.xlsx")
    assert [line.split()[-1] for line in lines[2:4]] == ["15%", "42"]
    assert "Past 1 formatted" in unread


def test_a_sheets_prompt_is_read():
    prompt = b'<dataValidations><dataValidation sqref="A1" prompt="Ask R&amp;D"/></dataValidations>'
    assert "Ask R&D" in changed("rates.xlsx", b"</mergeCells>", b"</mergeCells>" + prompt)[0]


@given(st.lists(st.tuples(st.text("a \n", max_size=3), st.booleans())))
def test_marks_are_paired_on_each_line_and_change_no_letter(runs):
    marked = "".join(struck(*run) for run in runs).split("\n")
    written = "".join(text for text, _ in runs).split("\n")
    for line, text in zip(map(plain, marked), written, strict=True):
        assert (line.count("~~") % 2, line.replace("~~", "")) == (0, text.rstrip())
        assert "~~~" not in line
