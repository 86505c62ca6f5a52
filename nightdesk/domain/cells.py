"""The table of a survey: the state of each cell and each entity, from the ledger."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, get_args

from nightdesk.domain.base import Frozen
from nightdesk.domain.plan import Round, TaskState

# CORROBORATED is a value with two or more independent origins.
State = Literal["CORROBORATED", "UNVERIFIED", "CONFLICTING", "NOT_FOUND", "INACCESSIBLE", "NOT_RESEARCHED"]
Completeness = Literal["COMPLETE", "INCOMPLETE", "INACCESSIBLE"]


class Cell(Frozen):
    field: str
    state: State
    claims: tuple[str, ...] = ()  # one for each value, the best supported first
    is_passage: bool = False
    note: str = ""  # why it is empty

    @property
    def has_value(self) -> bool:
        return bool(self.claims) and not self.is_passage


class Line(Frozen):
    """One entity's row."""

    entity: str
    cells: tuple[Cell, ...]
    sources: tuple[str, ...] = ()

    @property
    def status(self) -> Completeness:
        if all(cell.state == "INACCESSIBLE" for cell in self.cells):
            return "INACCESSIBLE"
        return "COMPLETE" if all(cell.has_value for cell in self.cells) else "INCOMPLETE"


def rounds_by_entity(rounds: Sequence[Round]) -> Mapping[str, list[Round]]:
    found = defaultdict(list)
    for entry in rounds:
        found[entry.specialist].append(entry)
    return found


def when_empty(field: str, tasks: Sequence[TaskState], rounds: Sequence[Round]) -> Cell:
    """Not found means that it was looked for, in something that could be read."""
    if not rounds:
        cause = next((state.error for state in tasks if state.error and state.status == "dropped"), "")
        failed = any(state.status == "failed" for state in tasks)
        return Cell(
            field=field, state="NOT_RESEARCHED", note=cause or ("its task failed" if failed else "not yet begun")
        )
    is_read, closed = any(entry.read for entry in rounds), {url for entry in rounds for url in entry.inaccessible}
    if not is_read and (closed or all(entry.fault for entry in rounds)):
        return Cell(
            field=field, state="INACCESSIBLE", note="no page on it could be read" if closed else "its searches failed"
        )
    if all(entry.over_budget for entry in rounds):
        return Cell(field=field, state="NOT_RESEARCHED", note=rounds[0].over_budget)
    note = next((entry.refused[field] for entry in rounds if field in entry.refused), "")
    return Cell(field=field, state="NOT_FOUND", note=note or ("" if is_read else "no source on this entity was found"))


def tally(lines: Sequence[Line]) -> dict[State, int]:
    counts = Counter(cell.state for line in lines for cell in line.cells)
    return {state: counts[state] for state in get_args(State)}


def completeness(lines: Sequence[Line]) -> float:
    """The share of cells that have a value."""
    cells = [cell for line in lines for cell in line.cells]
    return round(sum(cell.has_value for cell in cells) / (len(cells) or 1), 3)
