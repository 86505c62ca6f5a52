"""What coding agents use: the MCP server, and the files that tell them of it."""
