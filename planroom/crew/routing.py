"""Who may go next in a build. Code lists the moves that the state allows; the Planner only chooses among them."""

from contextlib import suppress

from pydantic import BaseModel, create_model

from planroom.crew.members import CrewTurn
from planroom.crew.state import Attempts, Job, State
from planroom.errors import ModelError
from planroom.llm.forms import choice
from planroom.llm.speaker import OPTIONAL
from planroom.spec.base import Line
from planroom.text import shorten

TRANSITIONS = {
    "user": ["architect", "engineer", "test_runner"],
    "architect": ["engineer", "test_runner"],
    "engineer": ["test_runner"],
    "test_runner": ["engineer", "critic", "refactorer", "test_runner"],
    "critic": ["engineer", "test_runner"],
    "refactorer": ["test_runner"],
}
_HANDOFF_TOKENS = 100
_CLOSE = {"test_runner": "close this task, keeping its best version"}


class Handoff(BaseModel):
    next_agent: str
    message: Line
    reason: Line


def allowed_moves(state: State, most_attempts: int, *, out_of_time: bool) -> dict[str, str]:
    """Each allowed agent with what it would do. The fixed rules take the first. Empty when the build is over."""
    job, attempts = state.job, state.attempts
    if not state.jobs:
        return {"architect": "lay out the files"}
    if state.untested:
        return {"test_runner": "run the tests"}
    if not job:
        is_due = state.succeeded and state.refactored_from is None and not (out_of_time or state.scaffolded)
        return {"refactorer": "make a last pass"} if is_due else {}
    if out_of_time or not job.sources:
        return _CLOSE
    if not attempts.count:
        return {"engineer": "write the code"}
    return _moves_after_a_version(job, attempts, most_attempts)


def _moves_after_a_version(job: Job, attempts: Attempts, most_attempts: int) -> dict[str, str]:
    may_try_again = attempts.count < most_attempts and not attempts.stuck
    if job.function:  # the scenarios are its only judge
        return {"engineer": "write another version"} if attempts.faults and may_try_again else _CLOSE
    if not attempts.faults:
        if attempts.review and may_try_again:
            return {"engineer": "answer the Critic"}
        return _CLOSE if attempts.approved_once or not may_try_again else {"critic": "compare the code with the task"}
    if not may_try_again:
        return _CLOSE
    fix = {"engineer": "fix the failure"}
    if attempts.reviewed or all(fault.in_test for fault in attempts.faults):
        return fix
    explain = {"critic": "work out whether the code or a test is wrong"}
    return fix | explain if attempts.count == 1 else explain | fix


def choose(planner: CrewTurn, moves: dict[str, str]) -> Handoff | None:
    """The Planner's choice, or None if it gave no usable one."""
    state = planner.state
    tried = "\n".join(
        f"Version {n} failed: {shorten(entry, 160)}" for n, entry in list(enumerate(state.attempts.tried, 1))[-3:]
    )
    situation = f"Task: {state.job.title if state.job else ''}\n{tried}"
    prompt = planner.job_prompt("planner", [], situation=situation, moves=moves)
    reply = create_model("Handoff", __base__=Handoff, next_agent=(choice(moves), ...))
    with suppress(ModelError):
        return planner.form("choosing who goes next", prompt, reply, _HANDOFF_TOKENS, **OPTIONAL)
    return None
