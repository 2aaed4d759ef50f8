"""The chat command."""

from collections.abc import Callable, Sequence

from planroom.chat.talk import Talk
from planroom.chat.team_file import TeamFile, member_name, read_team
from planroom.cli.invocation import Invocation
from planroom.cli.process import print_json
from planroom.cli.run_or_words import run_and_words
from planroom.errors import Exit, Stopped, UsageError
from planroom.llm.client import ConversableAgent, llm_config, new_agent
from planroom.outputs.publish import current_plan
from planroom.roles.turns import STAGES
from planroom.runs.events import Ended, Started, Turn
from planroom.runs.folders import find_run
from planroom.runs.run import Run
from planroom.text import did_you_mean, slug
from planroom.ui.keyboard import has_terminal, read_pipe, within_limit


def _graph(team: TeamFile | None, names: list[str], member: str | None) -> dict[str, list[str]]:
    """Who may follow whom, for those who take part. A member with no entry may be followed by anyone else."""
    if member:
        if member_name(member) not in names:
            raise UsageError(f"{member} is not in the team, which has {', '.join(names)}.{did_you_mean(member, names)}")
        return {str(member_name(member)): []}
    anyone = {name: names[place + 1 :] + names[:place] for place, name in enumerate(names)}
    return anyone | (team.transitions if team else {})


def _follow_up(invocation: Invocation) -> str:
    try:
        text = within_limit(invocation.terminal.ask("You (Enter ends the chat):"), "message") if has_terminal() else ""
    except Stopped:
        return ""
    return "" if text.lower() in ("exit", "quit", "stop") else text


def chat(invocation: Invocation, planners: Callable[[], Sequence[ConversableAgent]]) -> int:
    args, terminal = invocation.args, invocation.terminal
    name, question = run_and_words(args.run, args.question, "question")
    team = read_team(args.team) if args.team else None
    graph = _graph(team, [member.name for member in team.members] if team else list(STAGES), args.member)
    plan = None
    if name is not None or not team:
        source = find_run(name, "plan")
        invocation.work_from(source)
        plan = current_plan(source, terminal.say)
    if args.speaker == "manual" and not has_terminal():
        raise UsageError("--speaker manual needs a terminal. Choose order, auto, round_robin or random.")
    if question is None:
        question = terminal.ask("Your question:") if has_terminal() else read_pipe("question")
    question = within_limit(question, "question")
    if not question:
        raise UsageError('There is no question. Give one in quotes, as in: chat "What is the riskiest part?"')

    settings = invocation.settings
    members = (
        [new_agent(m.name, m.prompt, m.prompt, llm_config(invocation.models[m.tier])) for m in team.members]
        if team
        else planners()
    )
    opening = Turn(number=1, agent="user", kind="idea", message=question)
    run = invocation.hold(
        Run.create([Started(kind="chat", idea=question, options={"graph": graph}), opening], f"chat-{slug(question)}")
    )
    talk = Talk(invocation.caller(run), {agent.name: agent for agent in members if agent.name in graph}, plan)
    if len(graph) == 1:
        talk.with_one(lambda: _follow_up(invocation), min(args.rounds or settings.max_rounds, settings.max_rounds // 2))
    else:
        talk.with_team(
            graph,
            args.speaker,
            min(args.rounds or len(graph), settings.max_rounds - 1),
            terminal.ask,
            settings.llm_seed,
        )
    summary = talk.summary(args.summary)
    run.append(Ended(status="done", summary=summary))
    terminal.show_usage(run)
    terminal.say(f"\nSaved: {run.folder / 'transcript.md'}\n")
    if args.json:
        print_json(run=run.folder, status="done", summary=summary)
    else:
        print(summary)
    return Exit.DONE
