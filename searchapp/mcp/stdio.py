"""Serving one local agent over standard input and output."""

from collections.abc import Callable

import anyio
from django.db import connections
from mcp import types
from mcp.server.stdio import stdio_server

from searchapp.core.errors import NotFound
from searchapp.mcp.server import make_server, refusal
from searchapp.services.access import Caller


def serve(caller: Callable[[], Caller], *, writes: bool = False) -> None:
    """`caller` is asked on every call, so that a change of rights applies at once."""

    def run(call: Callable[[Caller], types.CallToolResult]) -> types.CallToolResult:
        try:
            return call(caller())
        except NotFound as error:
            return refusal(str(error))
        finally:
            connections.close_all()

    async def main() -> None:
        server = make_server(lambda call: anyio.to_thread.run_sync(run, call), writes=writes)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(main)
