"""What every engine must do. Searching in memory is plain enough to judge the others by."""

from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from searchapp.engine import engine_of
from searchapp.engine.embedded import Embedded
from searchapp.engine.embedded.searcher import Reader
from searchapp.engine.interface import EVERYTHING, AllOf, AnyOf, Document, Has, Not, Points
from searchapp.engine.memory import InMemory, with_documents
from searchapp.engine.substrings import grams_of, holding

pytestmark = pytest.mark.both_engines

WORDS = ["disk", "disks", "full", "dusk", "é"]
PATHS = [b"a", b"a\0z", b"a.md", b"\xe9", b'"b" *']
HAS = st.builds(Has, st.sampled_from(["words", "spellings", "labels"]), st.sampled_from(WORDS))
CONDITIONS = st.recursive(
    HAS | st.sampled_from(["isk", "disk full", "l"]).map(holding),
    lambda inner: (
        st.builds(Not, inner)
        | st.builds(AllOf, st.lists(inner, max_size=2))
        | st.builds(AnyOf, st.lists(inner, max_size=2))
    ),
    max_leaves=3,
)
CLAUSES = st.lists(
    st.lists(st.builds(Points, CONDITIONS, st.integers(1, 999)), max_size=2), max_size=3
)
PLACES = st.tuples(st.sampled_from(["a", "a-b", "c"]), st.sampled_from(PATHS))
CONTENTS = st.dictionaries(PLACES, st.dictionaries(st.sampled_from(WORDS), st.integers(1, 25)))


@pytest.fixture
def engine(tmp_path):
    """Tantivy, or OpenSearch under `make test-opensearch`."""
    return engine_of(tmp_path, "test", "v1")


def document(place, version, impacts):
    text, words = " ".join(impacts), {}
    for word, impact in impacts.items():
        words[impact] = f"{words.get(impact, '')} {word}".strip()
    return Document(place, version, len(text), grams_of(text), words, text, text, text.encode())


def holding_these(engine, documents):
    with engine.writer() as (_, writer):
        for added in documents:
            writer.add(added)
    return engine.view()


@given(
    commits=st.lists(CONTENTS, min_size=1, max_size=3),
    collections=st.sets(PLACES.map(lambda place: place[0])),
    condition=CONDITIONS,
    clauses=CLAUSES,
    bounds=st.tuples(st.none() | PLACES, st.none() | PLACES),
)
def test_answers_depend_only_on_the_versions_in_scope(
    engine, commits, collections, condition, clauses, bounds
):
    current, version = {}, 2**62
    for number, contents in enumerate(commits):
        with engine.writer() as (view, writer):
            # The examples share an index, and use the same numbers for other contents.
            for name in () if number else view.collections:
                writer.drop(name, view.versions(name))
            for place, impacts in contents.items():
                if place in current:
                    writer.drop(place[0], [current[place].version])
                current[place] = document(place, version := version + 1, impacts)
                writer.add(current[place])
    view = engine.view()
    assert view.versions("a") == {d.version for d in current.values() if d.place[0] == "a"}
    visible = [d for d in current.values() if d.place[0] in collections]
    # Two are left out, and one of those is searched in memory instead.
    searcher = with_documents(
        view.searcher(collections, [d.version for d in visible[:2]]), visible[1:2]
    )

    def answers(searcher):
        best = partial(searcher.best, condition, clauses)
        return (
            searcher.totals(),
            searcher.count(condition),
            list(searcher.in_order(condition, *bounds)),
            sorted(searcher.places(condition)),
            [[(*m[:3], m.load()) for m in best(scoring=only)] for only in (False, True)],
            dict(searcher.starting_with("spellings", "d")),
            searcher.near("dsik", 2),
        )

    assert answers(searcher) == answers(InMemory(visible[1:]))
    # More than a cluster counts in one search.
    many = [Has(field, word) for field in ("words", "labels") for word in WORDS]
    many += [AllOf((many[0], many[2])), Not(many[1]), AnyOf(()), EVERYTHING]
    assert searcher.frequencies(many) == InMemory(visible[1:]).frequencies(many)


