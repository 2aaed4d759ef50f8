"""The user's turns: the idea, answers, comments, change requests and edits to plan.json."""

from collections.abc import Callable, Iterator
from typing import Protocol, cast, get_args

from planroom.errors import Stopped
from planroom.llm import briefing
from planroom.outputs import messages
from planroom.plan.declaration_text import Slot, slots
from planroom.plan.items import Ask, AskKind, Decision, Declaration, Fate, Requirement
from planroom.plan.model import Plan
from planroom.roles.fates import note_exclusions
from planroom.runs.run import Run
from planroom.text import one_line

REVIEW_AGAIN = "Work on the open findings."
_CORRECTION = "Press Enter if the reading is right, or correct it, as in: A-002 later"


class Prompter(Protocol):
    def say(self, text: str) -> None: ...
    def ask(self, question: str) -> str: ...


def agrees_to_removals(prompter: Prompter, before: Plan, after: Plan) -> bool:
    kept = after.by_id()
    gone = [item for item in before.items() if item.id not in kept]
    removed = [briefing.line(item) for item in gone if isinstance(item, Requirement)]
    removed += [f"{item.id} {item.name}" for item in gone if isinstance(item, Declaration) and item.kind != "test"]
    removed += [f"{slot.owner}.{slot.name}" for slot in _lost_slots(before, after)]
    if not removed:
        return True
    prompter.say("\n  ".join(["This removes:", *removed]))
    return prompter.ask("Go on? [y/N]").lower() in ("y", "yes")


def _lost_slots(before: Plan, after: Plan) -> Iterator[Slot]:
    """The fields and inputs that a declaration has only lost. One that was renamed has gained another."""
    now = {each.name: set(slots(each.text)) for each in after.declarations()}
    for each in (each for each in before.declarations() if each.name in now):
        if now[each.name] < set(slots(each.text)):
            yield from (slot for slot in slots(each.text) if slot not in now[each.name])


def _set_fate(plan: Plan, ask: Ask, fate: Fate) -> None:
    plan.out_of_scope = [entry for entry in plan.out_of_scope if entry not in ask.rules_out]
    ask.fate, ask.rules_out = fate, [ask.text] if fate == "excluded" else []
    if ask.kind != "technology":
        kinds: dict[Fate, AskKind] = {"excluded": "exclusion", "context": "background"}
        ask.kind = kinds.get(fate, "feature")
    note_exclusions(plan)


def _correct_reading(plan: Plan, ask: Callable[[str], str]) -> None:
    asks, fates = {each.id: each for each in plan.asks}, get_args(Fate)
    question = _CORRECTION
    while words := ask(question).replace(",", " ").split():
        *ids, fate = words
        if ids and fate.lower() in fates and all(key.upper() in asks for key in ids):
            for key in ids:
                _set_fate(plan, asks[key.upper()], cast(Fate, fate.lower()))
            question = "Done. Another, or Enter to go on:"
        else:
            question = f"Type IDs from the list and then one of {', '.join(fates)}; or Enter to go on:"


def take_turn(run: Run, prompter: Prompter | None) -> str:
    """Asks the user about the turn that has just ended. With nobody to ask, the suggestions stand."""

    def ask(question: str) -> str:
        return one_line(prompter.ask(question)) if prompter else ""

    last = run.turns[-1]
    if last.kind == "questions":
        plan = run.plan.model_copy(deep=True)
        _correct_reading(plan, ask)
        typed = []
        for suggested in last.data["questions"]:
            question = suggested["question"]
            answer = ask(f"{question} [{suggested['answer']}]")
            plan.add(Decision, question=question, answer=answer or suggested["answer"], by="user", assumed=not answer)
            typed += [{"question": question, "answer": answer}] if answer else []
        return run.add_turn("user", messages.answers(plan.decisions), "answers", plan, {"typed": typed})
    said = ask("Press Enter to accept, type a comment, or type stop:")
    if said.lower() in ("stop", "quit", "exit", "q"):
        raise Stopped("Stopped.")
    if said.lower() in ("", "y", "yes", "ok", "accept"):
        return run.add_turn("user", messages.ACCEPTED, "accept")
    return run.add_turn("user", messages.comment(said), "comment", data={"text": said})


def request_change(run: Run, request: str, changed: Plan) -> None:
    reopened = changed.model_copy(update={"status": "incomplete"})
    run.add_turn("user", messages.comment(request), "request", reopened, {"text": request, "applied": True})


def with_edit(edited: Plan) -> Plan:
    adopted = edited.model_copy(update={"status": "incomplete"}, deep=True)
    adopted.count_ids()
    return adopted


def adopt_edit(run: Run, edited: Plan) -> None:
    run.add_turn("user", messages.edit(run.plan, edited), "edit", with_edit(edited))


def ask_for_review(run: Run) -> None:
    run.add_turn("user", REVIEW_AGAIN, "edit", run.plan.model_copy(update={"status": "incomplete"}))
