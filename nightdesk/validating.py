"""Check the settings and the user's own files, and start nothing."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, get_args

from nightdesk.briefing import library_of, make_brief
from nightdesk.domain.recipe import Depth, Recipe, Role
from nightdesk.domain.template import Template
from nightdesk.errors import InputError
from nightdesk.files import read_yaml, real_path
from nightdesk.recipes import Shelf
from nightdesk.request import Request
from nightdesk.service.suites import is_suite, read_suite, shipped
from nightdesk.settings import Settings

_KEYS = {"recipe": Recipe.model_fields, "template": Template.model_fields, "role": Role.model_fields}


class Verdict(NamedTuple):
    file: str
    kind: str
    error: str = ""


def _kind(path: Path) -> str:
    """By its folder, or else by its keys."""
    if path.parent.name in get_args(Shelf):
        return path.parent.name.removesuffix("s")
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson") and is_suite(path):
        return "suite"
    if "questions" in (keys := read_yaml(path).keys()) and "question" not in keys:
        return "suite"
    if keys & {"question", "entities", "fields"}:
        return "spec"
    return "role" if keys == {"instructions"} else max(_KEYS, key=lambda kind: len(keys & _KEYS[kind].keys()))


def _check(name: str, settings: Settings) -> Verdict:
    library, path, kind = library_of(settings), real_path(name), "recipe"
    try:
        if name not in library.files("recipes"):
            kind = "suite" if name in shipped() and not path.is_file() else _kind(path)
        if kind == "suite":
            from nightdesk.documents.intake import find_files

            suite, docs, _ = read_suite(name)
            find_files(docs, settings.home, f"{name}: docs")
            if suite.depth.lower() not in ("", *get_args(Depth)):
                raise InputError(f"{name}: depth: choose quick, standard or deep.")
        elif kind == "recipe":
            library = library.beside(name)
            recipe = library.recipe(name)
            for role in (*recipe.roles, *(role for step in recipe.steps for role in step.roles)):
                library.role(role)
            library.template(recipe.template or "general")
        elif kind == "spec":
            from nightdesk.service.specs import read_spec

            request = read_spec(path, Request(""))
            make_brief(request, settings, request.view)
        else:
            library.role_at(path) if kind == "role" else library.template(str(path))
    except InputError as error:
        return Verdict(name, kind, str(error))
    return Verdict(name, kind)


def validate(names: Sequence[str], settings: Settings) -> Iterator[Verdict]:
    """With no names: the settings, the profile, and the recipes, roles and templates of the home."""
    if not names:
        try:
            make_brief(Request("Are the settings sound?"), settings)
            yield Verdict("settings", "settings")
        except InputError as error:
            yield Verdict("settings", "settings", str(error))
        names = [str(path) for shelf in get_args(Shelf) for path in library_of(settings).own_files(shelf)]
    yield from (_check(name, settings) for name in names)
