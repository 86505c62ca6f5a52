"""The connectors, by the names that settings use."""

from nightdesk.sources import keyless, searxng, wikipedia
from nightdesk.sources.connector import Connector

CONNECTORS: dict[str, Connector] = {
    "searxng": searxng.CONNECTOR,
    "ddgs": keyless.CONNECTOR,
    "wikipedia": wikipedia.CONNECTOR,
}
