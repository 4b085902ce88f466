import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.files import Folder, marked

pytestmark = pytest.mark.both_ripgreps

ALPHABET = "abAB éÉ-.*[\\\t€"
LINES = st.lists(st.text(ALPHABET + "\r\f", max_size=12).map(lambda s: s + "."), max_size=8)
SAVINGS = st.tuples(
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([("NFC", "utf-8"), ("NFD", "utf-8-sig"), ("NFD", "utf-16"), ("NFC", "cp1252")]),
)
NAMES = st.sampled_from(["a.md", "a/b.md", "a b/é.md", "B", "a/c/d:1", "z#1%", "-v"])


@given(
    files=st.dictionaries(NAMES, st.tuples(LINES, SAVINGS), min_size=1),
    query=st.text(ALPHABET, min_size=1, max_size=2),
    limit=st.integers(2, 9),
    ignore_case=st.booleans(),
    mode=st.sampled_from(["exact", "regex"]),
)
def test_paging_gives_exactly_the_lines_of_a_plain_scan(
    tmp_path_factory, files, query, limit, ignore_case, mode
):
    folder = Folder(tmp_path_factory.mktemp("scan"))
    same = str.lower if ignore_case else str
    expected = []
    for name in sorted(files, key=lambda name: name.split("/")):
        lines, (line_end, (form, encoding)) = files[name]
        # A leading dot keeps Windows-1252 bytes from forming valid UTF-8 by chance.
        lines = [re.sub("€", ".€", line) for line in lines]
        # A CR within a line is a stray only where the first line has none, and ends in LF.
        lines = [
            s.replace("\r", "") if line_end == "\r" or not n else s for n, s in enumerate(lines)
        ]
        written = [unicodedata.normalize(form, line) for line in lines]
        folder.write({name: line_end.join(written).encode(encoding)})
        numbered = enumerate(zip(lines, written, strict=True), 1)
        expected += [(name, n, text) for n, (line, text) in numbered if same(query) in same(line)]

    asked = re.sub(r"[.*\[\\]", r"\\\g<0>", query) if mode == "regex" else query
    hits = folder.all_pages(asked, limit, ignore_case=ignore_case, mode=mode)

    assert [(hit.source_path, hit.line_number, hit.text) for hit in hits] == expected
    for hit in hits:
        reading = folder.read(hit.source_path, line=hit.line_number)
        assert (reading.text, reading.citation) == (hit.text, hit.citation)
        assert {same(unicodedata.normalize("NFC", text)) for text in marked(hit)} == {same(query)}
