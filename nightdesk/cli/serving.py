"""The command that serves the web app and the REST API."""

from typing import Annotated

import typer


def serve(
    host: Annotated[str, typer.Option(help="Any address but loopback needs NIGHTDESK_API_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8750,
) -> None:
    """Serve the web app, and the REST API under /api."""
    from nightdesk import settings
    from nightdesk.cli.progress import say
    from nightdesk.web import server

    server.run(settings.load(), host, port, say)
