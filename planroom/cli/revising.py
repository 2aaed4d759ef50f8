"""The `revise` command's first half: works a change out, shows it, and journals it only once it is agreed."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass, field

from planroom.cli.invocation import Invocation
from planroom.cli.plan_runs import adoptable_edit, prepare
from planroom.cli.process import command_line, print_json
from planroom.cli.run_or_words import run_and_words
from planroom.errors import Exit, Stopped, UsageError
from planroom.llm.client import ConversableAgent
from planroom.outputs import messages
from planroom.outputs.document import Heading, Paragraph
from planroom.outputs.markdown import to_markdown
from planroom.outputs.publish import publish
from planroom.outputs.sections import changes_table
from planroom.plan import amend
from planroom.plan.checks import Stage, check
from planroom.plan.model import Plan
from planroom.plan.patch import changes
from planroom.roles import requests, turns, user
from planroom.roles.revising.typed_ids import ids_in, known_ids
from planroom.runs.edits import only_the_spec_was_edited
from planroom.runs.events import Called, Ended
from planroom.runs.folders import find_run
from planroom.runs.record import Record
from planroom.runs.run import Run
from planroom.text import one_line
from planroom.ui.keyboard import has_terminal, within_limit
from planroom.ui.terminal import print_markdown


@dataclass
class Revision:
    plan: Plan
    words: str
    needs_team: bool = False
    is_unclear: bool = False
    calls: list[Called] = field(default_factory=list)
    is_undo: bool = False


def _has_flags(args: Namespace) -> bool:
    return bool(args.drop or args.later or args.accept or args.undo)


def open_run(invocation: Invocation) -> tuple[Run, str]:
    """The finished run, and the request in words."""
    args = invocation.args
    name, change = (args.run, args.change) if _has_flags(args) else run_and_words(args.run, args.change, "change")
    change = one_line(within_limit(change or "", "change"))
    if (change and _has_flags(args)) or (args.undo and (args.drop or args.later or args.accept)):
        raise UsageError("Give one kind of change at a time: words, or --undo, or --drop, --later and --accept.")
    run = invocation.hold(Run.open(find_run(name, "plan").folder))
    if run.plan.status == "incomplete":
        raise UsageError(f"{run.folder} is not finished, so it cannot be revised yet.")
    return run, change


def _adopt_first(run: Run) -> UsageError:
    adopt = command_line("revise", run.folder)
    return UsageError(f"{run.folder} has your edits. Adopt them first, with: {adopt}")


def _step_back(versions: list[Plan], now: Plan) -> Plan | None:
    """Takes off the last version that differs from now. A review alone can leave one that does not."""
    while versions:
        if changes(now, version := versions.pop()):
            return version
    return None


def _undo(record: Record) -> Revision:
    """Each undo takes back one change. An edit that was adopted with a request is a change of its own."""
    versions: list[Plan] = []
    for start in record.version_starts()[1:]:
        turn, before = record.turns[start], record.plan_after(start)
        if turn.data.get("undo"):
            _step_back(versions, before)
        elif before.status != "incomplete" or turn.kind == "request":
            versions.append(before)
    earlier = _step_back(versions, record.plan)
    if not earlier:
        raise UsageError(f"{record.folder} has no earlier version.")
    plan = earlier.model_copy(deep=True, update={"last_ids": record.plan.last_ids})
    if plan.status == "incomplete":  # the team never saw the edit by itself
        turns.settle_without_review(plan)
    return Revision(plan, "--undo", is_undo=True)


def _by_flags(start: Plan, args: Namespace) -> Revision:
    plan = start.model_copy(deep=True)
    given = {
        flag: known_ids(plan, " ".join(getattr(args, flag)).replace(",", " ").split())
        for flag in ("drop", "later", "accept")
    }
    amend.set_aside(plan, given["drop"], "excluded")
    amend.set_aside(plan, [key for key in given["later"] if plan.source_of(key) or not start.source_of(key)], "later")
    for key in given["accept"]:
        if not plan.source_of(key):
            raise UsageError(f"{key} cannot be both taken out and accepted.")
        amend.accept(plan, key)
    amend.forget_lost_parts(start, plan)
    turns.settle_without_review(plan)
    return Revision(plan, " ".join(f"--{flag} {' '.join(ids)}" for flag, ids in given.items() if ids))


def _by_request(invocation: Invocation, run: Run, start: Plan, request: str, pm: ConversableAgent) -> Revision:
    with invocation.scratch_turn(pm, start.model_copy(deep=True)) as turn:
        revision = Revision(turn.plan, request, needs_team=True)
        if start is not run.plan:
            turns.follow_edit(turn, run.plan)
        try:
            requests.carry_out(turn, request, can_confirm=has_terminal())
        except requests.WantsUndo:
            if start is not run.plan:
                raise _adopt_first(run) from None
            revision = _undo(run)
        except requests.Unclear:
            if not has_terminal():
                raise
            revision.is_unclear = True
        revision.calls = turn.caller.run.all(Called)
    return revision


def _settled(before: Plan, edited: Plan) -> Plan | None:
    """An edit of spec.py that checks needs no model."""
    plan = user.with_edit(edited).model_copy(update={"status": before.status, "findings": before.findings})
    amend.forget_lost_operations(plan)
    turns.settle_without_review(plan)
    return None if any(each.severity == "error" for each in check(plan, Stage.IMPLEMENTATION)) else plan


def _confirm_removals(invocation: Invocation, before: Plan, revision: Revision) -> None:
    is_asked = has_terminal() and (revision.is_unclear or not invocation.args.yes)
    if is_asked and not user.agrees_to_removals(invocation.terminal, before, revision.plan):
        raise Stopped("Nothing was changed.")


def _preview(invocation: Invocation, run: Run, revision: Revision) -> None:
    plan = revision.plan
    show_difference(invocation, run.plan, plan, "What would change")
    invocation.terminal.say(f"Nothing was saved.{' The team would design what is new.' if revision.needs_team else ''}")
    if invocation.args.json:
        print_json(run=run.folder, status="preview", changes=[vars(change) for change in changes(run.plan, plan)])


def begin(invocation: Invocation, run: Run, request: str, pm: Callable[[], ConversableAgent]) -> Exit | None:
    """Journals the change. The plan is then incomplete if the team has to work on it. A dry run returns its code."""
    args, edited = invocation.args, adoptable_edit(run)
    if edited and _has_flags(args):
        raise _adopt_first(run)
    if _has_flags(args):
        revision = _undo(run) if args.undo else _by_flags(run.plan, args)
    elif request:
        known_ids(edited or run.plan, ids_in(request))  # before any model is started
        revision = _by_request(invocation, run, user.with_edit(edited) if edited else run.plan, request, pm())
    elif edited and only_the_spec_was_edited(run) and (settled := _settled(run.plan, edited)):
        revision = Revision(settled, "")
    elif edited or run.plan.status == "needs_attention":
        revision = Revision(edited or run.plan, "", needs_team=True)
    else:
        example = command_line("revise", run.folder, "use PostgreSQL")
        raise UsageError(f"Edit spec.py or plan.json first, or say what to change, as in: {example}")
    if not (revision.needs_team or edited) and not changes(run.plan, revision.plan):
        raise UsageError("That changes nothing in the plan.")
    if revision.words and run.plan.functional() and not (revision.plan.functional() or revision.needs_team):
        raise UsageError("That would leave nothing to build, so nothing was changed.")
    if args.dry_run:
        _preview(invocation, run, revision)
        return Exit.DONE
    if revision.words and not revision.is_undo:
        _confirm_removals(invocation, edited or run.plan, revision)
    _journal(invocation, run, revision, edited)
    return None


def _journal(invocation: Invocation, run: Run, revision: Revision, edited: Plan | None) -> None:
    if revision.needs_team:
        prepare(invocation, run)
    if edited and revision.needs_team:
        user.adopt_edit(run, edited)
    for call in revision.calls:
        run.append_quietly(call.model_copy(update={"turn": len(run.turns) + 1}))
    if not revision.needs_team:
        data = {"text": revision.words, "applied": True, "undo": revision.is_undo}
        message = messages.comment(revision.words) if revision.words else messages.edit(run.plan, revision.plan)
        run.add_turn("user", message, "request" if revision.words else "edit", revision.plan, data)
        run.append(Ended(status=run.plan.status))
        publish(run, invocation.terminal.say)
    elif revision.words:
        user.request_change(run, revision.words, revision.plan)
    elif not edited:
        user.ask_for_review(run)


def show_difference(invocation: Invocation, before: Plan, after: Plan, title: str = "What changed") -> None:
    changed = changes(before, after)
    blocks = [Heading(title), changes_table(changed) if changed else Paragraph("Nothing.")]
    invocation.terminal.pause()
    print_markdown(invocation.terminal.console, to_markdown(blocks))
