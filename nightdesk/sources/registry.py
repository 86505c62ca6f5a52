"""The connectors, by the names that settings use."""

from nightdesk.sources.connector import Connector
from nightdesk.sources.connectors import keyless, searxng, wikipedia

CONNECTORS: dict[str, Connector] = {
    "searxng": searxng.CONNECTOR,
    "ddgs": keyless.CONNECTOR,
    "wikipedia": wikipedia.CONNECTOR,
}
