import pytest

from searchapp.runtime.errors import InvalidInput
from tests.support.files import marked

pytestmark = pytest.mark.both_ripgreps

AWKWARD = [
    "-v",
    "--force",
    "- [ ]",
    "C++",
    "f(x)",
    "$5",
    "=x",
    "--",
    "-",
    "a\\ b",
    ".*",
    "'\"",
    "\t",
]


@pytest.mark.parametrize("query", AWKWARD)
def test_an_exact_query_is_never_an_option_or_a_pattern(folder, query):
    folder.write({"a.md": f"C fx 5 x v ab\nuse {query} here\nother\n"})
    (hit,) = folder.search(query).results
    assert (hit.line_number, marked(hit)) == (2, [query])


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("", "empty"),
        ("a\nb", "line break"),
        ("a\rb", "line break"),
        ("a\0b", "NUL"),
        ("a\ud800", "Unicode"),
        ("x" * 2001, "2,000"),
    ],
)
def test_an_unusable_query_is_refused_with_its_cause(folder, query, cause):
    with pytest.raises(InvalidInput, match=cause):
        folder.search(query)


@pytest.mark.parametrize("text", ["é", "ệ", "한", "x", "\\"])
def test_the_longest_query_is_found(folder, text):
    folder.write({"a.md": f"{text * 1999}\n{text * 2000}\n"})
    assert [hit.line_number for hit in folder.search(text * 2000).results] == [2]


@pytest.mark.parametrize("mode", ["exact", "regex"])
@pytest.mark.parametrize(
    ("query", "text", "same"),
    [
        ("é", "É", True),
        ("σ", "ς", True),
        ("Σ", "ς", True),
        ("ß", "ẞ", True),
        ("k", "\N{KELVIN SIGN}", True),
        ("ß", "ss", False),
        ("ss", "ß", False),
        ("i", "İ", False),
        ("i", "ı", False),
        ("fi", "ﬁ", False),
        ("a b", "a\N{NO-BREAK SPACE}b", False),
    ],
)
def test_case_is_ignored_one_character_for_one(folder, mode, query, text, same):
    folder.write({"a.md": f"{text}\n"})
    assert folder.lines(query, mode=mode) == ([text] if same else [])


@pytest.mark.parametrize("mode", ["exact", "regex"])
def test_case_can_matter(folder, mode):
    folder.write({"a.md": "École\nécole\nDisk\ndisk\n", "b.md": "École\nécole\n".encode("cp1252")})
    assert folder.lines("École", mode=mode, ignore_case=False) == ["École", "École"]
    assert folder.lines("disk", mode=mode, ignore_case=False) == ["disk"]


@pytest.mark.parametrize(
    ("query", "mode", "expected"),
    [
        ("C++", "exact", ["C++ code"]),
        ("--force", "exact", ["use --force"]),
        ("max", "exact", ["max_connections max", "“max”"]),
        ("caf", "exact", []),
        ("m.x", "regex", ["max_connections max", "“max”"]),
        ("caf", "regex", []),
    ],
)
def test_a_whole_word_has_no_word_character_beside_it(folder, query, mode, expected):
    folder.write(
        {
            "a.md": "C++ code\nC++17\nuse --force\nx--force\nmax_connections max\nmax_x\ncafé\n",
            "b.md": "“max”\ncafé\n".encode("cp1252"),
        }
    )
    assert folder.lines(query, mode=mode, whole_word=True) == expected


def test_regex_spans_count_characters(folder):
    folder.write({"a.md": "🔥 é DEP-1042 and DEP-7\nnothing\n再 dep-3\n"})
    hits = folder.search(r"DEP-\d+", mode="regex").results
    assert [hit.spans for hit in hits] == [[(4, 12), (17, 22)], [(2, 7)]]


@pytest.mark.parametrize("pattern", ["$", "^", "x*", "(?x) ^ "])
def test_an_empty_match_is_a_hit_without_spans(folder, pattern):
    folder.write({"a.md": "é\nlast"})
    hits = folder.search(pattern, mode="regex").results
    assert [(hit.text, hit.spans) for hit in hits] == [("é", []), ("last", [])]


def test_regex_anchors_see_crlf_but_not_a_lone_cr(folder):
    folder.write({"a.md": "the end\r\nend\rof it\n"})
    assert folder.lines("end$", mode="regex") == ["the end"]


def test_the_edges_of_the_text_are_those_of_a_line(folder):
    folder.write({"a.md": "x\nplain\nend", "b.md": "x\r\nplain\r\nend"})
    assert folder.lines(r"\Aplain\z", mode="regex") == ["plain", "plain"]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(", "Unclosed group"),
        ("(?<=a)b", "Look-around"),
        (r"(a)\1", "Backreferences"),
        (r"\w{1000}{1000}", "size limit"),
        (r"a\nb", "not allowed"),
    ],
)
def test_a_broken_regex_is_an_error_even_with_nothing_to_search(folder, pattern, cause):
    with pytest.raises(InvalidInput, match=cause):
        folder.search(pattern, mode="regex")


def test_a_regex_can_find_a_nul(folder):
    line = f"{'a log line ' * 20}\0 end"
    assert folder.write({"a.log": line}).lines(r"\x00", mode="regex") == [line]


@pytest.mark.parametrize("sign", ["\N{LATIN SMALL LETTER LONG S}top", "\N{DEGREE SIGN}|stop"])
def test_a_line_with_only_the_literal_of_a_regex_is_no_match(folder, sign):
    folder.write({"a.md": "please stop here\n"})
    assert folder.lines(rf"(?:{sign})\d{{9}}", mode="regex", ignore_case=False) == []


def test_a_counted_repetition_of_a_unicode_class_is_accepted(folder):
    assert folder.write({"a.md": "db-1"}).lines(r"[\w-]{1,255}", mode="regex") == ["db-1"]
