import json
import operator
import random
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from searchapp.models import FleetNote
from searchapp.notes.records import as_record, parse_date

pytestmark = pytest.mark.both_databases

WORDS = ["abc", "ABC", "ab", "École", "e\u0301cole", "%_\\", '"', " ", "true", "再起動", "x,y"]
DATES = [f"2025-01-0{day}T09:00:00.000Z" for day in range(1, 5)]
TEXT_TESTS = {
    "contains": operator.contains,
    "starts_with": str.startswith,
    "ends_with": str.endswith,
}
ORDER_TESTS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}


def conditions(fields, values, single, pair):
    tests = st.one_of(
        st.tuples(st.sampled_from(["_eq", "_neq", *single]), values),
        st.tuples(
            st.sampled_from(["_in", "_nin", *pair]), st.lists(values, min_size=2, max_size=2)
        ),
        st.tuples(st.sampled_from(["_null", "_nnull"]), st.booleans()),
    )
    return st.builds(lambda field, test: {field: dict([test])}, st.sampled_from(fields), tests)


ORDERED = ([f"_{name}" for name in ORDER_TESTS], ["_between", "_nbetween"])
TEXTS = st.lists(st.sampled_from(WORDS), min_size=1, max_size=2).map("".join)
TEXT_OPERATORS = [f"_{prefix}{name}" for name in TEXT_TESTS for prefix in ("", "n", "i", "ni")]
ON_TEXT = conditions(["subject", "body", "tags", "status"], TEXTS, TEXT_OPERATORS, [])
FILTERS = st.recursive(
    st.one_of(
        st.builds(lambda f, t: {f: {"_icontains": t}}, st.sampled_from(["body", "tags"]), TEXTS),
        ON_TEXT,
        conditions(["id"], st.integers(0, 60), *ORDERED),
        conditions(["date_updated"], st.sampled_from(DATES), *ORDERED),
        st.sampled_from([{}, {"tags": {"_empty": True}}, {"body": {"_nempty": True}}]),
    ),
    lambda inner: st.dictionaries(st.sampled_from(["_and", "_or"]), st.lists(inner, max_size=3)),
    max_leaves=6,
)


def composed(value):
    if isinstance(value, list):
        return [composed(member) for member in value]
    return unicodedata.normalize("NFC", value) if isinstance(value, str) else value


def passes(record, wanted):
    return all(
        (not part or (all if key == "_and" else any)(passes(record, branch) for branch in part))
        if key in ("_and", "_or")
        else holds(record[key], *next(iter(part.items())))
        for key, part in wanted.items()
    )


def holds(value, name, operand):
    value, operand = (
        composed(",".join(value) if isinstance(value, list) else value),
        composed(operand),
    )
    negated = name.startswith("_n") and name != "_null"
    name = name[2:] if negated else name[1:]
    if name in ("null", "empty"):
        return ((value is None or (name == "empty" and value == "")) == operand) != negated
    if value is None:
        return False
    if name[1:] in TEXT_TESTS:
        name, value, operand = name[1:], value.lower(), operand.lower()
    tests = TEXT_TESTS | ORDER_TESTS | {"eq": operator.eq, "in": lambda v, listed: v in listed}
    tests["between"] = lambda v, ends: ends[0] <= v <= ends[1]
    return tests[name](value, operand) != negated


@pytest.fixture
def records(db):
    chance = random.Random(3)

    def words():
        return None if chance.random() < 0.15 else chance.choices(WORDS, k=chance.randrange(4))

    def text():
        return None if (chosen := words()) is None else "".join(chosen)

    notes = FleetNote.objects.bulk_create(
        FleetNote(
            id=number,
            subject=text(),
            body=text(),
            status=text(),
            tags=words(),
            date_updated=chance.choice([None, *map(parse_date, DATES)]),
        )
        for number in range(1, 61)
    )
    return [as_record(note) for note in notes]


@settings(max_examples=400)
@given(wanted=FILTERS, sort=st.sampled_from(["id", "-id", "date_created,id"]))
def test_a_random_filter_selects_what_plain_python_selects(api, records, wanted, sort):
    parameters = {
        "filter": json.dumps(wanted),
        "fields": "id",
        "meta": "filter_count",
        "sort": sort,
    }
    answer = api.get("/items/fleet_notes", parameters).json()
    expected = [record["id"] for record in records if passes(record, wanted)]
    assert [row["id"] for row in answer["data"]] == sorted(expected, reverse=sort == "-id")
    assert answer["meta"] == {"filter_count": len(expected)}
