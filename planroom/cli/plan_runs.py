"""Gets a plan's run ready for the team: new, resumed or forked."""

import os
import time
from pathlib import Path

from planroom.cli.consent import allow_folders
from planroom.cli.importing import plan_around
from planroom.cli.invocation import Invocation
from planroom.context.index import CodeIndex
from planroom.context.walk import project_root
from planroom.errors import UsageError
from planroom.notes.library import notes_in
from planroom.outputs.publish import publish
from planroom.plan.checks import errors
from planroom.plan.model import FORMAT, Plan
from planroom.plan.patch import diff
from planroom.roles import user
from planroom.runs.edits import edited_files, edited_plan
from planroom.runs.events import Ended, Learned, Started, Turn, Wrote
from planroom.runs.folders import find_run
from planroom.runs.journal import JOURNAL
from planroom.runs.record import Record
from planroom.runs.run import Run, refuse_used_folder
from planroom.text import count, shorten, slug

# An edit with one of these cannot be taken as the user meant it. The team can mend any other finding.
_UNADOPTABLE = ("duplicate-id", "dangling-link", "task-cycle", "bad-path")


def _index(invocation: Invocation, paths: list[Path], root: Path) -> CodeIndex:
    index = CodeIndex(paths, root)
    invocation.callback(index.close)
    codebase = index.codebase()
    invocation.terminal.say(
        f"Read {count(len(codebase.files), 'file')} under {root}. Stack: {', '.join(codebase.stack) or 'no code'}."
    )
    for sentence in index.skipped:
        invocation.terminal.say(sentence)
    return index


def _context_of(record: Record) -> list[Path]:
    named = record.start.options.get("context", [])
    if not isinstance(named, list) or not all(isinstance(path, str) for path in named):
        raise UsageError(f"{record.folder / JOURNAL}: the context in its first line is not a list of paths. Mend it.")
    return [Path(path) for path in named]


def _allowed_context(invocation: Invocation, record: Record) -> list[Path]:
    """The run's --context, or nothing if a part of it is gone."""
    paths = _context_of(record)
    if not all(map(os.path.exists, paths)):
        return []
    allow_folders(invocation.terminal, record, paths, "read {}, and send passages of it to the model")
    return paths


def _say_if_context_is_gone(invocation: Invocation, record: Record) -> None:
    if missing := [path for path in _context_of(record) if not os.path.exists(path)]:
        invocation.terminal.say(f"The run's --context {missing[0]} is gone, so the team works without its passages.")


def prepare(invocation: Invocation, record: Record) -> list[Path]:
    """Asks all questions and connects, so that a refusal or a bad set-up changes no run. Returns the --context."""
    paths = _allowed_context(invocation, record)
    _ = invocation.models
    return paths


def code_of(invocation: Invocation, run: Run) -> CodeIndex | None:
    """The run's --context as it is today."""
    _say_if_context_is_gone(invocation, run)
    paths = _allowed_context(invocation, run)
    if not paths:
        return None
    root = Path(str(run.start.options.get("root")))
    is_root = root.is_absolute() and all(path.resolve().is_relative_to(root) for path in paths)
    return _index(invocation, paths, root if is_root else project_root(paths))


def new(invocation: Invocation, idea: str) -> tuple[Run, CodeIndex | None]:
    args = invocation.args
    refuse_used_folder(args.out)
    start = plan_around(args.spec, idea) if args.spec else Plan(idea=idea)
    idea, options = start.idea, {"interactive": args.interactive}
    if args.notes:  # the journal keeps their words, so the run goes on with the same notes wherever it is resumed
        options["notes"] = [note.model_dump() for note in notes_in(args.notes)]
    code = None
    if args.context:
        root = project_root(args.context)
        code = _index(invocation, args.context, root)
        options |= {"context": [str(path.resolve()) for path in args.context], "root": str(root)}
    _ = invocation.models  # a bad set-up should leave no empty run behind
    opening = Turn(number=1, agent="user", kind="idea", message=idea, patch=diff(Plan(idea=idea), start))
    run = invocation.hold(Run.create([Started(idea=idea, options=options), opening], slug(idea), args.out))
    invocation.terminal.on_event(opening)
    return run, code


def adoptable_edit(run: Run) -> Plan | None:
    edited = edited_plan(run)
    if edited and (faults := [f"{f.item}: {f.message} {f.fix}" for f in errors(edited) if f.rule in _UNADOPTABLE]):
        raise UsageError(f"Your edits to {run.folder} cannot be adopted yet. {' '.join(faults[:5])}")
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
        prepare(invocation, run)
        user.adopt_edit(run, edited)
    elif run.start.kind == "plan" and run.plan.status != "incomplete":
        if not run.ending:
            run.append(Ended(status=run.status))
        publish(run, invocation.terminal.say)
    return run


def _has_pending_edit(record: Record) -> bool:
    try:
        return bool(edited_plan(record))
    except UsageError:  # `rewind` is the way out of a damaged run, so damage must not stop it
        return bool(edited_files(record))


def _say_what_is_left_out(invocation: Invocation, source: Record, last_kept: int) -> None:
    left_out = []
    for turn in source.turns[last_kept:]:
        if turn.kind == "edit" and turn.message != user.REVIEW_AGAIN:
            left_out.append(f"your edit in turn {turn.number}")
        elif turn.kind in ("request", "comment", "answers"):
            words = shorten(str(turn.data.get("text", "")), 60)
            left_out.append(f"your {turn.kind} in turn {turn.number}" + (f" ({words})" if words else ""))
    if _has_pending_edit(source):
        left_out.append(f"your edits to {' and '.join(map(str, edited_files(source)))}, which were never adopted")
    if left_out:
        invocation.terminal.say(f"The new run leaves out {'; '.join(left_out)}. {source.folder} keeps all.", "yellow")


def fork(invocation: Invocation) -> Run:
    args = invocation.args
    source = find_run(args.run, "plan")
    if args.turn > len(source.turns):
        raise UsageError(f"{source.folder} has only {count(len(source.turns), 'turn')}. `show --turns` numbers them.")
    refuse_used_folder(args.out)
    invocation.work_from(source)
    # The fork counts as made here, so it names only the paths that the user has allowed.
    context = [os.path.realpath(path) for path in prepare(invocation, source)]
    _say_if_context_is_gone(invocation, source)
    _say_what_is_left_out(invocation, source, args.turn)
    end = next(place for place, event in enumerate(source.events) if event is source.turns[args.turn - 1])
    # What was learned about the old server does not bind today's.
    kept = [event for event in source.events[1 : end + 1] if not isinstance(event, Wrote | Learned | Ended)]
    start = source.start.model_copy(
        update={
            "at": time.time(),
            "format": FORMAT,
            "options": source.start.options | {"forked_from": source.folder.name, "context": context},
        }
    )
    return invocation.hold(
        Run.create([start, *kept], f"{source.folder.resolve().name[:60]}-from-{args.turn}", args.out)
    )
