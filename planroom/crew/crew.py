"""The coding team's GroupChat."""

from functools import cached_property, partial

from planroom.crew import jobs, members, routing, sandbox, scaffolded
from planroom.crew.members import CrewTurn
from planroom.crew.options import Options
from planroom.crew.packages import Environment
from planroom.crew.report import PYTEST_FILES, project_files
from planroom.crew.runner import Runner
from planroom.crew.state import State, difference, state_after
from planroom.crew.workspace import Workspace
from planroom.llm.caller import Caller
from planroom.llm.client import ConversableAgent, llm_config, new_agent
from planroom.llm.groupchat import Agent, GroupChat, GroupChatManager, agent_graph, quiet_ag2, reply_with, user_agent
from planroom.llm.prompts import render
from planroom.llm.wire import Model
from planroom.outputs.document import Block
from planroom.outputs.markdown import to_markdown
from planroom.outputs.plan_document import agent_title
from planroom.runs.events import Ended, Routed
from planroom.scaffold.project import scaffold
from planroom.servers.downloads import Asker
from planroom.settings import Tier

_MEMBERS: dict[str, tuple[Tier, str]] = {
    "planner": ("reasoning", "Chooses who goes next."),
    "architect": ("reasoning", "Lays out the files and interfaces."),
    "engineer": ("code", "Writes whole files, and their tests."),
    "critic": ("code", "Compares the code with the plan."),
    "refactorer": ("code", "Makes a last pass once the tests pass."),
}
_RULES_TAKE_OVER = "the Planner gave no usable answer, so the rules take over"


class Crew:
    def __init__(
        self, caller: Caller, workspace: Workspace, models: dict[Tier, Model], kind: sandbox.Kind, asker: Asker
    ) -> None:
        self._caller, self._run = caller, caller.run
        self._options = Options.model_validate(self._run.start.options)
        self._workspace = workspace
        self._runner = Runner(self._run, Environment(self._workspace.folder), kind, asker)
        system = render(CrewTurn.package, "crew/system")
        self._agents = {
            name: new_agent(name, does, system, llm_config(models[tier])) for name, (tier, does) in _MEMBERS.items()
        }
        self._agents["test_runner"] = ConversableAgent(
            "test_runner", description="Runs pytest.", llm_config=False, human_input_mode="NEVER"
        )
        self._advice = ""

    def _state(self) -> State:
        state = state_after(self._run)
        plan = self._options.plan
        if plan and self._options.from_scaffold:
            return state if state.jobs else self._scaffold.model_copy(deep=True)
        if not state.jobs:
            enough = self._turn_of("engineer", state).profile.examples_that_suffice
            state.jobs = jobs.from_plan(plan) if plan else jobs.from_request(self._run.start.idea, enough)
        state.files |= PYTEST_FILES
        return state

    @cached_property
    def _scaffold(self) -> State:
        plan = self._options.plan
        assert plan
        project = scaffold(plan)
        work, notes = scaffolded.jobs_for(plan, project), scaffolded.notes_for(plan, project)
        needs = scaffolded.packages_for(project)
        return State(jobs=work, notes=notes, files=project.files, needs=needs, scaffolded=True, untested=True)

    def _turn_of(self, name: str, state: State) -> CrewTurn:
        return CrewTurn(self._agents[name], self._caller, state, self._options.plan, self._advice)

    def _out_of_time(self, state: State) -> bool:
        return self._run.total().seconds + state.test_seconds > 60 * self._options.minutes

    def _decide(self) -> tuple[str | None, str]:
        state, self._advice = self._state(), ""
        moves = routing.allowed_moves(state, self._options.attempts, out_of_time=self._out_of_time(state))
        if not moves:
            return None, "no move is left"
        first = next(iter(moves))
        if len(moves) == 1:
            return first, f"the only allowed move is to {moves[first]}"
        if self._options.routing == "rules" or any(event.reason == _RULES_TAKE_OVER for event in self._run.all(Routed)):
            return first, f"the rules say to {moves[first]}"
        handoff = routing.choose(self._turn_of("planner", state), moves)
        if not handoff:
            return first, _RULES_TAKE_OVER
        self._advice = handoff.message
        return handoff.next_agent, f"the Planner said: {handoff.reason.rstrip('.')}"

    def _select(self, last: Agent, chat: GroupChat) -> Agent | None:
        name, reason = self._decide()
        if name and name not in routing.TRANSITIONS[last.name]:
            raise RuntimeError(f"The move from {last.name} to {name} is outside the graph.")
        self._run.append(Routed(source=last.name, target=name, reason=reason))
        return self._agents[name] if name else None

    def _work(self, name: str, state: State) -> list[Block]:
        job = state.job
        if name == "test_runner":
            if state.untested or not job:
                return self._runner.test(state)
            note = f"The time limit of {self._options.minutes} minutes was reached."
            state.notes += [note] if self._out_of_time(state) and note not in state.notes else []
            return self._runner.close_job(state, job)
        if name in ("architect", "refactorer"):
            return (members.architect if name == "architect" else members.refactorer)(self._turn_of(name, state))
        assert job, "the Engineer and the Critic are only allowed while a job is open"
        if job.function:
            return members.engineer_on_stub(self._turn_of(name, state), job)
        return (members.engineer if name == "engineer" else members.critic)(self._turn_of(name, state), job)

    def _take_turn(self, name: str) -> str:
        state = self._state()
        job = state.job
        message = to_markdown(self._work(name, state)).rstrip()
        self._run.add_turn(name, message, data=difference(state_after(self._run), state))
        self._mirror(f"Turn {len(self._run.turns)}, {agent_title(name)}" + (f": {job.id} {job.title}" if job else ""))
        return message

    def _mirror(self, message: str) -> None:
        state = self._state()
        ever_written = {path for turn in self._run.turns for path in turn.data.get("files", {})}
        files = state.files | (
            {} if state.scaffolded else project_files(state, self._options.plan, self._run.start.idea)
        )
        self._workspace.mirror(files, ever_written - files.keys(), message)

    def build(self) -> None:
        """Takes the build from wherever its journal ends to its last test run."""
        run, environment = self._run, self._runner.environment
        self._mirror("Resume the build" if len(run.turns) > 1 else "Start the project")
        if environment.create(with_pydantic=self._options.from_scaffold) and (packages := self._state().packages):
            environment.install(packages)
        agents = {"user": user_agent(lambda: None)} | {
            name: agent for name, agent in self._agents.items() if name != "planner"
        }
        for name in agents.keys() - {"user"}:
            reply_with(agents[name], partial(self._take_turn, name))
        chat = GroupChat(
            list(agents.values()),
            messages=[],
            max_round=100_000,  # the attempts on each job and the time limit are the real bounds
            speaker_selection_method=self._select,
            allowed_or_disallowed_speaker_transitions=agent_graph(agents, routing.TRANSITIONS),
            speaker_transitions_type="allowed",
        )
        last = run.turns[-1]
        manager = GroupChatManager(chat, is_termination_msg=lambda _: False, silent=True)
        with quiet_ag2():
            agents[last.agent].initiate_chat(manager, message=last.message, silent=True, summary_method=None)
        run.append(Ended(status="passing" if self._state().succeeded else "failing"))
