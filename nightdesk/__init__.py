"""Research runs whose reports cite the passage behind every factual sentence. See docs/python.md."""

from typing import TYPE_CHECKING

from nightdesk.errors import Conflict, InputError, NightdeskError, NotFound, SetupError

__all__ = [
    "Conflict",
    "Edits",
    "InputError",
    "NightdeskError",
    "NotFound",
    "Run",
    "RunStatus",
    "RunSummary",
    "SetupError",
    "check",
    "get",
    "recall",
    "runs",
    "start",
]

if TYPE_CHECKING:
    from nightdesk.api import Run, check, get, recall, runs, start
    from nightdesk.reports.approvals import Edits
    from nightdesk.reports.status import RunStatus, RunSummary
else:

    def __getattr__(name: str) -> object:
        """Imported on first use: `--help` and Temporal's sandbox import this package too."""
        if name not in __all__:
            raise AttributeError(f"module 'nightdesk' has no attribute {name!r}")
        import nightdesk.api

        return getattr(nightdesk.api, name)

    def __dir__() -> list[str]:
        return __all__
