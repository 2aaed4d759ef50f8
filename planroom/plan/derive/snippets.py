"""The snippets that need no model: the schema, and the language's way to hash a password."""

from planroom.plan import tables
from planroom.plan.conventions import stack_of
from planroom.plan.derive import layout
from planroom.plan.derive.layout import ACCOUNTS, DATABASE
from planroom.plan.derive.sync import Fields, sync
from planroom.plan.model import Plan, Snippet
from planroom.plan.technologies import names

SQL = "SQL"


def derive(plan: Plan) -> None:
    paths = layout.paths(plan)
    tasks = {task.origin: task for task in plan.tasks if task.origin}
    conventions = stack_of(plan.language)
    sources = {}
    if any(names(technology.name, "SQLite") for technology in plan.stack):
        sources[DATABASE] = SQL, tables.schema(plan)
    if conventions and "passwords" in conventions.snippets and not plan.codebase:
        sources[ACCOUNTS] = plan.language, conventions.snippets["passwords"]
    wanted: dict[str, Fields] = {}
    for part, (language, code) in sources.items():
        if part in tasks and part in paths:
            wanted[part] = {"task": tasks[part].id, "path": paths[part], "language": language, "code": code}
    sync(plan, Snippet, wanted)
    # A model's snippet moves with its operation's file, and goes when the operation or the language does.
    for snippet in [snippet for snippet in plan.snippets if snippet.operation]:
        task = tasks.get(f"{snippet.operation}()")
        if task and task.files and snippet.language == plan.language:
            snippet.task, snippet.path = task.id, task.files[0]
        else:
            plan.drop({snippet.id})
