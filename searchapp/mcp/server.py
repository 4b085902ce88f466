"""The tools as a server of the MCP SDK, for a request to /mcp or on standard input and output.

Its low-level server is used because the high-level one drops unknown arguments, and reads a text
such as `null` as JSON.
"""

import json
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import anyio
import httpx
from asgiref.sync import async_to_sync, sync_to_async
from django.db import connections
from django.http import HttpRequest, HttpResponse
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.exceptions import MCPError

from searchapp import __version__
from searchapp.access.callers import Caller
from searchapp.access.context import Context
from searchapp.mcp.tools import TOOLS, Tool
from searchapp.notes.store import Refused
from searchapp.operations.table import search_web
from searchapp.query.answers import JSON
from searchapp.runtime.errors import NotFound
from searchapp.runtime.storage import storage_fault
from searchapp.web.search import Throttled, web_is_on

logger = logging.getLogger(__name__)

# Runs a call off the event loop, where Django's ORM may be used.
Runner = Callable[[Callable[[Caller], types.CallToolResult]], Awaitable[types.CallToolResult]]

_INSTRUCTIONS = (
    "The team's runbooks, scripts and fleet notes. Work in a loop: discover (list_collections, "
    "glob_sources), search, read (read_source, read_note), and cite. Quote text exactly, each "
    "quote with its `citation`, and call verify_citations before you rely on an earlier one. "
    "`coverage` says what was not searched."
)
_ON_WRITING = " Record what you learned with write_note, citing the lines that it is about."
_HOW_TO_WRITE = " Writing needs a token made with --own-notes or --write, or `mcp --write`."
_WHERE_TO_LOOK = "search gives paths and ids that exist; so do list_collections and glob_sources."


def _server(run: Runner, *, writes: bool) -> Server[Any]:
    tools = {name: tool for name, tool in TOOLS.items() if writes or not tool.operation.writes}

    async def list_tools(context: Any, parameters: Any) -> types.ListToolsResult:
        offered = [t for t in tools.values() if t.operation is not search_web or web_is_on()]
        return types.ListToolsResult(tools=[*map(_described, offered)])

    async def call_tool(context: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        if call.name not in tools:
            message = f"There is no tool {call.name!r}. There are: {', '.join(tools)}."
            message += _HOW_TO_WRITE if call.name in TOOLS else ""
            raise MCPError(types.INVALID_PARAMS, message)
        return await run(partial(_call, tools[call.name], call.arguments or {}))

    return Server(
        "hldsearch",
        version=__version__,
        title="HLD Search",
        instructions=_INSTRUCTIONS + _ON_WRITING if writes else _INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _refusal(message: str) -> types.CallToolResult:
    text = message.encode(errors="backslashreplace").decode()
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)


def _described(tool: Tool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        description=" ".join(tool.description.split()),
        input_schema=tool.input_schema(),
        # The fields of the answers are in the API's schema. Here they would triple the list.
        output_schema={"type": "object"},
        annotations=types.ToolAnnotations(
            read_only_hint=not tool.operation.writes,
            destructive_hint=False,
            open_world_hint=tool.operation is search_web,
        ),
    )


def _call(tool: Tool, arguments: JSON, caller: Caller) -> types.CallToolResult:
    try:
        answer = tool.call(Context(caller), arguments)
    except NotFound as error:
        return _refusal(f"{error} {_WHERE_TO_LOOK}")
    except (Throttled, Refused) as error:
        return _refusal(str(error))
    except Exception as error:
        if cause := storage_fault(error):
            return _refusal(cause)
        logger.exception("The tool %s failed.", tool.name)
        return _refusal(f"{tool.name} failed. The server's log has the cause.")
    text = json.dumps(answer, ensure_ascii=False, separators=(",", ":"))
    return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=answer)


def answer(request: HttpRequest, caller: Caller) -> HttpResponse:
    """Stateless, so any worker can take any call. Tools run on the request's own thread."""
    writes = caller.may_write_notes("add")
    headers = [(n.encode(), v.encode(errors="replace")) for n, v in request.headers.items()]
    asked = httpx.Request("POST", "http://localhost/mcp", headers=headers, content=request.body)

    async def handle() -> HttpResponse:
        server = _server(lambda call: sync_to_async(call)(caller), writes=writes)
        # A manager can run only once. It speaks ASGI, which httpx can call within the process.
        manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        async with manager.run():
            reply = await httpx.ASGITransport(manager.handle_request).handle_async_request(asked)
        return HttpResponse(await reply.aread(), status=reply.status_code, headers=reply.headers)

    return async_to_sync(handle)()


def serve(caller: Callable[[], Caller], *, writes: bool = False) -> None:
    """`caller` is asked on every call, so that a change of rights applies at once."""

    def run(call: Callable[[Caller], types.CallToolResult]) -> types.CallToolResult:
        try:
            return call(caller())
        except NotFound as error:
            return _refusal(str(error))
        finally:
            connections.close_all()

    async def main() -> None:
        server = _server(lambda call: anyio.to_thread.run_sync(run, call), writes=writes)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(main)
