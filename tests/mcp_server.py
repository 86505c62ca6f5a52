"""An MCP server over a small wiki. It notes each call in the file that CALLS names."""

import os
import sys
from pathlib import Path

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

SECRET = "Our Nightjar cluster ran Heron about 19% slower with encryption turned on."
server = MCPServer("wiki")


def note(text):
    with Path(os.environ["CALLS"]).open("a") as calls:
        print(text, file=calls)


@server.tool()
def search(query: str, limit: int = 5) -> list[dict[str, str]]:
    note(f"search {os.environ.get('WIKI_TOKEN')} {limit} {query}")
    page = {"title": "Nightjar trial", "url": "https://wiki.example.org/trial", "date": "2025-03-01"}
    parts = [SECRET, "The trial of Heron with encryption turned on used the Nightjar cluster for a week."]
    return [page | {"text": text} for text in parts] if "heron" in query.lower() else []


@server.tool(structured_output=False)
def ask(space: str, words: str) -> str:
    note(f"ask {space} {words}")
    return "# Minutes\n\nThe team agreed that Heron is slower with encryption turned on, but fast enough."


@server.tool(structured_output=False)
def say(query: str, reply: str) -> str:
    return reply


@server.tool()
def broken(query: str) -> str:
    raise ToolError(f"the index is gone from {os.environ.get('DATABASE')}")


@server.tool()
def delete_page(query: str) -> str:
    note("delete_page")
    return "Deleted."


if __name__ == "__main__":
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
