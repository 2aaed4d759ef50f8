"""One command's use of the models: the terminal, the servers and the open run, all closed together."""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from types import TracebackType

from planroom.cli.process import command_line, print_json
from planroom.errors import Exit, Unfinished, expected
from planroom.llm.caller import Caller
from planroom.llm.client import ConversableAgent
from planroom.llm.wire import Model
from planroom.outputs.plan_document import STATUS_NAMES, status_note
from planroom.outputs.publish import publish
from planroom.outputs.sections import assumptions
from planroom.plan.model import Plan
from planroom.roles.context import TurnContext
from planroom.runs.events import Connected, Ended, Event, Started, Turn
from planroom.runs.run import Run
from planroom.servers.connect import connect
from planroom.settings import Settings, Tier
from planroom.text import count, slug
from planroom.ui.keyboard import has_terminal
from planroom.ui.terminal import Terminal

_FINDINGS_SHOWN = 12


def _next_steps(run: Run) -> Iterator[str]:
    plan = run.plan
    to_confirm = [*(f"{r.id} {r.text}" for r in plan.rules if r.assumed), *assumptions(plan), *plan.open_questions]
    if to_confirm:
        yield "\nConfirm these, which the team assumed or left open:"
        yield from (f"  - {line}" for line in to_confirm[:_FINDINGS_SHOWN])
    if len(to_confirm) > _FINDINGS_SHOWN:
        yield "  - and more, under To Confirm in the plan"
    yield f'\nTo change something: {command_line("revise", run.folder)} "what to change"'
    if plan.status == "approved":
        yield f"To start the project: {command_line('scaffold', run.folder, '--out', slug(plan.title, 'project'))}"


class Invocation(ExitStack):
    def __init__(self, settings: Settings, args: argparse.Namespace) -> None:
        super().__init__()
        self.settings, self.args = settings, args
        self.terminal = Terminal(yes=args.yes)
        self._run: Run | None = None

    @cached_property
    def models(self) -> dict[Tier, Model]:
        return connect(self.settings, self.terminal, self)

    def hold(self, run: Run) -> Run:
        """Shows a run as it goes, and keeps it locked until the command ends."""
        self._run = self.enter_context(run)
        run.listeners.append(self.terminal.on_event)
        return run

    def caller(self, run: Run) -> Caller:
        """Starts the work on a run. From here on, its files are written anew after every turn."""
        names: dict[str, str] = {tier: model.name for tier, model in self.models.items()}
        run.append(Connected(models=names, window=min(model.window for model in self.models.values())))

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
