"""How each common MCP client is told about this server. No two want quite the same."""

import json
import shlex


def snippets(url: str, token: str) -> list[tuple[str, str, str]]:
    """Give each client's name, where its text goes, and the text."""
    bearer = f"Bearer {token}"
    server = {"url": url, "headers": {"Authorization": bearer}}
    command = ["claude", "mcp", "add", "--transport", "http", "hldsearch", url]
    codex = f'[mcp_servers.hldsearch]\nurl = "{url}"\n'
    return [
        ("Claude Code", "a shell", shlex.join([*command, "--header", f"Authorization: {bearer}"])),
        ("VS Code", "mcp.json", _json("servers", {"type": "http", **server})),
        ("Cursor", "~/.cursor/mcp.json", _json("mcpServers", server)),
        (
            "Codex",
            "~/.codex/config.toml",
            f'{codex}http_headers = {{ Authorization = "{bearer}" }}',
        ),
    ]


def _json(key: str, server: object) -> str:
    return json.dumps({key: {"hldsearch": server}}, indent=2)
