import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from searchapp.collections import ripgrep
from searchapp.sources.grep.literals import required_literals

pytestmark = pytest.mark.both_ripgreps


@pytest.mark.parametrize(
    ("pattern", "literals"),
    [
        (r"DEP-\d+", ["DEP-"]),
        (r"^\s*max_conn(ections)?\b", ["max_conn"]),
        (r"(?i)(refused|timed? out)$", ["refused", " out"]),
        (r"10\.0\.[0-9]+", ["10.0."]),
        (r"[]|a[:digit:]]+abc+d", ["abc"]),
        (r"\p{Greek}\x41BC\u{41}", None),
        ("abc|d", None),
        ("(abc)?", None),
        ("(abc){0,2}", None),
        ("(abc)+*", None),
        ("(?x) a b c", None),
        ("abc)|(d", None),
        ("[+-[]x|y]abc", None),
    ],
)
def test_what_a_pattern_requires(pattern, literals):
    assert required_literals(pattern) == (literals and sorted(literals))


PIECES = ["aba", "abb", "a", "b", ".", "[ab]", "[^]a]", r"\x61", r"\.", "|", "(?i)", r"\b"]
REPEATS = st.sampled_from(["", "", "", "?", "*", "+", "+?", "{2}", "{0,1}"])
PATTERNS = st.recursive(
    st.sampled_from(PIECES),
    lambda inner: st.lists(
        st.tuples(inner | inner.map("({})".format), REPEATS).map("".join), min_size=1, max_size=4
    ).map("".join),
    max_leaves=8,
)
LINES = "\n".join(f"{n:b}"[1:].replace("0", "a").replace("1", "b") for n in range(2, 512))


@settings(max_examples=150)
@given(PATTERNS.filter(required_literals))
def test_ripgrep_never_matches_a_line_without_them(pattern):
    command = [ripgrep.executable(), "--no-config", "-e", pattern, "-"]
    matched = subprocess.run(command, input=LINES, capture_output=True, text=True).stdout.split()
    literals = required_literals(pattern)
    assert [line for line in matched if not any(text in line for text in literals)] == []
