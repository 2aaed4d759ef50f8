"""The Developer lays out the files and the tasks, writes code for the hard parts and a test for each rule, and
mends what a review sends back."""

from planroom.llm.fences import read_fences
from planroom.llm.speaker import OPTIONAL
from planroom.plan.checks import Stage, errors
from planroom.plan.filling import fill_in
from planroom.plan.items import Snippet
from planroom.plan.technologies import language_of_path
from planroom.roles import faults, repair, tasks, testing
from planroom.roles.context import TurnContext
from planroom.roles.views import Upto

_SNIPPET_TOKENS = 600
_OF_THE_WORK = ("T", "F-", "SN-")


def reply(turn: TurnContext) -> None:
    plan = turn.plan
    if turn.faults:
        faults.answer(turn)
    is_first = not plan.tasks
    tasks.write(turn)
    if plan.tasks:
        fill_in(plan)
        tasks.place_decisions(turn)
    testing.write_tests(turn)
    if is_first and plan.tasks and turn.profile.snippets:
        turn.tried(lambda: _snippets(turn))
    if not turn.faults:
        own = [each for each in errors(plan, Stage.IMPLEMENTATION) if each.item.startswith(_OF_THE_WORK)]
        repair.mend(turn, repair.notes_from(plan, (each for each in own if not each.line)))
    if plan.tasks:
        fill_in(plan)


def _snippets(turn: TurnContext) -> None:
    plan, most = turn.plan, turn.profile.snippets
    prompt = turn.about_plan("developer/snippets", Upto.TASKS, tasks=plan.tasks, most=most)
    for fence in turn.ask("hard parts", prompt, _SNIPPET_TOKENS * most, read_fences, **OPTIONAL):
        own = [task for task in plan.tasks if fence.path in task.files] or plan.tasks
        task = next((each for each in plan.tasks if each.id == fence.language.upper()), own[0])
        path = fence.path or next(iter(task.files), "")
        if path:
            plan.add(
                Snippet, task=task.id, path=path, language=language_of_path(path) or plan.language, code=fence.code
            )
