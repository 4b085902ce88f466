import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from searchapp.models import Door, FleetNote
from searchapp.notes.files.exporting import export_notes
from searchapp.notes.files.importing import ImportRefused, import_notes
from searchapp.notes.mirror.sync import sync
from searchapp.notes.records import as_record
from searchapp.notes.store import Author
from tests.support.mind import note

pytestmark = [pytest.mark.django_db, pytest.mark.both_databases]

ROWS = [
    {
        "id": 7,
        "subject": "Café; “ok”",
        "body": "one,\ntwo",
        "tags": ["a", "b"],
        "status": "published",
    },
    {"id": 9, "subject": "Second", "body": "x", "tags": ["c"], "status": "draft"},
]
CSV = (
    'id,subject,body,tags,status\n7,"Café; “ok”","one,\ntwo","a,b",published\n9,Second,x,c,draft\n'
)
SAVED_BY_HAND = (
    "Fleet notes;;;;;\r\n;;;;;\r\n ID ;Subject;BODY;Tags;Status;\r\n"
    '7.0;"Café; “ok”";"one,\ntwo";a, b;Published ;\r\n;;;;;\r\n\r\n9;Second;x;c;DRAFT\r\n'
)
FILES = {
    "list.json": json.dumps(ROWS, indent=2),
    "envelope.json": json.dumps({"meta": {"total_count": 2}, "data": ROWS}),
    "lines.jsonl": "\r\n\r\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS),
    "pretty.json": "\n".join(json.dumps(row, indent=1) for row in ROWS),
    "clean.csv": CSV,
    "excel.csv": SAVED_BY_HAND,
    "padded.csv": "id, subject, body, tags, status\n"
    '7, "Café; “ok”", "one,\ntwo", "a,b", published\n9, Second, x, c, draft',
    "sep.txt": "sep=,\n" + CSV,
}


def load(content, name="-"):
    data = content.encode() if isinstance(content, str) else content
    return import_notes(io.BytesIO(data), name, Author("ops", Door.IMPORT), lambda _: None)


def stored():
    return [as_record(note) | note.extra for note in FleetNote.objects.order_by("id")]


def exported(file_format):
    export_notes(file := io.StringIO(newline=""), file_format)
    return file.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_notes(name, encoding):
    assert load(FILES[name].encode(encoding), name)["created"] == 2
    assert [{field: row[field] for field in ROWS[0]} for row in stored()] == ROWS
    assert load(FILES[name].encode(encoding))["unchanged"] == 2


def test_a_stray_byte_spoils_no_other_row():
    load("subject\ncafé\n".encode() + b"it\x92s\n")
    assert [row["subject"] for row in stored()] == ["café", "it’s"]


@pytest.mark.parametrize("word", ["café", "сервер", "再起動", "a—b"])
def test_a_row_that_mixes_encodings_is_refused(word):
    with pytest.raises(ImportRefused, match="line 3: It mixes UTF-8"):
        load(f"subject\nfine\n{word} ".encode() + b"it\x92s\nfine\n")


def test_windows_1252_that_happens_to_look_like_utf_8():
    subjects = ["„groß“", "CAFÉ’S", "«\xa0été\xa0»"]
    load("\n".join(["subject", *subjects]).encode("cp1252"))
    assert [row["subject"] for row in stored()] == subjects


@pytest.mark.parametrize(
    "typed", ["2025-01-15 09:30", "15/01/2025 9:30", "1/15/2025 9:30 AM", "15.01.2025 09:30:00"]
)
def test_dates_are_read_as_spreadsheets_rewrite_them(typed):
    load(f"subject,date_created\nx,{typed}\n")
    assert stored()[0]["date_created"] == "2025-01-15T09:30:00.000Z"


def test_a_row_updates_only_the_fields_that_it_gives():
    load(CSV)
    assert load("id,subject,Owner\n7,Renamed,dba\n")["changed"] == 1
    first = stored()[0]
    assert (first["subject"], first["body"], first["Owner"]) == ("Renamed", "one,\ntwo", "dba")


@pytest.mark.parametrize("name", ["list.json", "lines.jsonl", "clean.csv"])
@pytest.mark.parametrize("fenced", ["```text\n{}\n```\n", "{}\r\n```\r\n\r\n", "\n~~~\n{}"])
def test_a_markdown_fence_is_no_note(name, fenced):
    assert load(fenced.format(FILES[name])).total() == 2
    assert [{field: row[field] for field in ROWS[0]} for row in stored()] == ROWS


@pytest.mark.parametrize("row", ['[{"subject": "x"}]', '{"subject": "x"}'])
def test_json_may_come_in_several_fences(row):
    assert load(f"```json\n{row}\n```\n\n" * 2)["created"] == 2


def test_a_fence_inside_a_body_stays():
    load('subject,body\nx,"```sh\nls\n```\n"\n')
    assert stored()[0]["body"] == "```sh\nls\n```\n"


def test_the_command_gives_each_error_a_line(on_sqlite):
    refusal = on_sqlite.run("notes", "import", "-", stdin="id,subject\n-1,a\n-2,b\n", status=2)
    assert [line[:7] for line in refusal.stderr.splitlines()[1:]] == ["  row 2", "  row 3"]


def test_an_odd_status_is_named(on_sqlite):
    rows = "id,subject,status\n,a,published.\n,b,in_review\n7,c,published.\n"
    remarks = on_sqlite.run("notes", "import", "-", stdin=rows).stderr
    assert "row 2: The status 'published.' was read as 'published'" in remarks
    assert "row 3: The status 'in_review' was kept" in remarks
    assert "row 4: The status 'published.' was kept" in remarks
    notes = json.loads(on_sqlite.run("notes", "export").stdout)
    assert [note["status"] for note in notes] == ["published.", "published", "in_review"]


