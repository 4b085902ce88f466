import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from searchapp.engine.substrings import grams_of
from searchapp.markup.outline import Markup, heading_paths, markup_of
from searchapp.markup.structure import structure_of
from searchapp.ranking.documents import FIRST_PASSAGE, Shape, Text, analyse
from searchapp.ranking.lexicon import Lexicon
from searchapp.runtime import limits

PROSE = "word " * 110


def ranges_of(lines, markup):
    shape = Shape(analyse(Text(("", b""), 1, structure_of(lines, markup))).stored)
    return list(map(shape.lines_of, range(FIRST_PASSAGE, shape.passages)))


def passages(text, markup=Markup.MARKDOWN):
    lines = text.split("\n")
    return ["\n".join(lines[first - 1 : last]) for first, last in ranges_of(lines, markup)]


def test_a_code_block_stays_whole_and_its_comments_are_no_headings():
    code = "```sh\n" + "# step\n\nrun the next long command now\n" * 12 + "```"
    assert passages(f"{PROSE}\n\nRun this:\n\n{code}\n\n{PROSE}\n\nDone.") == [
        f"{PROSE}\n\nRun this:\n\n{code}",
        f"{PROSE}\n\nDone.",
    ]


def test_a_list_item_stays_whole():
    items = [f"{n}. {PROSE}\n\n   {PROSE}\n   - nested" for n in (1, 2)]
    assert passages("\n".join(items)) == items


def test_a_block_that_does_not_fit_is_cut_at_line_ends():
    cut = passages("```\n" + "a line of the log\n" * 400 + "```")
    assert len(cut) > 3
    assert "\n".join(cut).count("a line of the log") == 400


@pytest.mark.parametrize(
    ("name", "text", "path"),
    [
        ("a.md", "# A #\n## B <a name='b'></a>\n### C\n## D\\.\nx", "A > D."),
        ("a.md", "A\n===\n\nB\n---\n\n- item\n---\nx", "A > B"),
        ("a.md", "---\ntitle: 'A'\n# no\n---\n## B\n~~~\n# no\n~~~\n#no", "A > B"),
        ("a.rst", "=====\nA\n=====\n\nB\n~~~\nx", "A > B"),
        ("a.adoc", "= A\n\n== B\nx", "A > B"),
        ("a.sh", "# comment\nx", ""),
    ],
)
def test_headings(name, text, path):
    lines = text.split("\n")
    assert (
        next(heading_paths(structure_of(lines, markup_of(name), name).headings, [len(lines)]))
        == path
    )


PIECES = ["", " ", "# h", "```", "~~~", "- x", "  y", "---", "a: b", "z" * 900, "z" * 1100, "==="]


@given(
    st.lists(st.sampled_from(PIECES), max_size=40),
    st.sampled_from([markup for markup in Markup if markup is not Markup.HTML]),
)
def test_every_line_with_text_is_in_exactly_one_passage_that_fits(lines, markup):
    ranges = ranges_of(lines, markup)
    covered = [n for first, last in ranges for n in range(first, last + 1) if lines[n - 1].strip()]
    assert covered == [n for n, line in enumerate(lines, 1) if line.strip()]
    for first, last in ranges:
        passage = lines[first - 1 : last]
        assert len("\n".join(passage)) <= limits.PASSAGE_CHARACTERS
        assert first == last or max(map(len, passage)) <= limits.HIT_CHARACTERS


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from([*"aZ7-_.\\é#+", "the", "in", "AB", "Run"]), max_size=7).map("".join)
)
def test_the_quick_way_to_cut_a_chunk_agrees_with_the_careful_one(chunk):
    lexicon = Lexicon()
    assert lexicon.rows([chunk]) == [lexicon.read(chunk)]


@given(st.text("ab é\n*>", max_size=30))
def test_a_short_text_has_the_grams_that_it_has_inside_a_long_one(text):
    assert grams_of(f"x{text}xx") == grams_of(f"x{text}xx" + " " * 200)
