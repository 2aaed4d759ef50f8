"""The user's turns: the idea, answers, comments, change requests and edits to plan.json."""

from typing import Protocol

from planroom.errors import Stopped
from planroom.outputs import messages
from planroom.plan.derive.sync import pin_edits
from planroom.plan.model import Decision, Plan
from planroom.roles.requests import record_answer
from planroom.runs.run import Run
from planroom.text import one_line


class Prompter(Protocol):
    def ask(self, question: str) -> str: ...


def take_turn(run: Run, prompter: Prompter | None) -> str:
    """Asks the user about the turn that has just ended. With nobody to ask, the suggestions stand."""

    def ask(question: str) -> str:
        return one_line(prompter.ask(question)) if prompter else ""

    last = run.turns[-1]
    if last.kind == "questions":
        plan = run.plan.model_copy(deep=True)
        for suggested in map(Decision.model_validate, last.data["questions"]):
            record_answer(plan, suggested, ask(f"{suggested.question} [{suggested.answer}]"))
        return run.add_turn("user", messages.answers(plan.decisions), "answers", plan)
    said = ask("Press Enter to accept, type a comment, or type stop:")
    if said.lower() in ("stop", "quit", "exit", "q"):
        raise Stopped("Stopped.")
    if said.lower() in ("", "y", "yes", "ok", "accept"):
        return run.add_turn("user", messages.ACCEPTED, "accept")
    return run.add_turn("user", messages.comment(said), "comment", data={"text": said})


def request_change(run: Run, request: str) -> None:
    reopened = run.plan.model_copy(update={"status": "incomplete"})
    run.add_turn("user", messages.comment(request), "request", reopened, {"text": request})


def adopt_edit(run: Run, edited: Plan) -> None:
    adopted = edited.model_copy(update={"status": "incomplete"}, deep=True)
    pin_edits(run.plan, adopted)
    run.add_turn("user", messages.edit(run.plan, edited), "edit", adopted)


def ask_for_review(run: Run) -> None:
    run.add_turn("user", "Work on the open findings.", "edit", run.plan.model_copy(update={"status": "incomplete"}))
