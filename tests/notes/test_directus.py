import json
import logging

import httpx
import pytest
import requests

from hldsearch.logs import NoTokens
from searchapp.models import FleetNote, Token
from searchapp.notes.records import parse_date

pytestmark = [pytest.mark.both_databases, pytest.mark.libraries]

ITEMS = "/items/fleet_notes"


@pytest.fixture(autouse=True)
def _notes(db):
    old = {"date_created": parse_date("2020-02-02T09:00:00.250Z")}
    FleetNote.objects.bulk_create(
        [
            FleetNote(id=1, subject="Disk 100%", body="true", tags=["a", "b"], **old),
            FleetNote(id=2, subject="disk 1000", body="$NOW null", tags=[], status="published"),
            FleetNote(
                id=3, subject="C:\\logs", body=None, tags=None, date_updated=old["date_created"]
            ),
            FleetNote(id=10, subject=None, body="", tags=["b"], status="archived"),
        ]
    )


def ids(response):
    assert response.status_code == 200, response.text
    return [row["id"] for row in json.loads(response.getvalue())["data"]]


def code(response):
    return response.status_code, response.json()["errors"][0]["extensions"]["code"]


def nested(depth):
    return {"_or": [nested(depth - 1), {"tags": {"_contains": "zzz"}}]} if depth else {"id": 1}


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ({"subject": {"_icontains": "100%"}}, [1]),
        ({"subject": {"_contains": "_"}}, []),
        ({"subject": {"_contains": ":\\l"}}, [3]),
        ({"body": {"_icontains": "true"}}, [1]),
        ({"body": {"_contains": True}}, [1]),
        ({"body": {"_icontains": "null"}}, [2]),
        ({"body": {"_starts_with": "$NOW"}}, [2]),
        ({"body": {"_eq": None}}, [3]),
        ({"tags": {"_eq": "a,b"}}, [1]),
        ({"date_created": {"_lt": "$NOW(-1 year)"}}, [1]),
        ({"date_created": {"_between": ["$NOW(-2 hours)", "$NOW"]}}, [2, 3, 10]),
        ({"date_created": {"_eq": "2020-02-02T11:00:00.250+02:00"}}, [1]),
        ({"year(date_updated)": {"_eq": 2020}, "weekday(date_updated)": {"_eq": 0}}, [3]),
        ({"id": {"_or": [{"_eq": 1}, {"_gt": "3"}]}}, [1, 10]),
        ({"_or": [{}, {"id": {"_eq": 1}}]}, [1, 2, 3, 10]),
        ({"_or": []}, [1, 2, 3, 10]),
        (nested(10), [1]),
        ({"_or": [{"subject": {"_icontains": f"disk {n}"}} for n in range(801, 1001)]}, [2]),
    ],
)
def test_json_filters(api, wanted, expected):
    assert ids(api.get(ITEMS, {"filter": json.dumps(wanted)})) == expected


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("filter[status]=archived", [10]),
        ("filter[_or][0][id][_in]=1,3&filter[_or][1][tags][_empty]=true", [1, 2, 3]),
        ("filter[id][_in][]=1&filter[id][_in][]=10&filter[body][_null]=false", [1, 10]),
        ("search=+DISK+", [1, 2]),
        ("search=10", [1, 2, 10]),
        ("search=archived", [10]),
        ("sort=-id&limit=2", [10, 3]),
        ("sort=-id&search=disk", [2, 1]),
        ("sort=date_updated,-id", [3, 10, 2, 1]),
        ("sort[]=-subject", [10, 2, 1, 3]),
        ("limit=2&page=2&offset=9", [3, 10]),
        ("limit=-1&offset=1&unknown=1", [2, 3, 10]),
        ("limit=0", []),
        (f"limit={2**63 - 1}&page={2**63 - 1}", []),
    ],
)
def test_url_parameters(api, query, expected):
    assert ids(api.get(f"{ITEMS}?{query}")) == expected


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("fields=tags,id&limit=1", {"data": [{"tags": ["a", "b"], "id": 1}]}),
        ("fields=date_created&limit=1", {"data": [{"date_created": "2020-02-02T09:00:00.250Z"}]}),
        ("meta=*&limit=0&search=disk", {"meta": {"total_count": 4, "filter_count": 2}, "data": []}),
        ("aggregate[count]=*&search=disk", {"data": [{"count": "2"}]}),
        (
            'aggregate={"count":"body","max":"id"}',
            {"data": [{"count": {"body": "3"}, "max": {"id": 10}}]},
        ),
        (
            "aggregate[count]=*&groupBy=status&sort=-count&limit=1",
            {"data": [{"status": "draft", "count": "2"}]},
        ),
    ],
)
def test_shapes(api, query, expected):
    assert json.dumps(api.get(f"{ITEMS}?{query}").json()) == json.dumps(expected)


