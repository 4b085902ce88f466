"""The door for agents: read-only MCP tools, over stdio and at /mcp."""
