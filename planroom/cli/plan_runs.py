"""Gets a plan's run ready for the team: new, resumed or forked."""

import time
from pathlib import Path

from planroom.cli.invocation import Invocation
from planroom.context.index import CodeIndex
from planroom.context.walk import project_root
from planroom.errors import UsageError
from planroom.outputs.publish import edited_plan, publish
from planroom.plan.checks import errors
from planroom.plan.model import FORMAT, Plan
from planroom.roles import user
from planroom.runs.events import Ended, Learned, Started, Turn, Wrote
from planroom.runs.folders import find_run
from planroom.runs.run import Run, refuse_used_folder
from planroom.text import count, slug

# An edit with one of these cannot be taken as the user meant it. The team can mend any other finding.
_UNADOPTABLE = ("duplicate-id", "dangling-link", "unknown-entity", "task-cycle", "bad-path")


def _index(invocation: Invocation, paths: list[Path], root: Path) -> CodeIndex:
    index = CodeIndex(paths, root)
    invocation.callback(index.close)
    codebase = index.codebase()
    invocation.terminal.say(
        f"Read {count(len(codebase.files), 'file')} under {root}. Stack: {', '.join(codebase.stack) or 'no code'}."
    )
    return index


def code_of(invocation: Invocation, run: Run) -> CodeIndex | None:
    """The run's --context as it is today."""
    paths = [Path(path) for path in run.start.options.get("context", [])]
    if missing := [str(path) for path in paths if not path.exists()]:
        invocation.terminal.say(f"The run's --context {missing[0]} is gone, so the team works without its passages.")
        return None
    return _index(invocation, paths, Path(run.start.options["root"])) if paths else None


def new(invocation: Invocation, idea: str) -> tuple[Run, CodeIndex | None]:
    args = invocation.args
    refuse_used_folder(args.out)
    options = {"interactive": args.interactive}
    code = None
    if args.context:
        root = project_root(args.context)
        code = _index(invocation, args.context, root)
        options |= {"context": [str(path.resolve()) for path in args.context], "root": str(root)}
    _ = invocation.models  # a bad set-up should leave no empty run behind
    opening = Turn(number=1, agent="user", kind="idea", message=idea)
    run = invocation.hold(Run.create([Started(idea=idea, options=options), opening], slug(idea), args.out))
    invocation.terminal.on_event(opening)
    return run, code


def adoptable_edit(run: Run) -> Plan | None:
    edited = edited_plan(run)
    if edited and (faults := [f"{f.item}: {f.message} {f.fix}" for f in errors(edited) if f.rule in _UNADOPTABLE]):
        raise UsageError(f"Your edits to {run.folder / 'plan.json'} cannot be adopted yet. {' '.join(faults[:5])}")
    return edited


def take_up(invocation: Invocation) -> Run:
    """Opens a run to be resumed. A finished plan only has its files written again."""
    record = find_run(invocation.args.run)
    if record.start.kind == "chat":
        raise UsageError(
            f"{record.folder} is a chat, and chats are not resumed. Name a plan or a build; `list` shows them."
        )
    run = invocation.hold(Run.open(record.folder))
    if run.start.kind == "plan" and (edited := adoptable_edit(run)):
        user.adopt_edit(run, edited)
    elif run.start.kind == "plan" and run.plan.status != "incomplete":
        if not run.ending:
            run.append(Ended(status=run.status))
        publish(run, invocation.terminal.say)
    return run


def fork(invocation: Invocation) -> Run:
    args = invocation.args
    source = find_run(args.run, "plan")
    if args.turn > len(source.turns):
        raise UsageError(f"{source.folder} has only {count(len(source.turns), 'turn')}. `show --turns` numbers them.")
    refuse_used_folder(args.out)
    _ = invocation.models
    end = next(place for place, event in enumerate(source.events) if event is source.turns[args.turn - 1])
    # What was learned about the old server does not bind today's.
    kept = [event for event in source.events[1 : end + 1] if not isinstance(event, Wrote | Learned | Ended)]
    start = source.start.model_copy(
        update={
            "at": time.time(),
            "format": FORMAT,
            "options": source.start.options | {"forked_from": source.folder.name},
        }
    )
    return invocation.hold(
        Run.create([start, *kept], f"{source.folder.resolve().name[:60]}-from-{args.turn}", args.out)
    )
