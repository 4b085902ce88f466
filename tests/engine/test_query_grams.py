from hypothesis import given
from hypothesis import strategies as st

from searchapp.engine.substrings import grams_of, grams_of_a_query


@given(st.text("abZ9-é€日 \t\n\0\x1f#*\\", max_size=30) | st.text())
def test_a_query_has_the_grams_that_the_same_text_has_in_a_document(text):
    assert grams_of_a_query(text) == grams_of(text).split()
