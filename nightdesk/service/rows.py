"""A batch file's rows as requests. A row's options stand over those of the command."""

import difflib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import Any

from dateutil.parser import parse

from nightdesk.domain.inputs import TRUTHS
from nightdesk.domain.words import clean
from nightdesk.errors import InputError
from nightdesk.files import tidy
from nightdesk.request import Request
from nightdesk.service.places import LOCAL, Places
from nightdesk.tables import Row, column_name

_SPELLINGS = {"include_domain": "include_domains", "exclude_domain": "exclude_domains", "doc": "docs"}
_NEGATIONS = {"no_adversary": "adversary", "no_gate": "gate", "no_compute": "compute", "no_memory": "memory"}
_HEADINGS = ("topic", "topics", "query", "queries", "prompt", "prompts", "title", "subject")


class BadCell(InputError):
    def __init__(self, column: str, cause: str) -> None:
        super().__init__(f"{column} is {cause}.")
        self.column, self.cause = column, cause


def _text(value: object) -> str:
    """A spreadsheet gives 2025 as a float, and a date as a date."""
    if isinstance(value, list | dict):
        raise ValueError("give one value")
    if isinstance(value, date):
        return value.isoformat()[:10]
    return clean(tidy(str(int(value) if isinstance(value, float) and value.is_integer() else value)))


def _parts(value: object, between: str = r"[,;\n]") -> list[str]:
    parts = value if isinstance(value, list) else re.split(between, value) if isinstance(value, str) else [value]
    return [text for part in parts if (text := _text(part))]


def _truth(value: object) -> bool:
    if (found := TRUTHS.get(_text(value).lower())) is None:
        raise ValueError("give yes or no")
    return found


def _cost(value: object) -> float:
    text = re.sub(r"[$\s]|USD", "", _text(value))
    if re.fullmatch(r"[\d.]*\d,\d\d?", text):  # a decimal comma
        return float(text.replace(".", "").replace(",", "."))
    if not re.fullmatch(r"\d*\.?\d+([eE][-+]?\d\d?)?|\d[\d,]*\.\d\d?", text):
        raise ValueError("give dollars, such as 2.50")
    return float(text.replace(",", ""))


def _count(value: object) -> int:
    if not re.fullmatch(r"\d+|\d{1,3}([,. '_]\d{3})+", text := _text(value).removesuffix(".0")):
        if re.fullmatch(r"\d(\.\d+)?[eE]\+?\d\d?", text):  # as a spreadsheet shows a long number
            return int(float(text))
        raise ValueError("give a whole number")
    return int(re.sub(r"\D", "", text))


def _day(value: object) -> str:
    """A spreadsheet writes a date as its locale does. One that can be read in two ways is refused."""
    if re.fullmatch(r"\d{4}(-\d\d){0,2}", text := _text(value)):
        return text
    orders = (False,) if re.match(r"\d{4}\D", text) else (False, True)
    try:
        days = {parse(text, dayfirst=order, default=datetime.min, ignoretz=True).date() for order in orders}  # noqa: DTZ901
    except (ValueError, OverflowError):
        days = set()
    if len(days) != 1 or not re.search(rf"\b{min(days).year:04}\b", text):
        raise ValueError("give the date as 2025-03-31")
    return min(days).isoformat()


def _readers(places: Places) -> dict[str, Callable[[object], Any]]:
    between = r"[,;\n]" if places.for_workers else r"[;\n]"  # a path may hold a comma
    return {
        **dict.fromkeys(("question", "depth", "length", "max_time", "task_time", "scope", "decision"), _text),
        **dict.fromkeys(("citation_style", "source_list", "approve_timeout", "on_timeout"), _text),
        **dict.fromkeys(("focus", "include_domains", "exclude_domains", "approve", "phases"), _parts),
        **dict.fromkeys(("web", "ensemble", "strict", "adversary", "gate", "compute", "memory", "sequential"), _truth),
        **dict.fromkeys(("register", "codebase"), lambda value: places.path(_text(value))),
        "docs": lambda value: list(map(places.documents, _parts(value, between))),
        "context": lambda value: list(map(places.path, _parts(value, r"[;\n]"))),
        "recipe": lambda value: places.on_shelf("recipes", _text(value)),
        "template": lambda value: places.on_shelf("templates", _text(value)),
        "since": _day,
        "max_cost": _cost,
        "max_tokens": _count,
    }


def option_names() -> list[str]:
    return [*_readers(LOCAL), *_SPELLINGS, *_NEGATIONS]


def unused_columns(path: Path, rows: Sequence[Row]) -> list[str]:
    """People keep notes beside their questions. But a column that looks like an option is a mistake."""
    known = option_names()
    unused = [name for name in dict.fromkeys(name for row in rows for name in row.cells) if name not in known]
    for name in unused:
        if near := difflib.get_close_matches(name, known, 1, 0.8):
            raise InputError(f"{path}: there is no option {name!r}. Is it {near[0]}?")
    return unused


def request_of(row: Row, base: Request, places: Places) -> Request:
    readers, values = _readers(places), dict[str, Any]()
    for column, cell in row.cells.items():
        name = _SPELLINGS.get(column) or _NEGATIONS.get(column) or column
        try:
            if name in readers:
                values[name] = not _truth(cell) if column in _NEGATIONS else readers[name](cell)
        except ValueError as error:
            raise BadCell(column, f"{clean(str(cell))[:60]!r}: {error}") from None
    if "question" not in values:
        raise InputError("it has no question." + " In YAML, quote one that has a colon." * row.place.startswith("item"))
    if re.fullmatch(r"(grand |sub)?totals?:?|sum", values["question"].lower()):
        raise InputError("it is a row of totals, not a question. Take it out.")
    if row.may_be_heading and column_name(values["question"]) in (*_HEADINGS, *readers):
        raise InputError(f"{values['question']!r} looks like a heading. Make the first line `question`.")
    return replace(base, **values)
