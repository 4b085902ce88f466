import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from searchapp.collections.files.lines import LineReader
from searchapp.runtime.errors import InvalidInput
from searchapp.sources import read

GUIDE = """\
Preamble.

# Guide

## Drop it

**Warning:** take a backup.

```sh
# not a heading
drop
```

### Checks

check

## Next
last
"""


@pytest.mark.parametrize(
    ("line", "first", "last", "heading"),
    [
        (1, 1, 1, ""),
        (3, 3, 19, "Guide"),
        (11, 5, 16, "Guide > Drop it"),
        (16, 14, 16, "Guide > Drop it > Checks"),
        (17, 14, 17, "Guide > Drop it > Checks"),
        (19, 18, 19, "Guide > Next"),
    ],
)
def test_a_line_comes_with_its_section(folder, line, first, last, heading):
    reading = folder.write({"a.md": GUIDE}).read("a.md", line=line, unit="section")
    assert (reading.line_number, reading.end_line_number, reading.heading) == (first, last, heading)
    assert reading.citation == folder.read("a.md", start=first, end=last).citation


def test_a_section_names_the_one_around_it(folder):
    folder.write({"a.md": GUIDE})
    outer = [folder.read("a.md", line=line, unit="section").outer_line for line in (3, 16, 19)]
    assert outer == [None, 5, 3]


def test_without_headings_it_is_the_lines_around(folder):
    reading = folder.write({"a.sh": "# comment\n" * 900}).read("a.sh", line=700, unit="section")
    assert (reading.line_number, reading.end_line_number) == (650, 750)


@pytest.mark.parametrize(
    ("top", "heading"),
    [
        ("---\ntitle: Disk\n---\n\n# Disk full\n\n## Meaning\n", "Disk full > Meaning"),
        ("---\nowner: dba\ntitle: Disk\n---\n\n## Meaning\n", "Disk > Meaning"),
        ("---\nowner: dba\n---\n# Meaning\n", "Meaning"),
        ("+++\ntitle = 'Disk'\n+++\n", "Disk"),
        ("---\nowner: dba\n---\n", ""),
        ("## Empty\n\n## Meaning\n", "Meaning"),
    ],
)
def test_the_section_at_the_first_line_of_a_hit_holds_that_hit(runbooks, api, top, heading):
    runbooks.write({"a.md": f"{top}\nThe volume is exhausted.\n\n# Other\n\nNo.\n"})
    hit = api.get("/api/sources/search/?q=volume+exhausted&mode=ranked").json()["results"][0]
    reading = runbooks.read("a.md", line=hit["line_number"], unit="section")
    assert (reading.text, reading.heading, reading.go_on) == (hit["text"], heading, None)


def test_a_title_in_front_matter_is_the_section_around_all_others(folder):
    folder.write({"a.md": "---\ntitle: Disk\n---\n## One\n1\n## Two\n2\n"})
    outer = folder.read("a.md", line=7, unit="section").outer_line
    whole = folder.read("a.md", line=outer, unit="section")
    assert (whole.line_number, whole.end_line_number, whole.heading) == (1, 7, "Disk")


@pytest.mark.parametrize("name", ["a.sh", "a.md", "a.html"])
@pytest.mark.parametrize("width", [1, 3_000])
def test_a_section_whose_end_was_not_found_can_be_read_on(runbooks, api, name, width):
    lines = [f"{n} {'x' * width}" for n in range(120)]
    runbooks.write({name: "\n".join(lines)})
    address, read = f"/api/sources/read/?collection=runbooks&path={name}&line=9&unit=section", []
    while address:
        reading = api.get(address).json()
        address, read = reading["next"], read + reading["text"].split("\n")
    assert read == lines
    assert runbooks.read(name, line=110, unit="section").go_on is None or width > 1


def test_a_long_section_says_where_to_go_on(runbooks, api):
    runbooks.write({"a.md": "# A\n" + "x\n" * 600 + "# B\n"})
    first = api.get("/api/sources/read/?collection=runbooks&path=a.md&line=9&unit=section").json()
    assert first["go_on"] == {"start": 501, "end": 601}
    rest = api.get(first["next"]).json()
    assert (rest["line_number"], rest["end_line_number"], rest["next"]) == (501, 601, None)


@pytest.mark.parametrize("place", [{"line": 20}, {}, {"line": 1, "context": 3}])
def test_a_bad_place_is_refused(folder, place):
    with pytest.raises(InvalidInput):
        folder.write({"a.md": GUIDE}).read("a.md", unit="section", **place)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@given(st.lists(st.integers(1, 30_001), min_size=2, max_size=6))
@settings(max_examples=10)
def test_a_reader_goes_to_any_line_in_any_order(encoding, numbers):
    text = "".join(f"{number} {'é' * (number % 90)}\n" for number in range(1, 30_001))
    reader = LineReader(io.BytesIO(text.encode(encoding)))
    for number in numbers:
        reader.seek(number)
        assert reader.number == number
        assert reader.at_end() if number > 30_000 else reader.take(99)[0].startswith(f"{number} ")


def test_a_section_late_in_a_long_file_is_read_from_nearby(folder, monkeypatch):
    folder.write(
        {"a.md": "filler\n" * 200_000 + "# Late\ntext\n# Next\n", "a.log": "x\n" * 200_000}
    )
    outlined, structure_of = [], read.structure_of
    monkeypatch.setattr(
        read,
        "structure_of",
        lambda lines, *more: outlined.extend(lines) or structure_of(lines, *more),
    )
    assert folder.read("a.md", line=200_002, unit="section").text == "# Late\ntext"
    assert "x" in folder.read("a.log", line=199_000, unit="section").text
    assert len(outlined) < 51_000
