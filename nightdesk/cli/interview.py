"""`new`: a short interview that writes a spec."""

import re
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from nightdesk.cli.base import AsJson, open_client, print_json
from nightdesk.cli.terminal import put, say
from nightdesk.errors import InputError

QUESTIONS = {
    "goal": "What do you want to find out?",
    "decision": "Which decision does it serve? This stays private.",
    "deliverable": "What should come back: table, general, technical, competitive, academic or executive?",
    "entities": "For a table: which things? Names with commas between, a CSV or XLSX file, or how many to discover.",
    "scope": "What is in scope, such as a region or a period?",
    "budget": "What may it use? Dollars, a time, or both, as in `$5, 2h`.",
    "depth": "How deep: quick, standard or deep?",
    "fields": "Which key fields must it cover? With commas between; in a table, as in `price:money`.",
    "dead_ends": "Which topics or sites are dead ends?",
    "sources": "Where should it look? Folders or files, and either `web` or the only domains to read.",
    "approvals": "What do you want to approve: plan, queries, report, or none?",
}
_TABLES = ("table", "survey", "csv", "xlsx", "spreadsheet")


def _items(text: str) -> list[str]:
    return [item.strip() for item in re.split(r"[;,](?! ?(?:Inc|LLC|Ltd)\b)", text) if item.strip()]


def _ask(question: str) -> str:
    say(f"{question}\n> ", end="")
    return sys.stdin.readline().strip()


def _budget(text: str) -> dict[str, str]:
    times = re.compile(r"(\d+(?:\.\d+)?) ?([wdhms])(?:eeks?|ays?|ours?|rs?|in(?:ute)?s?|ec(?:ond)?s?)?(?![a-z])", re.I)
    rest = re.sub(r"(?i)[$;]|,(?!\d)|\b(?:and|usd|dollars?)\b", " ", times.sub(" ", text)).strip()
    if not re.fullmatch(r"(\d[\d.,]*)?", rest):
        raise InputError(f"--budget {text}: give dollars, a time, or both, as in `$5, 2h`.")
    return {"max_cost": rest, "max_time": "".join(amount + unit.lower() for amount, unit in times.findall(text))}


def _sources(text: str) -> dict[str, Any]:
    from nightdesk.files import real_path

    given = [item for item in _items(text) if item.lower() != "web"]
    docs = [str(real_path(item)) for item in given if real_path(item).exists()]
    sites = [item for item in given if not real_path(item).exists()]
    if lost := [item for item in sites if not re.fullmatch(r"(https?://)?[\w-]+(\.[\w-]+)+/?", item)]:
        raise InputError(f"--sources {lost[0]}: it is no file, no folder and no domain.")
    if sites and len(given) < len(_items(text)):
        raise InputError("--sources: name either `web`, for all sites, or the only domains to read.")
    return {"docs": docs, "include_domains": sites, "web": bool(docs) and len(docs) < len(_items(text))}


def _table(answers: dict[str, str]) -> dict[str, Any]:
    from nightdesk.files import real_path

    given, fields = answers["entities"], [field.partition(":") for field in _items(answers["fields"])]
    if not fields:
        raise InputError("A table needs --fields, as in `price:money, founded:date, licence`.")
    found: dict[str, Any] = {
        "fields": {
            name.strip(): {"description": name.strip(), "type": kind.strip() or "text"} for name, _, kind in fields
        }
    }
    if not given or given.isdecimal():
        return {"discover": int(given or 20)} | found
    return {"entities": str(real_path(given)) if real_path(given).is_file() else _items(given)} | found


