import asyncio
from contextlib import AsyncExitStack

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

GUIDE = "# Errors\n\n## Restarts\n\nWarning: page first.\n\nDEP-1042: restart limit exceeded\n"
LITERALS = ["null", "true", '{"a":1}']


async def work_as_an_agent(client, folder):
    async def call(name, **arguments):
        result = await client.call_tool(name, arguments)
        assert not result.is_error, result.content
        return result.structured_content

    tools = (await client.list_tools()).tools
    assert len(tools) == 7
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


@pytest.mark.parametrize("protocol", ["auto", "legacy"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_ask_read_cite_and_verify(hldsearch, folder, transport, protocol):
    folder.write({"guide.md": GUIDE, "values.log": "\n".join(LITERALS)})
    hldsearch.run("collection", "add", "runbooks", folder.root)
    hldsearch.run("index")
    if transport == "http":
        headers = hldsearch.bearer() | {"Connection": "close"}
        url = hldsearch.serve("--workers=2").url + "/mcp"

    async def main():
        async with AsyncExitStack() as stack:
            if transport == "http":
                http = await stack.enter_async_context(
                    httpx2.AsyncClient(headers=headers, timeout=60)
                )
                server = streamable_http_client(url, http_client=http)
            else:
                program, *arguments = hldsearch.command("mcp")
                server = StdioServerParameters(
                    command=program, args=arguments, env=hldsearch.environment
                )
            client = await stack.enter_async_context(Client(server, mode=protocol))
            await work_as_an_agent(client, folder)

    asyncio.run(main())


def test_stdio_refuses_an_unknown_user(hldsearch):
    assert "no active user 'nobody'" in hldsearch.run("mcp", "--user=nobody", status=2).stderr