@pytest.mark.parametrize("query", ["aggregate[min]=id", "groupBy=id"])
def test_the_number_behind_a_text_key_is_never_shown(api, query):
    FleetNote.objects.create(text_key="db/failover")
    assert code(api.get(f"{ITEMS}?{query}")) == (400, "INVALID_QUERY")


def test_the_search_method(api):
    def search(body):
        return api.generic("SEARCH", f"{ITEMS}?limit=3", json.dumps(body))

    assert ids(search({"query": {"filter": {"id": {"_neq": 0}}, "sort": ["-id"]}})) == [10, 3, 2, 1]
    assert ids(search({"keys": [3, 1, 99]})) == [1, 3]
    assert code(search({"filter": {}})) == (400, "INVALID_PAYLOAD")


@pytest.mark.parametrize(
    "query",
    [
        *(
            "filter={",
            "filter=7",
            'filter={"_not":{}}',
            'filter={"_or":{}}',
            "filter=" + "[" * 5000,
        ),
        *(
            "filter[body][_eq]=",
            "filter[body][_gt]=a",
            "filter[body][_eq]=%00",
            "filter[id][_eq]=x",
        ),
        *("filter[id][_gt]=1e99", "filter[id][_between]=1", "filter[date_created][_lt]=soon"),
        *("filter[date_created][_lt]=$NOW(-99999 years)", "filter[date_created][_lt]=$NOW(1 eon)"),
        *("limit=-2", "limit=1.5", "offset=-1", "fields=id,", "meta=no", "aggregate[median]=id"),
        f"filter={json.dumps(nested(11))}",
        "filter=" + json.dumps({"_and": [{"id": 1}] * 201}),
        "filter" + "[_or][0]" * 500 + "=1",
    ],
    ids=lambda query: query[:40],
)
def test_a_bad_query_is_a_400(api, query):
    assert code(api.get(f"{ITEMS}?{query}")) == (400, "INVALID_QUERY")


@pytest.mark.parametrize("rest", ["/99", "/abc", "s", "?fields=no", "?sort=no", "?filter[no]=1"])
def test_what_does_not_exist_is_forbidden(api, rest):
    assert code(api.get(ITEMS + rest)) == (403, "FORBIDDEN")


@pytest.mark.parametrize("method", ["POST", "PATCH", "PUT", "DELETE"])
def test_a_write_is_sent_to_the_notes_api(writer, method):
    response = writer.generic(method, f"{ITEMS}/1")
    assert (response.status_code, "/api/notes/" in response.text) == (405, True)


@pytest.mark.parametrize("wanted", [{"_or": [{"id": {"_eq": 1}}]}, {"id": 1, "status": "draft"}])
def test_a_filter_sent_as_a_python_dict_is_told_to_use_json_dumps(api, wanted):
    url, parameters = f"http://testserver{ITEMS}", {"filter": wanted}
    from_requests = requests.Request("GET", url, params=parameters).prepare().url
    for sent in (from_requests, str(httpx.Request("GET", url, params=parameters).url)):
        response = api.get(sent)
        assert (response.status_code, "json.dumps" in response.text) == (400, True)


def test_a_token_in_the_url_works_and_stays_out_of_logs(client, api, alice):
    url = f"{ITEMS}?access_token={Token(user=alice).issue()}&limit=1"
    assert ids(client.get(url)) == [1]
    assert code(api.get(url)) == (400, "INVALID_PAYLOAD")
    assert code(client.get(f"{ITEMS}?access_token=no")) == (401, "INVALID_CREDENTIALS")
    record = logging.makeLogRecord({"msg": '"%s" 200', "args": (f"GET {url} HTTP/1.1",)})
    NoTokens().filter(record)
    assert record.getMessage() == f'"GET {ITEMS}?access_token=[hidden]&limit=1 HTTP/1.1" 200'
