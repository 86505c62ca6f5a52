"""One cycle of improvement: learn from some tasks, propose a version, try it on others, and rule.

It needs only the ledger and a way to ask a model, so the command and a survey's step share it.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import pairwise

from nightdesk.analysts import coaching
from nightdesk.analysts.asking import Asker, NoUsableReply
from nightdesk.domain import holdout, weaknesses
from nightdesk.domain.batch import Batch, Terms, part_of
from nightdesk.domain.brief import Brief, Budget, Inputs
from nightdesk.domain.contest import AT_ONCE, Pair, Showing, Verdict, can_tell, decide
from nightdesk.domain.criteria import Criterion
from nightdesk.domain.experiment import Experiment, Variant
from nightdesk.domain.holdout import Exercise
from nightdesk.domain.plan import DOCUMENTS, SURVEYOR, Task
from nightdesk.domain.profile import Profile
from nightdesk.domain.recipe import Role, Step
from nightdesk.domain.source import Source
from nightdesk.domain.suite import Case
from nightdesk.domain.versions import Version, Wording, base_of, uses
from nightdesk.errors import OverBudget
from nightdesk.reports.markup import counted
from nightdesk.service import exercises, trials
from nightdesk.store.ledger import Ledger
from nightdesk.store.record import Record
from nightdesk.store.versions import Versions

OLD, NEW = "old", "new"
_FOR_GRADING = 0.1  # of the budget


def _in_a_row(*steps: Step) -> tuple[Step, ...]:
    after = (step.model_copy(update={"depends_on": (last.id,)}) for last, step in pairwise(steps))
    return (steps[0], *after)


def _steps(role: str, is_challenged: bool) -> tuple[Step, ...]:
    """The role's own work, and code for the rest: a planner or a writer would only add cost and noise."""
    if role == SURVEYOR:
        passes = [Step(id="first", kind="fill"), *[Step(id="challenge", kind="challenge")] * is_challenged]
        return _in_a_row(Step(id="plan", kind="plan"), *passes, Step(id="publish", kind="publish"))
    own = Step(id="research", kind="research", roles=() if role == DOCUMENTS else (role,), questions=("{question}",))
    return _in_a_row(own, *(Step(id=kind, kind=kind, model=False) for kind in ("analyse", "write", "check", "publish")))


