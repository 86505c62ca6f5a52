"""Every connector by name, with those that settings give members to, such as `feeds:lobsters` and `mcp:wiki`."""

from nightdesk.domain.platforms import FROZEN
from nightdesk.sources import mcp, registry
from nightdesk.sources.connector import Connector

FEEDS, MCP, PROVIDER = "feeds", "mcp", "provider"

CONNECTORS = registry.CONNECTORS | {
    MCP: mcp.CONNECTOR,
    PROVIDER: Connector(None, url=None, reach="web", per_round=2),  # its searches are model calls
}
_FROZEN = Connector(None, url=None, reach="web")  # no setting can name it
VARIABLES = {variable for connector in CONNECTORS.values() for variable in (*connector.needs, *connector.takes)}


def connector_of(name: str) -> Connector:
    return _FROZEN if name == FROZEN else CONNECTORS[name.partition(":")[0]]