def _spec(answers: dict[str, str]) -> dict[str, Any]:
    deliverable = answers["deliverable"].lower()
    spec: dict[str, Any] = {"question": answers["goal"], "decision": answers["decision"], "scope": answers["scope"]}
    if deliverable in _TABLES or answers["entities"]:
        spec |= _table(answers)
    else:
        template = "general" if deliverable in ("", "report") else answers["deliverable"].removesuffix(" brief")
        spec |= {"template": template, "dimensions": _items(answers["fields"])}
    spec |= {
        "depth": answers["depth"].lower() or "standard",
        **_budget(answers["budget"]),
        **_sources(answers["sources"]),
    }
    approve = [item for item in _items(answers["approvals"].lower()) if item not in ("none", "no")]
    return {
        key: value
        for key, value in (spec | {"dead_ends": _items(answers["dead_ends"]), "approve": approve}).items()
        if value
    }


def _flag(name: str, *more: str) -> Any:
    return typer.Option(f"--{name.replace('_', '-')}", *more, help=QUESTIONS[name].replace("`", ""), metavar="TEXT")


def new(
    file: Annotated[Path | None, typer.Argument(metavar="[SPEC.yaml]", help="By default, spec.yaml.")] = None,
    goal: Annotated[str | None, _flag("goal")] = None,
    decision: Annotated[str | None, _flag("decision")] = None,
    deliverable: Annotated[str | None, _flag("deliverable")] = None,
    entities: Annotated[str | None, _flag("entities")] = None,
    scope: Annotated[str | None, _flag("scope")] = None,
    budget: Annotated[str | None, _flag("budget")] = None,
    depth: Annotated[str | None, _flag("depth")] = None,
    fields: Annotated[str | None, _flag("fields", "--key-fields")] = None,
    dead_ends: Annotated[str | None, _flag("dead_ends")] = None,
    sources: Annotated[str | None, _flag("sources")] = None,
    approvals: Annotated[str | None, _flag("approvals", "--approve")] = None,
    output: Annotated[Path | None, typer.Option("-o", "--output", help="The same as SPEC.yaml.")] = None,
    as_json: AsJson = False,
) -> int:
    """Answer a few questions, and get a spec to edit and run. A script that gives --goal is asked nothing."""
    import yaml

    from nightdesk.validating import validate

    flags = (goal, decision, deliverable, entities, scope, budget, depth, fields, dead_ends, sources, approvals)
    path, asks, answers = output or file or Path("spec.yaml"), goal is None or sys.stdin.isatty(), dict[str, str]()
    if path.exists():
        raise InputError(f"{path} exists already. Name another file.")
    for (name, question), given in zip(QUESTIONS.items(), flags, strict=True):
        is_wanted = asks and (name != "entities" or answers["deliverable"].lower() in _TABLES)
        answers[name] = given.strip() if given is not None else _ask(question) if is_wanted else ""
        if not answers["goal"]:
            raise InputError("A spec needs a goal. Answer the first question, or give --goal.")
        while asks and given is None and sys.stdin.isatty() and (fault := _fault(name, answers)):
            answers[name] = _ask(fault)
    spec = _spec(answers)
    command = f"nightdesk {'survey' if 'fields' in spec else 'run --spec'} {shlex.quote(str(path))}"
    try:
        path.write_text(
            f"# Edit this, and then: {command}\n{yaml.safe_dump(spec, sort_keys=False, allow_unicode=True)}", "utf-8"
        )
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    with open_client() as client:
        (verdict,) = validate([str(path)], client.settings)
    if verdict.error:
        raise InputError(f"Your answers are in {path}, which needs a fix. {verdict.error}")
    print_json({"path": str(path), "command": command, "spec": spec}) if as_json else put(
        f"Wrote {path}. To run it: {command}"
    )
    return 0


def _fault(name: str, answers: dict[str, str]) -> str:
    """In an answer without which no spec could be written, so that the others are not lost."""
    try:
        if name == "sources":
            _sources(answers[name])
        elif name == "budget":
            _budget(answers[name])
        elif name == "fields" and (answers["entities"] or answers["deliverable"].lower() in _TABLES):
            _table(answers)
    except InputError as error:
        return str(error)
    return ""