def test_a_row_without_an_id_never_takes_that_of_a_later_row():
    load("id,subject\n,new\n1000000001,kept\n")
    assert [(row["id"], row["subject"]) for row in stored()] == [
        (1_000_000_001, "kept"),
        (1_000_000_002, "new"),
    ]


@pytest.mark.parametrize(
    ("content", "messages"),
    [
        ("id,subject\n1,ok\n-2,bad\n1,twice\n", ['row 3: id is "-2"', "row 4: The id 1 is in row"]),
        ("id,subject\n1,ok\n1.2E+09,bad\nTotal,\n", ["row 3: id is", "row 4: id is"]),
        ("```csv\nsubject,body\na,b\n```\nThat is all!\n", ["row 5: It stands after"]),
        ("subject,Date Created\nok,01/02/2025\n", ["row 2: date_created", "like 2025-01-15"]),
        ("subject\nok\none,two\n", ["row 3: 'two' is in a column with no name"]),
        ('subject\nok\n"never closed\n', ["row 3: The CSV is not valid"]),
        ("subject,Subject\na,b\n", ["twice"]),
        ("title,text\na,b\n", ["`subject` or `body`"]),
        ('{"subject":"ok"}\n{"subject":\n7\n', ["line 2: The JSON", "line 3: A note must be"]),
        ('[{"subject":"ok"},{"subject":"cut', ["row 2: The JSON"]),
        (
            '[{"subject":"a\\u0000"},{"body":[]},{"x":1}]',
            ["row 1: subject", "row 2: body", "row 3"],
        ),
        pytest.param(json.dumps([{"body": "x" * 1_100_000}]), ["row 1", "1 MB"], id="large"),
        pytest.param("[" + "1," * 99 + "1]", ["row 50: A note", "not checked"], id="many"),
        pytest.param('[{"body":\n' + "9" * 5_000 + "}]", ["line 2: A number"], id="digits"),
        ('[{"body":"ok"},{"body":1e99999999999999999999}]', ["row 2: A number is too large"]),
        ('{"n":1e99999999999999999999,"body":"x"}', ["line 1: n is Infinity"]),
        (b"PK\x03\x04", ["Save it as CSV"]),
        (" \n", ["empty"]),
    ],
)
def test_a_bad_file_imports_nothing_and_names_its_rows(content, messages):
    with pytest.raises(ImportRefused) as refusal:
        load(content)
    assert [message for message in messages if message not in str(refusal.value)] == []
    assert stored() == []


def test_a_text_may_hold_more_digits_than_a_number():
    load(json.dumps([{"body": (body := '\\" ' + "9" * 5_000)}]))
    assert FleetNote.objects.get().body == body


def test_an_import_cannot_change_a_mirrored_note(mind):
    mind.hold(note(900))
    sync()
    before = stored()
    assert load(exported("json"))["unchanged"] == 1
    with pytest.raises(ImportRefused, match=r"row 901: .*read-only"):
        load("id,subject\n" + "".join(f"{n},x\n" for n in range(1, 901)))
    assert stored() == before


TEXT = st.text("=+-@' \t\r\n\",;[]éx\u2028", max_size=5) | st.sampled_from(["Draft", "subject"])
NOTES = st.fixed_dictionaries(
    {
        "id": st.integers(0, 2**63 - 1) | st.uuids().map(str),
        **dict.fromkeys(["subject", "body", "status"], st.none() | TEXT),
        "tags": st.none() | st.lists(TEXT, max_size=2),
        "date_created": st.sampled_from([None, "2025-01-29T09:00:00.250Z"]),
    },
    optional={"extra": TEXT, "=owner": st.sampled_from([None, 1.5, {"a": [2**70]}])},
)


@pytest.mark.parametrize("file_format", ["json", "jsonl", "csv"])
@given(rows=st.lists(NOTES, min_size=1, max_size=3, unique_by=lambda row: row["id"]))
def test_export_then_import_gives_the_same_notes(file_format, rows):
    FleetNote.objects.all().delete()
    load(json.dumps(rows))
    before, text = stored(), exported(file_format)
    assert {str(row["id"]): row for row in before} == {
        str(row["id"]): row | {"date_updated": None} for row in rows
    }
    FleetNote.objects.all().delete()
    load(text, f"notes.{file_format}")
    assert stored() == before
    if file_format == "csv":
        cells = [cell for row in csv.reader(io.StringIO(text, newline="")) for cell in row]
        assert not [
            c for c in cells if c.lstrip().startswith(tuple("=+-@")) or c[:1] in ("\t", "\r")
        ]


def test_the_command_moves_notes_through_files_and_pipes(hldsearch, tmp_path):
    assert "2 created" in hldsearch.run("notes", "import", "-", stdin=CSV).stdout
    hldsearch.run("notes", "export", tmp_path / "out.csv")
    assert "2 unchanged" in hldsearch.run("notes", "import", tmp_path / "out.csv").stdout
    assert [row["id"] for row in json.loads(hldsearch.run("notes", "export").stdout)] == [7, 9]
    assert "No such file" in hldsearch.run("notes", "import", tmp_path / "no", status=2).stderr
    assert "row 1" in hldsearch.run("notes", "import", "-", stdin="[1]", status=2).stderr
