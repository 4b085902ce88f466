"""The same requests for either version."""

from tests.compatibility import material


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def sign_in(http):
    http.get("/login/")
    form = {"username": "admin", "password": material.PASSWORD}
    reply = http.post("/login/", data=form | {"csrfmiddlewaretoken": http.cookies["csrftoken"]})
    assert reply.status_code == 302
    session = {"Cookie": f"sessionid={http.cookies['sessionid']}"}
    http.cookies.clear()
    return session


def _pages(http, address, token):
    pages = []
    while address:
        assert len(pages) < 50
        reply = http.get(address, headers=bearer(token))
        assert reply.status_code != 500, f"{address} is a server error"
        body = reply.json()
        pages.append({"status": reply.status_code, "body": body})
        if reply.status_code == 400:
            # A refusal must name the parameter, in whatever words.
            pages[-1]["body"] = dict.fromkeys(body)
        address = body.get("next")
    return pages


def mcp(http, token, method, **params):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    headers = bearer(token) | {"Accept": "application/json, text/event-stream"}
    return http.post("/mcp", json=message, headers=headers).raise_for_status().json()["result"]


def answers(http, tokens):
    member = tokens["member"]
    asked = {address: _pages(http, address, member) for address in material.REQUESTS}
    for who, token in tokens.items():
        for address in ("/api/search/?q=DEP-1042&count=true", "/api/collections/"):
            asked[f"{who} {address}"] = _pages(http, address, token)
    for name, arguments in material.TOOL_CALLS:
        result = mcp(http, member, "tools/call", name=name, arguments=arguments)
        asked[f"{name} {arguments}"] = result.get("structuredContent", result)
    return asked


def ranked(http, token):
    return {address: http.get(address, headers=bearer(token)).json() for address in material.RANKED}


def statuses(http, addresses, session):
    found = {address: http.get(address, headers=session).status_code for address in addresses}
    http.cookies.clear()
    return found


def citations_in(value):
    if isinstance(value, dict):
        # A verdict repeats the Citation that it was given, true or not.
        if value.get("citation") and "state" not in value:
            yield value["citation"]
        value = list(value.values())
    for inner in value if isinstance(value, list) else ():
        yield from citations_in(inner)
