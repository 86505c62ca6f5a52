"""A spec: one question in a YAML file, with its options and, for a survey, its entities and fields."""

import difflib
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from nightdesk.domain.inputs import TRUTHS, listed
from nightdesk.domain.registration import Registration
from nightdesk.domain.survey import Entity, Survey
from nightdesk.errors import InputError, Misplaced
from nightdesk.files import describe, key_name, located, read_yaml, real_path, validated
from nightdesk.request import Request
from nightdesk.service.places import LOCAL, Places
from nightdesk.service.rows import BadCell, option_names, request_of
from nightdesk.tables import Row, Wanted, read_rows
from nightdesk.tables.grids import SHEET_SUFFIXES, text_of

_OF_A_SURVEY = ("entities", "discover", "fields", "weights", "shortlist", "criteria")
_OWN = (*_OF_A_SURVEY, "deadline", "auto_improve", "inputs", "dimensions", "dead_ends")
_FILES = (*SHEET_SUFFIXES, ".csv", ".tsv", ".txt", ".json", ".jsonl", ".yaml", ".yml")
_NAMES = Wanted(
    "name",
    synonyms="""entity vendor company product company_name vendor_name product_name supplier provider competitor
    organisation organization tool title""".split(),
    headings="""brand firm firma firmen startup candidate option item list
    anbieter unternehmen entreprise empresa""".split(),
)
_OTHER_COLUMNS = {"domain": ("domain", "website", "url", "site", "homepage"), "aliases": ("aliases", "alias")}


def _from_file(path: Path) -> list[Entity]:
    """Unknown columns are left alone."""
    entities = []
    for row in read_rows(path, _NAMES):
        if row.fault:
            raise InputError(f"{path}, {row.place}: {row.fault}.")
        parts = {
            part: row.cells[name] for part, names in _OTHER_COLUMNS.items() for name in names[::-1] if name in row.cells
        }
        try:
            entities.append(Entity.model_validate({"name": text_of(row.cells.get("name"))} | parts))
        except ValidationError as error:
            raise InputError(f"{path}, {row.place}: {': '.join(describe(error))}.") from None
    return entities


def _entities(given: object, places: Places) -> dict[str, object]:
    if isinstance(given, list) and len(given) == 1 and isinstance(given[0], dict) and given[0].keys() == {"discover"}:
        given = given[0]
    if isinstance(given, dict) and given.keys() <= {"discover", "file"}:
        return {key: given[key] for key in given.keys() - {"file"}} | _entities(given.get("file", []), places)
    if isinstance(given, dict):
        return {
            "entities": [
                {"name": name} | (rest if isinstance(rest, dict) else {"domain": rest}) for name, rest in given.items()
            ]
        }
    if isinstance(given, str) and given.lower().endswith(_FILES):
        return {"entities": _from_file(real_path(places.path(given)))}
    return {"entities": [one for one in given if one] if isinstance(given, list) else listed(given)}


def _fields(given: object, weights: object) -> object:
    if not isinstance(weights, dict):
        raise Misplaced("give `field: number` pairs", "weights")
    if isinstance(given, str | list):
        items = [name.strip() for name in given.split(",")] if isinstance(given, str) else given
        named = ({one: ""} if isinstance(one, str) else {one["name"]: one} if "name" in one else one for one in items)
        with suppress(AttributeError, TypeError):
            given = {name: rest for one in named for name, rest in one.items()}
    if not isinstance(given, dict):
        return given
    if unknown := [name for name in weights if name not in given]:
        raise Misplaced(f"there is no such field; choose from {', '.join(given)}", "weights", unknown[0])
    described = {name: rest if isinstance(rest, dict) else {"description": rest} for name, rest in given.items()}
    found = {name: {key_name(k): v for k, v in rest.items() if v != ""} for name, rest in described.items()}
    return {
        name: rest | {"name": name} | ({"weight": weights[name]} if name in weights else {})
        for name, rest in found.items()
    }


def _survey(content: dict[str, Any], places: Places) -> Survey | None:
    if not content.keys() & _OF_A_SURVEY:
        return None
    given: dict[str, object] = {key: content[key] for key in ("discover", "shortlist", "criteria") if key in content}
    given |= _entities(content.get("entities", []), places)
    return validated(Survey, given | {"fields": _fields(content.get("fields", {}), content.get("weights", {}))})


def _registration(content: dict[str, Any]) -> Registration | None:
    for key in ("dimensions", "dead_ends"):
        try:
            Registration(dimensions=content.get(key))
        except ValidationError as error:
            raise Misplaced(describe(error)[1], key) from None
    registration = Registration(dimensions=content.get("dimensions"), exclusions=content.get("dead_ends"))
    return None if registration == Registration() else registration


def read_spec(path: Path, given: Request, places: Places = LOCAL) -> Request:
    """An option that was given on the command line stands over the spec's."""
    content = read_yaml(path, as_text=True)
    known, plain, places = [*option_names(), *_OWN], Request(""), places.beside(path)
    with located(path):
        for key in (key for key in content if key not in known):
            near = difflib.get_close_matches(key, known, 1)
            raise Misplaced("; perhaps ".join(["unknown key", *near]), key)
        if "question" not in content:
            raise Misplaced("it needs a `question`")
        for key, kind in (("inputs", dict), ("deadline", str)):
            if not isinstance(content.get(key, kind()), kind):
                raise Misplaced("give `key: value` pairs" if kind is dict else "give one value", key)
        try:
            request = request_of(Row("", {k: v for k, v in content.items() if k not in _OWN}), plain, places)
        except BadCell as error:
            raise Misplaced(error.cause, error.column) from None
        request = replace(request, survey=_survey(content, places), deadline=content.get("deadline"))
        if (improves := TRUTHS.get(str(content.get("auto_improve", "no")).lower())) is None:
            raise Misplaced("give yes or no", "auto_improve")
        request = replace(request, register=request.register or _registration(content), auto_improve=improves)
    typed: dict[str, Any] = {
        f.name: value for f in fields(given) if (value := getattr(given, f.name)) not in (getattr(plain, f.name), [""])
    }
    typed["inputs"] = {**content.get("inputs", {}), **given.inputs}
    return replace(request, **typed)
