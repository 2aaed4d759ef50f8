"""The Developer works out each rule's example, says how to build what is custom, and answers the review."""

from collections.abc import Mapping

from planroom.llm import briefing
from planroom.llm.budget import Prompt
from planroom.llm.forms import Text, steered
from planroom.plan.checks.wording import text_fault
from planroom.plan.conventions import conventional_paths
from planroom.plan.derive import derive_work, layout
from planroom.plan.model import Endpoint, Requirement, Rule, Snippet
from planroom.plan.technologies import path_problem
from planroom.plan.tidy import relative_path
from planroom.roles import architect, examples, pm, rewriting, snippets
from planroom.roles.context import Subject, TurnContext

_HOW_TOKENS, _PATH_TOKENS = 70, 25


def reply(turn: TurnContext) -> None:
    plan = turn.plan
    redesign = _reopen_what_was_faulted(turn)
    rewriting.follow_requirements(turn, plan.tasks)
    # The Developer answers every finding, so gaps that others left are filled here too.
    pm.cover_asks(turn)
    architect.keep_named_stack(plan)
    architect.design_missing(turn, redesign)
    lacking = [rule for rule in plan.rules if not rule.steps or rule.id in turn.notes]
    examples.work_out(turn, [rule for rule in lacking if rule.id not in turn.left_open])
    ruled = {rule.operation for rule in plan.rules if not rule.origin}
    hard = [operation for operation in plan.operations() if operation.operation in ruled and not operation.how]
    _explain(turn, hard[: turn.profile.hints])
    _propose_layout(turn)
    derive_work(plan)
    snippets.write_for(turn, hard)
    derive_work(plan)


def _reopen_what_was_faulted(turn: TurnContext) -> set[str]:
    """Rewrites faulted prose in place, and returns the requirements whose operations are to be designed again."""
    plan = turn.plan
    known, in_prose = plan.by_id(), plan.in_prose()
    redesign: set[str] = set()
    reword: dict[str, str] = {}
    for key, note in list(turn.notes.items()):
        item = known.get(key)
        if isinstance(item, Requirement) and key in in_prose:
            reword |= {task.id: note for task in plan.tasks if key in task.requirements}
        elif isinstance(item, Requirement) and item.kind == "functional":
            redesign.add(key)
        elif isinstance(item, Endpoint) and item.operation:
            redesign.update(item.requirements)
            turn.notes |= {requirement: note for requirement in item.requirements if requirement not in turn.notes}
        elif isinstance(item, Snippet) and not item.origin:
            plan.drop({key})
        elif item and not item.origin and not isinstance(item, Rule):
            reword[key] = note
    rewriting.rewrite(turn, reword)
    return redesign


def _explain(turn: TurnContext, hard: list[Endpoint]) -> None:
    plan = turn.plan
    subjects = []
    for operation in hard:
        rules = " ".join(rule.text.rstrip(".") + "." for rule in plan.rules if rule.operation == operation.operation)
        subjects.append(Subject(operation.id, operation.operation, Text, rules))

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        stack = ", ".join(technology.name for technology in plan.stack)
        topic = " ".join(subject.note for subject in batch.values())
        tables = briefing.tables(plan.tables())
        return turn.prompt("developer/how", tables, with_idea=False, topic=topic, subjects=batch, stack=stack)

    answers = turn.each("how to build", subjects, prompt, _HOW_TOKENS)
    for operation in hard:
        if operation.id in answers and not text_fault(answers[operation.id]):
            operation.how = answers[operation.id]


def _propose_layout(turn: TurnContext) -> None:
    plan = turn.plan
    if conventional_paths(plan):
        return
    faulted = {file.origin: turn.notes[file.id] for file in plan.files if file.id in turn.notes}
    path = steered("^[A-Za-z0-9_][A-Za-z0-9_./-]*$")
    subjects = [
        Subject(part, part, path, f"{purpose} {faulted.get(part, '')}".strip())
        for part, purpose in layout.parts(plan).items()
        if part not in plan.layout or part in faulted
    ]

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        stack = ", ".join(technology.name for technology in plan.stack)
        topic = " ".join(requirement.text for requirement in plan.functional())
        return turn.prompt("developer/layout", topic=topic, subjects=batch, stack=stack)

    for part, said in turn.each("layout", subjects, prompt, _PATH_TOKENS).items():
        if not path_problem(relative_path(said)):
            plan.layout[part] = relative_path(said)
