from hypothesis import given
from hypothesis import strategies as st

from searchapp.text.matching import Phrase
from searchapp.text.raw_text import RawText

TEXTS = st.text("aAk\u212a1[{*é ", max_size=4)


@given(st.lists(TEXTS), st.builds(Phrase, TEXTS.filter(bool), st.booleans(), st.booleans()))
def test_it_finds_the_lines_that_hold_a_phrase(lines, phrase):
    expected = [number for number, line in enumerate(lines, 1) if phrase.occurs_in(line)]
    assert RawText.of(lines).lines_holding(phrase) == expected


def test_signs_that_differ_as_cases_do_are_told_apart():
    assert RawText(b"a\nb\nA{b\na*B\na[b").lines_holding(Phrase("a*b")) == [4]
    assert RawText(b"a{b\nA[b").lines_holding(Phrase("a[b")) == [2]
