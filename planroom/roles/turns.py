"""One agent's turn: do the role's work, check the plan, and journal the result."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from planroom.context.index import CodeIndex
from planroom.errors import UsageError
from planroom.llm.caller import Caller
from planroom.llm.client import ConversableAgent
from planroom.notes.library import saved_notes, with_own
from planroom.outputs import messages
from planroom.outputs.publish import preview
from planroom.plan import amend
from planroom.plan.checks import Stage, check
from planroom.plan.filling import fill_in
from planroom.plan.model import Plan
from planroom.roles import fates, pm, repair, requests, reviewer, user
from planroom.roles.context import TurnContext
from planroom.roles.existing.changing import note_files
from planroom.roles.forecast import tokens_left
from planroom.roles.views import APPROACH
from planroom.runs.run import Run
from planroom.spec.base import WHOLE_PLAN, Finding, error

# The checks that the plan should pass after each agent.
STAGES = {
    "pm": Stage.REQUIREMENTS,
    "architect": Stage.DESIGN,
    "developer": Stage.IMPLEMENTATION,
    "reviewer": Stage.IMPLEMENTATION,
    "qa": Stage.TESTS,
}
_STEERING = ("comment", "request", "edit")


@dataclass
class Planner:
    """Takes the agents' turns in one run."""

    run: Run
    caller: Caller
    concurrency: int = 1
    code: CodeIndex | None = None
    asks_first: bool = False  # the PM opens with questions
    prompter: user.Prompter | None = None

    def take_turn(self, agent: ConversableAgent, reply: Callable[[TurnContext], None]) -> str:
        run, name, say = self.run, agent.name, self.caller.watcher.say
        before, last = run.plan, run.turns[-1]
        plan = before.model_copy(deep=True, update={"status": "incomplete"})
        notes = with_own(saved_notes(run.start.options.get("notes", []), run.folder))
        turn = TurnContext(agent, self.caller, plan, self._baseline(), self.concurrency, self.code, notes)
        turn.faults, turn.reviewed = self._sent_back(name), self._last_reviewed()
        turn.show_early = lambda draft: preview(run, draft, say)
        self.caller.watcher.expect(tokens_left(plan, name, len(turn.faults)))
        if not plan.asks and not plan.requirements:
            fates.read_brief(turn, plan.idea)
            say(messages.reading(plan))
            plan.codebase = self.code.codebase() if self.code else None
            if self.asks_first:
                questions = pm.questions(turn)
                data = {"questions": [question._asdict() for question in questions]}
                return run.add_turn(name, messages.questions(questions), "questions", plan, data)
        if last.kind == "answers":
            for answer in last.data.get("typed", []):
                fates.read_answer(turn, answer["question"], answer["answer"])
        elif last.kind in ("comment", "request") and not last.data.get("applied"):
            plan = turn.plan = self._with_comment(turn, last.data["text"])
        elif last.kind == "edit" and turn.baseline:
            follow_edit(turn, turn.baseline)
        if last.kind in _STEERING:
            pm.cover_asks(turn)
        reply(turn)
        note_files(turn)
        amend.keep_heading(before, plan)
        _conclude(name, plan)
        first = not any(earlier.agent == name and earlier.kind == "work" for earlier in run.turns)
        return run.add_turn(name, messages.of_turn(name, before, plan, first=first), plan=plan)

    def _with_comment(self, turn: TurnContext, text: str) -> Plan:
        """A comment that cannot be carried out leaves the plan as it was, and the run goes on."""
        changed = replace(turn, plan=turn.plan.model_copy(deep=True))
        try:
            requests.carry_out(changed, text, can_confirm=bool(self.prompter))
        except requests.WantsUndo:
            self.caller.watcher.say("Nothing was changed. Once the plan is finished, use `revise --undo` or `rewind`.")
            return turn.plan
        except UsageError as refusal:
            if not (self.prompter and isinstance(refusal, requests.Unclear)):
                self.caller.watcher.say(str(refusal))
                return turn.plan
        if self.prompter and not user.agrees_to_removals(self.prompter, turn.plan, changed.plan):
            self.caller.watcher.say("Nothing was changed.")
            return turn.plan
        return changed.plan

    def _baseline(self) -> Plan | None:
        steered = [place for place, turn in enumerate(self.run.turns) if turn.kind in _STEERING]
        # An edit and a request that came together are one change.
        steered = [place for place in steered if place - 1 not in steered]
        return self.run.plan_after(steered[-1]) if steered else None

    def _last_reviewed(self) -> Plan | None:
        """A `revise` with no change asks for a fresh reading."""
        for turn in reversed(self.run.turns):
            if turn.message == user.REVIEW_AGAIN:
                return None
            if turn.agent == "reviewer":
                return self.run.plan_after(turn.number)
        return None

    def _sent_back(self, name: str) -> list[Finding]:
        """The Developer answers every error of a review that asked for a revision.

        A request changes only what it is about, so older faults of other items wait for a `revise` without one.
        """
        speakers = [turn.agent for turn in self.run.turns if turn.agent != "user"]
        if name != "developer" or speakers[-1:] != ["reviewer"]:
            return []
        faults = [each for each in self.run.plan.reviews[-1].findings if each.severity == "error"]
        baseline, latest = self._baseline(), [turn for turn in self.run.turns if turn.kind in _STEERING][-1:]
        if not baseline or latest[0].kind != "request":
            return faults
        then, now, older = baseline.by_id(), self.run.plan.by_id(), {each.item for each in baseline.errors()}
        kept = {key for key in older & then.keys() & now.keys() if then[key].texts() == now[key].texts()}
        return [each for each in faults if each.item not in kept]


def follow_edit(turn: TurnContext, before: Plan) -> None:
    """Brings the rest of the plan into step with what the user has changed by hand."""
    repair.follow(turn, before)
    amend.note_amended_asks(before, turn.plan)


def settle_without_review(plan: Plan) -> None:
    """After an edit that needed no model. It keeps an approval for as long as the checks pass."""
    if plan.tasks:
        fill_in(plan)
    plan.count_ids()
    known = {*plan.by_id(), APPROACH}
    doubts = [
        f for f in plan.errors() if f.rule == "not-approved" or (f.rule == reviewer.REVIEW_RULE and f.item in known)
    ]
    plan.findings = check(plan) + doubts
    is_approved = bool(plan.reviews) and plan.reviews[-1].approved
    if (plan.status == "incomplete" and not doubts) or not (is_approved or plan.errors()):
        plan.findings.append(_not_approved())
    plan.status = "needs_attention" if plan.errors() else "approved"


def _not_approved() -> Finding:
    message, fix = "The last review did not approve the plan.", "Run `revise` to have it reviewed again."
    return error("not-approved", WHOLE_PLAN, message, fix)


def _conclude(name: str, plan: Plan) -> None:
    """Sets the findings and, after QA, the status. Only this function can approve a plan that was not."""
    plan.count_ids()
    plan.findings = check(plan, STAGES[name])
    if name not in ("reviewer", "qa"):
        return
    review = plan.reviews[-1]
    plan.findings += [finding for finding in review.findings if finding.rule == reviewer.REVIEW_RULE]
    if name == "qa":
        if not review.approved and not plan.errors():
            plan.findings.append(_not_approved())
        plan.status = "needs_attention" if plan.errors() else "approved"
