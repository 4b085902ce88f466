import pytest

from searchapp.core.errors import InvalidInput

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
