"""What the routes share."""

from typing import Annotated

from fastapi import Depends, Path, Request

from nightdesk.client import Client


async def _client(request: Request) -> Client:
    client: Client = request.app.state.client
    return client


TheClient = Annotated[Client, Depends(_client)]
Id = Annotated[str, Path(description="The whole id.")]