@dataclass(frozen=True)
class Cycle:
    ledger: Ledger
    name: str  # of the role
    today: Brief  # with the role as it is, and the models and settings for the reruns
    tasks: Sequence[Exercise]
    most: int  # to hold out
    cycles: int  # that are still to come, with this one
    documents: Sequence[Source] = ()  # of a suite

    @property
    def role(self) -> Role:
        return self.today.roles[self.name]

    @cached_property
    def _versions(self) -> list[Version]:
        return Versions(self.ledger.database).all(self.name)

    @cached_property
    def _pooled(self) -> list[Exercise]:
        return holdout.pooled(self.tasks)

    @cached_property
    def split(self) -> holdout.Split:
        learned = {key for version in self._versions for key in version.learned_from}
        return holdout.split(self._pooled, learned, uses(self._versions), self.most, self.cycles)

    @cached_property
    def patterns(self) -> dict[str, int]:
        return weaknesses.recurring(sum((task.landed for task in self.split.learning), Counter[str]()))

    @property
    def obstacle(self) -> str:
        """Why nothing should be spent on it."""
        learning, count, level = self.split.learning, len(self.split.held_out), self.split.level
        if not weaknesses.recurring(sum((task.landed for task in self.tasks), Counter[str]())):
            return f"no kind of attack has succeeded twice in its {counted(len(self._pooled), 'task')}"
        if count < holdout.FEWEST_TASKS:
            return f"it takes {holdout.FEWEST_TASKS} held-out tasks to tell a gain from luck, and it has {count}"
        if not can_tell(count, level):
            return f"its {count} held-out tasks have been used too often to tell a gain from luck"
        if not self.patterns:
            return f"no kind of attack has succeeded twice in the {counted(len(learning), 'task')} not held out"
        return ""

    def proposed(self, asker: Asker, key: str, **fields: object) -> Version:
        """Not yet stored. Raises what the asker does."""
        role, base, (learning, held_out, level) = self.role, base_of(self.role, self._versions), self.split
        rivals = [v for v in self._versions if (v.base, v.parent) == (base, role.version) and v.verdict]
        tried = [version.wording.instructions for version in rivals]
        instructions = coaching.propose(asker, key, self.name, role, self.patterns, tried)
        # Those that the user wrote into the role's file stay.
        known = dict.fromkeys([*(weaknesses.PATTERNS[name].weakness for name in self.patterns), *role.weaknesses])
        ours = [text for text in known if text not in base.weaknesses][: weaknesses.MOST_WEAKNESSES]
        return Version(
            role=self.name,
            parent=role.version,
            state="on_trial",
            wording=Wording(instructions=instructions, weaknesses=(*base.weaknesses, *ours)),
            base=base,
            created_at=datetime.now(UTC),
            patterns=self.patterns,
            learned_from=sorted(key for task in learning for key in task.keys),
            held_out=sorted(key for task in held_out for key in task.keys),
            level=level,
            **fields,
        )

    def _rerun(self, task: Exercise, budget: Budget) -> Brief:
        """It takes from the earlier run what was asked, and none of its private notes."""
        record = self.ledger.record(task.run) if task.run else None
        then = record.brief if record else self.today.model_copy(update={"depth": "quick"})
        tasks = record.all(Task) if record else []
        steps = _steps(self.name, any(earlier.kind == "challenge" for earlier in tasks))
        entities = tuple({t.entity for t in tasks if t.entity and t.entity.name == task.text})[:1]
        recipe = {"steps": steps, "roles": (self.name,), "rounds": then.recipe.rounds, "rules": then.recipe.rules}
        asked = {
            "question": then.question if then.survey else task.text,
            "survey": then.survey and then.survey.model_copy(update={"entities": entities, "discover": 0}),
            "recipe": self.today.recipe.model_copy(update=recipe),
            **{name: getattr(then, name) for name in ("depth", "filters", "scope")},
        }
        bare = {"profile": Profile(), "decision": "", "context": (), "inputs": Inputs(), "focus": (), "critics": ()}
        bare |= {"memory": False, "deadline": None, "left_out": (), "unreadable": (), "budget": budget}
        return self.today.model_copy(update=asked | bare)

    def queue(self, version: Version, budget: Budget) -> Batch:
        """Its reruns, which share `budget`. They begin when the batch's workflow is started."""
        budget = part_of(budget, 1 - _FOR_GRADING * any(criterion.is_graded for criterion in version.criteria))
        held_out = [task for task in self._pooled if task.is_repeatable and not task.keys.isdisjoint(version.held_out)]
        briefs, sources = dict[tuple[str, str], Brief](), {source.id: source for source in self.documents}
        for n, task in enumerate(held_out, 1):
            old = self._rerun(task, part_of(budget, 1 / AT_ONCE))
            new = old.model_copy(update={"roles": old.roles | {self.name: version.worn_by(self.role)}})
            briefs |= {(str(n), OLD): old, (str(n), NEW): new}
        for run in dict.fromkeys(task.run for task in held_out if task.run):
            sources |= {source.id: source for source in exercises.sources_for(self.ledger.record(run), self.name)}
        experiment = Experiment(
            id=version.experiment,
            purpose="improve",
            name=f"{self.name}, version {version.number}",
            cases=[Case(id=str(n), question=task.text) for n, task in enumerate(held_out, 1)],
            variants=[Variant(name=OLD), Variant(name=NEW, instructions={self.name: version.wording.instructions})],
            created_at=datetime.now(UTC),
        )
        terms = Terms(concurrency=AT_ONCE, cost_usd=budget.cost_usd, tokens=budget.tokens)
        return trials.create(self.ledger, experiment, briefs, list(sources.values()), terms)


def _showing(record: Record, role: str, criteria: Sequence[Criterion], asker: Asker, key: str) -> Showing:
    shown = exercises.showing(record, role)
    if not (criteria and shown.is_whole):
        return shown
    found, graded = exercises.answers(record.facts(), role), [c for c in criteria if c.is_graded]
    passed = {criterion.name for criterion in criteria if not criterion.is_graded and criterion.holds(found)}
    try:
        if graded and found:
            passed |= coaching.grade(asker, key, record.brief.question, [claim.text for claim in found], graded)
    except (NoUsableReply, OverBudget):
        return shown.model_copy(update={"is_whole": False})
    return shown.model_copy(update={"failed": tuple(c.name for c in criteria if c.name not in passed)})


def ruling(ledger: Ledger, version: Version, asker: Asker, key: str) -> Verdict:
    """Once its reruns have ended."""
    assert version.level, "only a version that was proposed has a contest"
    experiment, pairs = ledger.experiments.find(version.experiment), []
    runs = {(trial.case, trial.variant): trial.run for trial in experiment.trials}
    for case in experiment.cases:
        both = (runs[case.id, OLD], runs[case.id, NEW])
        old, new = (_showing(ledger.record(run), version.role, version.criteria, asker, f"{key}/{run}") for run in both)
        pairs.append(Pair(old=old, new=new, runs=both))
    return decide(pairs, version.level)
