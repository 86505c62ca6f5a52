"""A batch file's rows as requests. A row's options stand over those of the command."""

import difflib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from nightdesk.domain.inputs import TRUTHS
from nightdesk.domain.words import clean
from nightdesk.errors import InputError
from nightdesk.files import tidy
from nightdesk.request import Request
from nightdesk.service.places import LOCAL, Places
from nightdesk.tables import Row, Wanted, dates, numbers, read_rows

_SPELLINGS = {"include_domain": "include_domains", "exclude_domain": "exclude_domains", "doc": "docs"}
_NEGATIONS = {"no_adversary": "adversary", "no_gate": "gate", "no_compute": "compute", "no_memory": "memory"}
_HEADINGS = """topic query prompt title subject idea task item text input list research frage fragen thema themen sujet
pregunta tema pergunta domanda vraag 问题 質問""".split()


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


def _amounts(value: object) -> set[float]:
    """Under each decimal mark that fits."""
    text = _text(value)
    if "%" in text or numbers.currency(text) not in ("", "$", "US$", "USD") or text == numbers.UNDER_ONE:
        return set()
    found = numbers.readings(text)
    is_pointed = isinstance(value, float) or "$" in text
    return {found["."]} if is_pointed and "." in found else set(found.values())


def _cost(value: object) -> float:
    if len(amounts := _amounts(value)) > 1:
        raise ValueError(f"it is ambiguous. Write {min(amounts):.2f} or {max(amounts):.0f}")
    if not amounts:
        raise ValueError("give dollars, such as 2.50")
    return amounts.pop()


def _count(value: object) -> int:
    """As a count, 50.000 is fifty thousand."""
    if not (whole := [amount for amount in _amounts(_text(value).replace("_", "")) if amount.is_integer()]):
        raise ValueError("give a whole number")
    return int(max(whole))


def _day(value: object) -> str:
    """A spreadsheet writes a date as its locale does. One that can be read in two ways is refused."""
    if re.fullmatch(r"\d{4}(-\d\d){0,2}", text := _text(value)):
        return text
    if re.fullmatch(r"[2-6]\d{4}", text):  # it has lost its format
        return dates.from_serial(int(text)).isoformat()
    found = dates.readings(text)
    if not (order := found and dates.likely_order([text], {order: [day] for order, day in found.items()})):
        raise ValueError(f"{'the day or the month could come first; ' * bool(found)}give the date as 2025-03-31")
    return found[order].isoformat()


def _with_settled_days(rows: Sequence[Row]) -> Iterator[Row]:
    """25/03/2024 shows how to read 02/11/2023, but says nothing of a date that is written with other marks."""
    texts = [cell if isinstance(cell := row.cells.get("since"), str) else "" for row in rows]
    orders: dict[str, set[str]] = {}
    for text in filter(dates.readings, texts):
        orders.setdefault(re.sub(r"\d", "", text), {"dmy", "mdy"}).intersection_update(dates.readings(text))
    for row, text in zip(rows, texts, strict=True):
        days = [day for order, day in dates.readings(text).items() if order in orders[re.sub(r"\d", "", text)]]
        yield row._replace(cells=row.cells | {"since": days[0]}) if len(days) == 1 else row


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


def read_questions(path: Path) -> list[Row]:
    return list(_with_settled_days(read_rows(path, Wanted("question", headings=(*_HEADINGS, *_readers(LOCAL))))))


def unused_columns(path: Path, rows: Sequence[Row]) -> list[str]:
    """People keep notes beside their questions. But a column that looks like an option is a mistake."""
    known = option_names()
    unused = [name for name in dict.fromkeys(name for row in rows for name in row.cells) if name not in known]
    for name in unused:
        if near := difflib.get_close_matches(name, known, 1, 0.8):
            raise InputError(f"{path}: there is no option {name!r}. Is it {near[0]}?")
    return unused


def request_of(row: Row, base: Request, places: Places) -> Request:
    if row.fault:
        raise InputError(f"{row.fault}.")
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
    return replace(base, **values)
