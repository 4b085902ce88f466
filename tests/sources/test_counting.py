"""ripgrep counts the hits, and must arrive at as many as paging gives."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from searchapp.query.query import Paging
from tests.support.files import Folder

pytestmark = pytest.mark.both_ripgreps

PIECES = ["cafe", "CAFE", "café", "cafe\u0301", "é", " ", "-", "_", "x", "“", "µ"]
LINES = st.tuples(
    st.lists(st.sampled_from(PIECES), max_size=4).map("".join), st.sampled_from(["utf-8", "cp1252"])
)


@settings(max_examples=150)
@given(
    lines=st.lists(LINES, min_size=8, max_size=25),
    query=st.sampled_from(["cafe", "café", "é", "-", "caf.", "e ", "cafe|µ"]),
    options=st.fixed_dictionaries(
        {
            "mode": st.sampled_from(["exact", "regex"]),
            "ignore_case": st.booleans(),
            "whole_word": st.booleans(),
        }
    ),
)
def test_the_count_is_the_number_of_hits(tmp_path_factory, lines, query, options):
    data = b"\n".join(text.encode(encoding, "ignore") for text, encoding in lines)
    folder = Folder(tmp_path_factory.mktemp("count")).write({"a.log": data, "b.log": data})
    counted = folder.search(query, paging=Paging(1, count=True), **options)
    assert counted.count == len(folder.lines(query, **options))
