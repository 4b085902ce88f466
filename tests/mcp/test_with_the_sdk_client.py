import asyncio
from contextlib import AsyncExitStack
from functools import partial

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

GUIDE = "# Errors\n\n## Restarts\n\nWarning: page first.\n\nDEP-1042: restart limit exceeded\n"
LITERALS = ["null", "true", '{"a":1}']


async def answer_of(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def ask_read_cite_and_verify(client, folder):
    call = partial(answer_of, client)
    tools = (await client.list_tools()).tools
    assert len(tools) == 8
    assert all(tool.annotations.read_only_hint and tool.output_schema for tool in tools)
    assert (await call("list_collections"))["results"][0]["name"] == "runbooks"
    assert (await call("glob_sources", pattern="*.md"))["count"] == 1

    answer = await call("search", query="What does error DEP-1042 mean?")
    hit = answer["sources"]["results"][0]
    assert answer["sources"]["coverage"]["status"] == "complete"
    place = {"source_path": hit["source_path"], "line_number": hit["end_line_number"]}
    section = await call("read_source", **place, unit="section")
    assert "Warning" in section["text"]

    claims = [{"citation": section["citation"], "quote": "restart limit exceeded"}]
    states = []
    for text in (GUIDE, "New.\n" + GUIDE, GUIDE.replace("page first", "go ahead")):
        folder.write({"guide.md": text})
        states.append((await call("verify_citations", citations=claims))["results"][0]["state"])
    assert states == ["unchanged", "moved", "changed"]

    for query in LITERALS:
        answer = await call("search", query=query)
        first = answer["sources"]["results"][0]
        assert (answer["query"], first["match"], query in first["text"]) == (query, "exact", True)
    assert (await client.call_tool("search", {"query": "x", "colection": "y"})).is_error


async def write_a_note_and_meet_it_again(client, folder):
    call = partial(answer_of, client)

    async def first_hit():
        return (await call("search", query="DEP-1042"))["sources"]["results"][0]

    async def cited_by():
        notes = (await call("read_source", source_path="guide.md", about=True))["cited_by"]
        return [(note["id"], note["subject"], note["state"]) for note in notes]

    hit = await first_hit()
    assert (hit.get("citing_notes"), await cited_by()) == (None, [])
    place = {"source_path": hit["source_path"], "line_number": hit["end_line_number"]}
    citation = (await call("read_source", **place, unit="section"))["citation"]
    note = await call("write_note", subject="Do not page", body=f"{citation} heals by itself.")
    assert note["cites"] == [{"citation": citation, "state": "unchanged"}]
    await call("append_to_note", id=note["id"], text="It took a minute.")

    assert (await first_hit())["citing_notes"] == 1
    assert await cited_by() == [(note["id"], "Do not page", "unchanged")]
    folder.write({"guide.md": GUIDE.replace("page first", "wait")})
    assert await cited_by() == [(note["id"], "Do not page", "changed")]


@pytest.mark.parametrize("protocol", ["auto", "legacy"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_ask_read_cite_and_verify(hldsearch, folder, transport, protocol):
    as_an_agent(ask_read_cite_and_verify, hldsearch, folder, transport, protocol)


@pytest.mark.parametrize(("transport", "right"), [("stdio", "--write"), ("http", "--own-notes")])
@pytest.mark.libraries
def test_write_a_note_and_meet_it_again(hldsearch, folder, transport, right):
    as_an_agent(write_a_note_and_meet_it_again, hldsearch, folder, transport, "auto", right)
    assert "Do not page" in hldsearch.run("verify", "--notes", status=1).stdout


def as_an_agent(work, hldsearch, folder, transport, protocol, *rights):
    folder.write({"guide.md": GUIDE, "values.log": "\n".join(LITERALS)})
    hldsearch.run("collection", "add", "runbooks", folder.root)
    hldsearch.run("index")
    if transport == "http":
        headers = hldsearch.bearer(*rights) | {"Connection": "close"}
        url = hldsearch.serve("--workers=2").url + "/mcp"

    async def main():
        async with AsyncExitStack() as stack:
            if transport == "http":
                http = await stack.enter_async_context(
                    httpx2.AsyncClient(headers=headers, timeout=60)
                )
                server = streamable_http_client(url, http_client=http)
            else:
                program, *arguments = hldsearch.command("mcp", *rights)
                server = StdioServerParameters(
                    command=program, args=arguments, env=hldsearch.environment
                )
            client = await stack.enter_async_context(Client(server, mode=protocol))
            await work(client, folder)

    asyncio.run(main())


def test_stdio_refuses_an_unknown_user(hldsearch):
    assert "no active user 'nobody'" in hldsearch.run("mcp", "--user=nobody", status=2).stderr


def test_stdio_reads_a_restricted_collection_only_as_one_of_its_readers(hldsearch, tmp_path):
    for name in ("open", "vault"):
        (tmp_path / name).mkdir()
        hldsearch.run("collection", "add", name, tmp_path / name)
    hldsearch.run("createsuperuser", "--noinput", "--username=root", "--email=root@example.org")
    restrict = "SourceCollection.objects.filter(name='vault').update(restricted=True)"
    hldsearch.run("shell", "-c", restrict)

    async def listed(*options):
        program, *arguments = hldsearch.command("mcp", *options)
        server = StdioServerParameters(command=program, args=arguments, env=hldsearch.environment)
        async with Client(server) as client:
            answer = await client.call_tool("list_collections", {})
            return [collection["name"] for collection in answer.structured_content["results"]]

    assert asyncio.run(listed()) == ["open"]
    assert asyncio.run(listed("--user=root")) == ["open", "vault"]
