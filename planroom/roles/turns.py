"""One agent's turn: do the role's work, mend its faults, and journal the result."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from planroom.context.index import CodeIndex
from planroom.errors import ModelError
from planroom.llm.caller import Caller
from planroom.llm.client import ConversableAgent
from planroom.outputs import messages
from planroom.plan.checks import Stage, check, errors
from planroom.plan.checks.finding import WHOLE_PLAN, error
from planroom.plan.model import Case, Plan
from planroom.plan.tidy import tidy
from planroom.roles import architect, developer, pm, qa, requests, reviewer
from planroom.roles.desk import Desk
from planroom.roles.rewriting import notes_from, outdated, rewrite
from planroom.runs.run import Run


@dataclass(frozen=True)
class Role:
    work: Callable[[Desk], None]
    stage: Stage


ROLES = {
    "pm": Role(pm.work, Stage.REQUIREMENTS),
    "architect": Role(architect.work, Stage.DESIGN),
    "developer": Role(developer.work, Stage.IMPLEMENTATION),
    "reviewer": Role(reviewer.work, Stage.IMPLEMENTATION),
    "qa": Role(qa.work, Stage.TESTS),
}


@dataclass
class Planner:
    """Takes the agents' turns in one run."""

    run: Run
    caller: Caller
    concurrency: int = 1
    code: CodeIndex | None = None
    asks_first: bool = False  # the PM opens with questions

    def take_turn(self, agent: ConversableAgent) -> str:
        run, name = self.run, agent.name
        before = run.plan
        desk = self._desk(agent, before.model_copy(deep=True))
        plan = desk.plan
        plan.status = "incomplete"
        if not plan.asks and not plan.requirements:
            pm.read_idea(plan)
            plan.codebase = self.code.codebase() if self.code else None
            if self.asks_first and (questions := pm.questions(desk)):
                data = {"questions": [question.model_dump() for question in questions]}
                return run.add_turn(name, messages.questions(questions), "questions", plan, data)
        if run.turns[-1].kind in ("comment", "request"):
            requests.carry_out(desk, run.turns[-1].data["text"])
        rewrite(_mending(desk), self._notes(name, desk))
        ROLES[name].work(desk)
        if name != "reviewer":
            tidy(plan)
            self._mend(name, desk, before)
        _conclude(name, plan)
        first = not any(turn.agent == name and turn.kind == "work" for turn in run.turns)
        return run.add_turn(name, messages.of_turn(name, before, plan, first=first), plan=plan)

    def _desk(self, agent: ConversableAgent, plan: Plan) -> Desk:
        steered = [place for place, turn in enumerate(self.run.turns) if turn.kind in ("comment", "request", "edit")]
        # An edit and a request that came together are one change.
        steered = [place for place in steered if place - 1 not in steered]
        baseline = self.run.plan_after(steered[-1]) if steered else None
        # Once a whole plan has been reviewed, a change needs only the slices that it touches.
        return Desk(
            agent, self.caller, plan, baseline, self.concurrency, self.code, sliced=bool(baseline and baseline.reviews)
        )

    def _notes(self, name: str, desk: Desk) -> dict[str, str]:
        """What this turn must patch: the review's findings, and work whose requirement has changed."""
        plan = desk.plan
        if name == "qa":
            return outdated(plan, desk.baseline or self._first_reviewed(), plan.tests)
        if name != "developer":
            return {}
        speakers = [turn.agent for turn in self.run.turns if turn.agent != "user"]
        answers_review = speakers[-1:] == ["reviewer"] and not plan.reviews[-1].approved
        findings = [f for f in plan.reviews[-1].findings if f.severity == "error"] if answers_review else []
        return outdated(plan, desk.baseline, plan.tasks) | notes_from(findings)

    def _first_reviewed(self) -> Plan | None:
        return next((after for _, _, after in self.run.steps() if after.reviews), None)

    def _mend(self, name: str, desk: Desk, before: Plan) -> None:
        """Sends a hand-off's faults back to its author, once. What survives becomes a finding."""
        plan, old = desk.plan, before.by_id()
        now = plan.by_id()
        faults = errors(plan, ROLES[name].stage)
        if name == "qa":
            faults = [f for f in faults if isinstance(now.get(f.item), Case) or f.rule == "no-test"]
        else:
            # The Developer is the last to work before a review, and so takes on what the others left.
            inherited = name == "developer" and self.run.turns[-1].agent != "reviewer"
            faults = [f for f in faults if inherited or now.get(f.item) != old.get(f.item) or f.rule.startswith("no-")]
        if faults:
            rewrite(_mending(desk), notes_from(faults))
            with suppress(ModelError):
                ROLES[name].work(_mending(desk))
            tidy(plan)


def _mending(desk: Desk) -> Desk:
    return replace(desk, mending=True)


def _conclude(name: str, plan: Plan) -> None:
    """Sets the findings and, after QA, the status. Only this function can approve a plan."""
    plan.findings = check(plan, ROLES[name].stage)
    if name in ("reviewer", "qa"):
        review = plan.reviews[-1]
        plan.findings += [finding for finding in review.findings if finding.rule == reviewer.REVIEW_RULE]
        if name == "qa":
            if not review.approved and not plan.errors():
                plan.findings.append(
                    error(
                        "not-approved",
                        WHOLE_PLAN,
                        "The last review did not approve the plan.",
                        "Run `revise` to have it reviewed again.",
                    )
                )
            plan.status = "needs_attention" if plan.errors() else "approved"
