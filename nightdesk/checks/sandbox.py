"""Run a calculation that we did not write: in a process of its own, with limits, and with no files or network."""

import ast
import keyword
import math
from collections.abc import Mapping, Sequence
from typing import Any

from nightdesk.domain import calculations, instruments
from nightdesk.domain.calculations import Calculation, Input, Stated
from nightdesk.domain.quantities import shown
from nightdesk.errors import Miscalculation

SECONDS, MEMORY = 2.0, 100_000_000
DRAWS = 10_000
_LONGEST = 2000  # characters
# Any other number has to be a quoted input.
_CONSTANTS = {0, 0.5, 1, 2, 4, 7, 8, 10, 12, 24, 52, 60, 100, 365, 1000, 1024, 3600, 1e6, 1e9}


def run(code: str, inputs: Mapping[str, Any]) -> Any:
    """The value of its last line. Monty has no files or network unless it is handed them, and it is handed none."""
    from pydantic_monty import Monty, MontyError

    try:
        with (
            Monty(request_timeout=10 * SECONDS) as pool,
            pool.checkout(
                limits={"max_feed_duration_secs": SECONDS, "max_memory": MEMORY, "max_recursion_depth": 100},
                os_policy={"sleep": "zero", "random_start": {"seed": 0}},
            ) as session,
        ):
            return session.feed_run(code, inputs=dict(inputs), print_callback=lambda *_: None)
    except MontyError as error:
        raise Miscalculation(f"it was stopped ({' '.join(str(error).split())[:200]})") from None


def _number(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e300 or math.isnan(value):
        raise Miscalculation("its last line does not give a number")
    return float(value)


def _parsed(code: str, names: Sequence[str], mode: str) -> ast.AST:
    if bad := [name for name in names if not name.isidentifier() or keyword.iskeyword(name) or names.count(name) > 1]:
        raise Miscalculation(f"{bad[0]!r} cannot name an input")
    if len(code) > _LONGEST:
        raise Miscalculation(f"it is over {_LONGEST:,} characters")
    try:
        return ast.parse(code.strip(), mode=mode)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise Miscalculation("it is not Python") from None


def proposed(code: str, inputs: Sequence[Input], stated: Stated, by: str, tolerance: float) -> Calculation:
    """A model's calculation. One that could give the stated figure whatever its inputs would check nothing."""
    tree = _parsed(code, [entry.name for entry in inputs], "exec")
    constants = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    if odd := [value for value in constants if value not in _CONSTANTS]:
        raise Miscalculation(f"it holds {str(odd[0])[:40]}, which is not one of its inputs")
    code, values = ast.unparse(tree), {entry.name: entry.value for entry in inputs}
    result = _number(run(code, values))
    for name, value in values.items():
        if _number(run(code, values | {name: 1.37 * value + 1})) == result:
            raise Miscalculation(f"its result does not depend on {name}")
    figures = ", ".join(map(calculations.written, inputs))
    said = f"A calculation that {by} wrote from {figures} gives {shown(result)}{stated.unit}"
    begun = Calculation(method="recompute", outcome="passed", summary=said, inputs=inputs, code=code, by=by)
    return calculations.compared(begun, result, stated, tolerance)


def simulated(ranges: Mapping[str, Sequence[Input]], formula: str = "", seed: int = 0) -> Calculation:
    """Monte Carlo. Without a formula, of their sum."""
    formula = ast.unparse(_parsed(formula or " + ".join(ranges), list(ranges), "eval"))
    code = f"import math\n[({formula}) for [{', '.join(ranges)}] in _draws]"
    bounds = {name: [entry.value for entry in inputs] for name, inputs in ranges.items()}
    low, middle, high = instruments.percentiles(
        list(map(_number, run(code, {"_draws": instruments.draws(bounds, seed, DRAWS)})))
    )
    return Calculation(
        method="montecarlo",
        outcome="passed",
        summary=f"In {DRAWS:,} draws, P10 is {shown(low)}, P50 is {shown(middle)} and P90 is {shown(high)}.",
        inputs=[entry for inputs in ranges.values() for entry in inputs],
        code=f"{calculations.source_of(instruments.draws, instruments.percentiles)}\n\n{code}\n",
        result={"p10": low, "p50": middle, "p90": high, "seed": seed, "draws": DRAWS},
    )