def test_long_answers_are_whole_and_in_order(engine):
    documents = [document(("a", b"%d" % n), n + 1, {"disk": 1 + n % 3}) for n in range(1000)]
    searcher = holding_these(engine, documents).searcher(["a"])
    assert list(searcher.in_order(holding("DISK"))) == sorted(d.place for d in documents)
    found = list(searcher.best(EVERYTHING, [[Points(Has("words", "disk"), 5)]], scoring=True))
    assert [match[:3] for match in found] == sorted({match[:3] for match in found})
    assert (len(found), found[0].minus_points, found[-1].minus_points) == (1000, -15, -5)


def test_the_first_of_many_places_is_given_before_the_rest_are_looked_up(tmp_path, monkeypatch):
    documents = [document(("a", b"%d" % n), n + 1, {"disk": 1}) for n in range(4_500)]
    searcher = holding_these(Embedded(tmp_path, "test", "v1"), documents).searcher(["a"])
    looked_up, look_up = [], Reader.places_of
    monkeypatch.setattr(
        Reader, "places_of", lambda self, some: looked_up.extend(some) or look_up(self, some)
    )
    places = searcher.places(Has("words", "disk"))
    first = next(places)
    assert len(looked_up) < len(documents) / 2
    assert sorted([first, *places]) == sorted(d.place for d in documents)


def test_near_spellings_have_their_distance_and_count(engine):
    spelt = [{"etcd": 1}, {"etcd": 1, "ect": 1}, {"ectdxx": 1}, {"xctd": 1}]
    documents = [document(("a", b"%d" % n), n + 1, words) for n, words in enumerate(spelt)]
    near = holding_these(engine, documents).searcher(["a"]).near("ectd", 1)
    assert near == {"etcd": (1, 2), "ect": (1, 1), "xctd": (1, 1)}


def test_a_view_never_changes_and_a_failed_write_leaves_nothing(engine):
    view = holding_these(engine, [document(("a", b"x"), 1, {"disk": 1})])
    with pytest.raises(KeyError), engine.writer() as (_, writer):  # noqa: PT012
        writer.drop("a", [1])
        for number in range(3, 300):
            writer.add(document(("a", b"%d" % number), number, {"disk": 1}))
        raise KeyError
    assert engine.view() is view
    with engine.writer() as (_, writer):
        writer.drop("a", [1])
        writer.add(document(("a", b"y"), 2, {"disk": 1}))
    assert (view.versions("a"), engine.view().versions("a")) == ({1}, {2})
    found = [list(own.searcher(["a"]).in_order(EVERYTHING)) for own in (view, engine.view())]
    assert found == [[("a", b"x")], [("a", b"y")]]


def test_starting_anew_replaces_one_collection(engine):
    names = ["a", "A", "c"]
    holding_these(engine, [document((c, b"x"), n + 1, {"disk": 1}) for n, c in enumerate(names)])
    with engine.writer() as (_, writer):
        writer.start_anew("a")
        writer.start_anew("c")
        writer.add(document(("a", b"y"), 1, {"full": 1}))
    assert list(engine.view().searcher(names).in_order(EVERYTHING)) == [("A", b"x"), ("a", b"y")]


def test_odd_terms_are_taken_as_they_are(engine):
    terms = ["a^2", "c++", "x" * 300, "x" * 301, '\\d."<@', "😀" * 100]
    documents = [document(("a", b"%d" % n), n + 1, {term: 2}) for n, term in enumerate(terms)]
    searcher = holding_these(engine, documents).searcher(["a"])
    assert searcher.frequencies([Has("words", term) for term in terms]) == [1] * len(terms)
    for term in terms[:2] + terms[3:]:
        assert searcher.starting_with("labels", term) == {term: 1}


def test_a_large_process_maps_the_index_anew_and_running_queries_go_on(tmp_path, monkeypatch):
    engine, place = Embedded(tmp_path, "test", "v1"), ("a", b"a")
    view = holding_these(engine, [document(place, 1, {"disk": 1})])
    before = view.searcher(["a"])
    sizes = iter([(10**9, 0), (10**9, 10**8)])
    monkeypatch.setattr("searchapp.engine.embedded.resident_bytes", lambda: next(sizes))
    assert engine.view().searcher(["a"]) is before
    after = engine.view().searcher(["a"])
    assert after is not before
    assert list(after.in_order(EVERYTHING)) == list(before.in_order(EVERYTHING)) == [place]
