"""One command's use of the models: the terminal, the servers and the open run, all closed together."""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from types import TracebackType

from planroom.cli import consent, run_settings
from planroom.cli.process import command_line, print_json
from planroom.errors import Exit, Unfinished, expected
from planroom.llm.caller import Caller
from planroom.llm.client import ConversableAgent
from planroom.llm.wire import Model
from planroom.outputs.plan_document import STATUS_NAMES, status_note
from planroom.outputs.publish import publish
from planroom.outputs.sections import to_confirm_lines
from planroom.plan.model import Plan
from planroom.roles.context import TurnContext
from planroom.runs.events import Connected, Ended, Event, Started, Turn
from planroom.runs.folders import note_as_latest
from planroom.runs.record import Record
from planroom.runs.run import Run
from planroom.servers.connect import connect
from planroom.settings import Settings, Tier
from planroom.text import count, slug
from planroom.ui.keyboard import has_terminal
from planroom.ui.terminal import Terminal

_FINDINGS_SHOWN = 12


def _next_steps(run: Run) -> Iterator[str]:
    plan = run.plan
    to_confirm = to_confirm_lines(plan)
    if to_confirm:
        yield "\nConfirm these, which the team assumed or left open:"
        yield from (f"  - {line}" for line in to_confirm[:_FINDINGS_SHOWN])
    if len(to_confirm) > _FINDINGS_SHOWN:
        yield "  - and more, under To Confirm in the plan"
    yield f'\nTo change something: {command_line("revise", run.folder)} "what to change"'
    if plan.status == "approved" and plan.changes_code:
        yield f"To see the first task: {command_line('next', run.folder)}"
    elif plan.status == "approved":
        yield f"To start the project: {command_line('scaffold', run.folder, '--out', slug(plan.title, 'project'))}"


class Invocation(ExitStack):
    def __init__(self, settings: Settings, args: argparse.Namespace) -> None:
        super().__init__()
        self.args = args
        self.terminal = Terminal(yes=args.yes)
        self._today = run_settings.Choice.today(settings, args.env_file)
        self._source: Record | None = None
        self._run: Run | None = None

    def work_from(self, record: Record) -> None:
        """This run's words are to go to a model, so its settings hold. Call it before `settings` or `models`."""
        self._source = record

    @cached_property
    def _choice(self) -> run_settings.Choice:
        return run_settings.choose(self._source, self._today, self.terminal) if self._source else self._today

    @property
    def settings(self) -> Settings:
        return self._choice.settings

    @cached_property
    def models(self) -> dict[Tier, Model]:
        consent.allow_shell_key(self.terminal, self.settings, self._choice.file, is_named=self._choice.is_named)
        return connect(self.settings, self.terminal, self)

    def hold(self, run: Run) -> Run:
        """Shows a run as it goes, and keeps it locked until the command ends."""
        self._run = self.enter_context(run)

        def note_change(event: Event) -> None:
            if isinstance(event, Connected | Turn):
                note_as_latest(run)

        run.listeners += [self.terminal.on_event, note_change]
        if run.is_new:
            self._record_models(run)
            consent.note_as_made_here(run)
        else:
            self.work_from(run)
        return run

    def _record_models(self, run: Run) -> None:
        """Connects, and journals to what, so that a stop at any later point finds the same servers again."""
        names: dict[str, str] = {tier: model.name for tier, model in self.models.items()}
        window = min(model.window for model in self.models.values())
        run_settings.note_as_used(run, self._choice)
        run.append(Connected(models=names, window=window, setup=self._choice.setup()))

    def caller(self, run: Run) -> Caller:
        """Starts the work on a run. From here on, its files are written anew after every turn."""
        if not run.is_new:
            self._record_models(run)

        def write_files(event: Event) -> None:
            if isinstance(event, Turn | Ended):
                publish(run, self.terminal.say)

        run.listeners.append(write_files)
        publish(run, self.terminal.say)
        return Caller(run, self.terminal, self.settings.llm_seed)

    @contextmanager
    def scratch_turn(self, agent: ConversableAgent, plan: Plan) -> Iterator[TurnContext]:
        """For work that may come to nothing. Its calls go to a journal that is then thrown away."""
        with TemporaryDirectory() as folder, Run.create([Started(idea=plan.idea)], "", Path(folder)) as run:
            run.listeners.append(self.terminal.on_event)
            caller = Caller(run, self.terminal, self.settings.llm_seed)
            yield TurnContext(agent, caller, plan, concurrency=self.settings.llm_concurrency)
            self.terminal.pause()

    def interactive(self, run: Run) -> str | None:
        mode: str | None = self.args.interactive or run.start.options.get("interactive")
        if mode and not has_terminal():
            self.terminal.say("There is no terminal, so the team will not stop to ask.")
            return None
        return mode

    def report_plan(self, run: Run) -> int:
        plan, terminal = run.plan, self.terminal
        terminal.show_usage(run)
        terminal.say(
            f"\n{STATUS_NAMES[plan.status]}. {status_note(plan)}",
            "bold green" if plan.status == "approved" else "bold red",
        )
        for finding in plan.errors()[:_FINDINGS_SHOWN]:
            terminal.say(f"  {finding.item} ({finding.rule}): {finding.message} {finding.fix}")
        terminal.say(f"{count(len(run.turns), 'message')}, {count(run.revisions, 'revision')}.")
        terminal.say(f"Plan: {run.folder / 'plan.md'}\nPage: {run.folder / 'plan.html'}")
        for line in _next_steps(run):
            terminal.say(line)
        if self.args.json:
            total = run.total()
            findings = [finding.model_dump() for finding in plan.findings]
            print_json(
                run=run.folder,
                status=plan.status,
                findings=findings,
                messages=len(run.turns),
                revisions=run.revisions,
                tokens=total.tokens,
                seconds=round(total.seconds, 1),
            )
        return Exit.DONE if plan.status == "approved" else Exit.FINDINGS

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        with suppress(OSError):
            self.terminal.pause()
        super().__exit__(kind, error, trace)
        run = self._run
        if (cause := expected(error)) and run and run.start.kind != "chat" and run.status == "incomplete":
            raise Unfinished(run.folder, cause) from error
