"""Which connectors a run may use, and which of those a specialist does."""

from collections.abc import Collection, Iterable, Mapping

from nightdesk.domain.brief import Brief, Model
from nightdesk.domain.plan import Assignment
from nightdesk.domain.platforms import FROZEN, WEB
from nightdesk.domain.recipe import Role
from nightdesk.errors import InputError
from nightdesk.settings import Settings
from nightdesk.sources.families import CONNECTORS, FEEDS, MCP, PROVIDER, connector_of

_DEFAULT = "default"


def address(name: str, settings: Settings) -> str:
    """Where these settings have a connector, if anywhere."""
    family, _, own = name.partition(":")
    if family == MCP:
        return settings.mcp[own].address(own) if own in settings.mcp else ""
    return settings.urls.get(name) or connector_of(name).url or ""


def lacks(name: str, settings: Settings) -> list[str]:
    """The variables to set before it can work."""
    connector = CONNECTORS[name]
    missing = [variable for variable in connector.needs if variable not in settings.environment]
    missing += ["NIGHTDESK_CONTACT"] * (connector.needs_contact and not settings.contact)
    return missing + [f"{name.upper()}_URL"] * (name not in (FEEDS, MCP, PROVIDER) and not address(name, settings))


def keys(name: str, settings: Settings) -> dict[str, str]:
    family, _, own = name.partition(":")
    if family == MCP:
        return {MCP: settings.mcp[own].filled(own, settings.environment).model_dump_json()}
    variables = (*connector_of(name).needs, *connector_of(name).takes)
    return {variable: settings.environment[variable] for variable in variables if variable in settings.environment}


def _named(settings: Settings, wanted: Collection[str]) -> list[str]:
    """With a SearXNG of their own, users don't expect their queries to go to other services, unasked."""
    usable = [name for name, connector in CONNECTORS.items() if not connector.is_paid and not lacks(name, settings)]
    if settings.sources:
        return [entry for name in settings.sources for entry in (usable if name == _DEFAULT else [name])]
    if "searxng" not in settings.urls:
        return usable
    own = [name for name in usable if name in (*settings.urls, *wanted, MCP, PROVIDER)]
    return [*own, *(f"{FEEDS}:{name}" for name in settings.feeds)]


def configured(
    settings: Settings, roles: Iterable[Role], searcher: Model | None, wanted: Collection[str] = ()
) -> dict[str, str]:
    """Each with its base URL. `wanted` are those that the recipe is made for."""
    families: dict[str, Mapping[str, str]] = {
        FEEDS: {name: url for role in roles for name, url in role.feeds.items()} | settings.feeds,
        MCP: {name: server.address(name) for name, server in settings.mcp.items()},
    }
    members = {f"{family}:{name}": url for family, urls in families.items() for name, url in urls.items()}
    for origin, given in (("NIGHTDESK_SOURCES", set(settings.sources) - {_DEFAULT, *members}), ("urls", settings.urls)):
        if unknown := sorted(name for name in given if name not in CONNECTORS):
            raise InputError(f"{origin}: there is no connector {unknown[0]!r}. Choose from {', '.join(CONNECTORS)}.")
    urls: dict[str, str] = {}
    for name in _named(settings, wanted):
        if name in families or name in members:
            urls |= {member: url for member, url in members.items() if name in (member, member.partition(":")[0])}
        elif name == PROVIDER:
            urls |= {name: searcher.url} if searcher else {}
        # Other workers than a home's own have their own keys.
        elif missing := [v for v in lacks(name, settings) if settings.embedded or v not in CONNECTORS[name].needs]:
            what = "its address" if missing[0].endswith("_URL") else "more"
            raise InputError(f"The {name} connector needs {what}: set {' and '.join(missing)}.")
        else:
            urls[name] = address(name, settings)
    return urls


def searching(urls: Iterable[str]) -> list[str]:
    return [name for name in urls if connector_of(name).search or name in (PROVIDER, FROZEN)]


def of_the_web(urls: Iterable[str]) -> list[str]:
    return [name for name in urls if connector_of(name).reach == "web"]


def _users_own(brief: Brief) -> list[str]:
    shipped = {f"{FEEDS}:{name}" for role in brief.roles.values() for name in role.feeds}
    return [name for name in brief.connectors if ":" in name and name not in shipped]


def for_specialist(brief: Brief, assignment: Assignment) -> list[str]:
    """Its role's, and the user's own feeds and servers. Failing those, whatever there is."""
    if assignment.private:
        return list(brief.services)
    role = brief.roles[assignment.role]
    wanted = {*role.connectors, *(f"{FEEDS}:{name}" for name in role.feeds), *_users_own(brief)}
    wanted |= {*of_the_web(brief.connectors)} if WEB in role.connectors else set()
    return [name for name in brief.connectors if name in wanted] or searching(brief.connectors)


def for_looking_up(brief: Brief) -> list[str]:
    """For the adversary's many searches, which are not worth a model call each, nor a platform's small quota."""
    general = [name for name in of_the_web(brief.connectors) if name != PROVIDER]
    if not general:
        return searching(brief.connectors)
    return [name for name in brief.connectors if name in (*general, "wikipedia", *_users_own(brief))]
