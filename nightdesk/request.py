"""What a user asks for, as it was typed. `briefing` checks it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from nightdesk.domain.brief import Basis
from nightdesk.domain.recipe import View
from nightdesk.domain.registration import Registration
from nightdesk.domain.survey import Survey
from nightdesk.recipes import DEFAULT


@dataclass(frozen=True)
class Request:
    question: str
    depth: str = ""  # by default, the recipe's
    recipe: str = DEFAULT
    focus: list[str] = field(default_factory=list)
    docs: list[Path] = field(default_factory=list)
    draft: Path | None = None  # what a fact-check is of
    web: bool = False
    include_domains: list[str] = field(default_factory=list)
    exclude_domains: list[str] = field(default_factory=list)
    since: str | None = None
    length: str | None = None
    max_cost: float | None = None
    max_tokens: int | None = None
    max_time: str | None = None
    task_time: str | None = None
    context: list[Path] = field(default_factory=list)
    approve: list[str] = field(default_factory=list)
    approve_timeout: str | None = None
    on_timeout: str = "reject"
    notify: str = "all"
    codebase: Path | None = None
    inputs: Mapping[str, object] = field(default_factory=dict)
    compute: bool = True
    adversary: bool = True
    gate: bool = True
    strict: bool = False
    ensemble: bool = False
    bias: bool = False
    critic_model: str | None = None
    critics_focus: str = ""
    register: Path | Registration | None = None
    phases: list[str] = field(default_factory=list)
    sequential: bool = False
    template: str = ""
    citation_style: str = ""
    source_list: str = ""
    memory: bool = True
    scope: str = ""
    decision: str = ""
    basis: Basis | None = None
    survey: Survey | None = None
    deadline: str | None = None
    auto_improve: bool = False

    @property
    def view(self) -> View:
        return "table" if self.survey else "general"
