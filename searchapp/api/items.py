"""Directus's read API. It has its own errors and ways to send a token, so it is plain Django."""

import json
from collections.abc import Iterator
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.views.decorators.csrf import csrf_exempt

from searchapp.access.callers import BadToken, Caller, bearer_secret
from searchapp.access.context import Context
from searchapp.notes.coverage import synced_at
from searchapp.notes.directus.errors import DirectusError, forbidden, invalid_payload
from searchapp.notes.directus.items import (
    ItemsRequest,
    nest,
    parse_search_body,
    read_item,
    read_items,
)
from searchapp.notes.records import format_date
from searchapp.query.answers import JSON
from searchapp.runtime.batching import batched

_COLLECTION = "fleet_notes"
_READ_METHODS = ("GET", "HEAD", "SEARCH")
_JSON = "application/json; charset=utf-8"
_ROWS_HELD_AT_ONCE = 200


# Nothing here changes anything, and SEARCH is not among the methods that Django knows to be safe.
@csrf_exempt
def items(request: HttpRequest, collection: str, key: str | None = None) -> HttpResponseBase:
    try:
        caller = _caller(request)
        if collection != _COLLECTION:
            raise forbidden(f'There is no collection "{collection}". There is "{_COLLECTION}".')
        if request.method not in _READ_METHODS:
            message = "/items is read-only. Change notes through /api/notes/."
            raise DirectusError(405, "METHOD_NOT_ALLOWED", message)
        answer = _read(request, Context(caller), key)
        if moment := synced_at():
            answer["X-Synced-At"] = format_date(moment)
        return answer
    except DirectusError as error:
        response = HttpResponse(json.dumps(error.as_json()), _JSON, error.status)
        if error.status == 405:
            response["Allow"] = ", ".join(_READ_METHODS)
        return response


def _caller(request: HttpRequest) -> Caller:
    in_header, in_url = bearer_secret(request), request.GET.get("access_token")
    if in_header and in_url:
        raise invalid_payload("Send the token in the header or in the URL, not in both")
    try:
        caller = Caller.signed_in(request, in_url or in_header)
    except BadToken as error:
        raise DirectusError(401, "INVALID_CREDENTIALS", str(error)) from None
    if not caller.may_read:
        raise forbidden("Send `Authorization: Bearer TOKEN` to read notes.")
    return caller


def _read(request: HttpRequest, ctx: Context, key: str | None) -> HttpResponseBase:
    parameters = nest((name, value) for name, values in request.GET.lists() for value in values)
    if request.method == "SEARCH":
        parsed = parse_search_body(request.body, parameters)
    else:
        parsed = ItemsRequest(parameters)
    if key is not None:
        return HttpResponse(_dumps({"data": read_item(ctx.notes(), key, parsed)}), _JSON)
    body = _body(*read_items(ctx.notes(), parsed))
    if parsed.limit is None or parsed.limit > _ROWS_HELD_AT_ONCE:
        return StreamingHttpResponse(body, _JSON)
    return HttpResponse("".join(body), _JSON)


def _body(meta: JSON, rows: Iterator[JSON]) -> Iterator[str]:
    yield f'{{"meta":{_dumps(meta)},"data":[' if meta else '{"data":['
    separator = ""
    for batch in batched(rows, _ROWS_HELD_AT_ONCE):
        yield separator + _dumps(batch)[1:-1]
        separator = ","
    yield "]}"


def _dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
