"""The GroupChat: who speaks when, and when it ends.

user → pm → architect → developer → reviewer → qa → FINAL SIGN-OFF
                            ↑           │
                            └───────────┘ REVISION NEEDED
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from agents import ROLES, Team
from planroom.llm.groupchat import Agent, GroupChat, GroupChatManager, agent_graph, quiet_ag2, reply_with, user_agent
from planroom.outputs.messages import ACCEPTED, APPROVED, COMMENT, QUESTIONS, REVISION_NEEDED, SIGN_OFF
from planroom.roles.turns import Planner
from planroom.runs.events import Ended, Routed
from planroom.text import last_line

Message = dict[str, Any]
_REVISIONS_OF_A_FAULT = 2

allowed_transitions = {
    "user": ["pm"],
    "pm": ["architect"],
    "architect": ["developer"],
    "developer": ["reviewer"],
    "reviewer": ["developer", "qa"],
    "qa": [],
}
# With --interactive, the user may also speak after any agent but QA, and hand on to any agent.
interactive_transitions = {name: [*targets, "user"] for name, targets in allowed_transitions.items()} | {
    "user": list(Team._fields),
    "qa": [],
}


class Move(NamedTuple):
    speaker: str | None
    reason: str


@dataclass
class PlanningChat(GroupChat):
    round_limit: int = 15
    interactive: str | None = None  # "all" or "end"
    on_move: Callable[[str, Move], None] | None = None


def select_next_speaker(last_speaker: Agent, groupchat: PlanningChat) -> Agent | None:
    move = _user_move(groupchat) or _team_move(groupchat.messages, groupchat.round_limit)
    speaker = groupchat.agent_by_name(move.speaker) if move.speaker else None
    # AG2 does not hold a selector function to the graph, so we do.
    graph: Any = groupchat.allowed_speaker_transitions_dict
    if move.speaker and speaker not in graph.get(last_speaker, []):
        raise RuntimeError(f"The move from {last_speaker.name} to {move.speaker} is outside the graph.")
    if groupchat.on_move:
        groupchat.on_move(last_speaker.name, move)
    return speaker


def is_final_sign_off(message: Message) -> bool:
    return message.get("name") == "qa" and last_line(message.get("content") or "") == SIGN_OFF


def _team_move(messages: Sequence[Message], limit: int) -> Move:
    # A comment starts the count of rounds afresh, and accepting a turn costs none.
    start = max(
        place for place, m in enumerate(messages) if m["name"] == "user" and (not place or m["content"] != ACCEPTED)
    )
    counted = [messages[start], *(m for m in messages[start:] if m["name"] != "user")]
    last = counted[-1]["name"]
    if last == "qa":
        return Move(None, "QA withheld its sign-off")
    if last != "reviewer":
        return Move(allowed_transitions[last][0], f"it follows {last}")
    verdicts = [last_line(m["content"]) for m in counted if m["name"] == "reviewer"]
    if verdicts[-1] == APPROVED:
        return Move("qa", "the Reviewer approved")
    if len(counted) + 3 > limit:  # a revision, its review, and QA
        return Move("qa", f"another revision would pass MAX_ROUNDS ({limit})")
    *earlier, now = (set(verdict.removeprefix(REVISION_NEEDED).split(", ")) for verdict in verdicts)
    if any(faults <= now for faults in earlier):
        return Move("qa", "the last revision made no progress")
    if all(sum(fault in faults for faults in earlier) >= _REVISIONS_OF_A_FAULT for fault in now):
        return Move("qa", "each fault that is left has outlasted two revisions")
    return Move("developer", "the Reviewer asked for a revision")


def _user_move(chat: PlanningChat) -> Move | None:
    """The moves to and from the user, where they differ from the team's order."""
    last = chat.messages[-1]
    if last["name"] == "user":
        if len(chat.messages) > 1 and last["content"].startswith(COMMENT):
            author = chat.messages[-2]["name"]
            return Move("developer" if author == "reviewer" else author, "the user commented")
        return None
    if last["name"] == "pm" and last["content"].startswith(QUESTIONS):
        return Move("user", "the PM has questions")
    before_sign_off = _team_move(chat.messages, chat.round_limit).speaker == "qa"
    if (chat.interactive == "all" and last["name"] != "qa") or (chat.interactive == "end" and before_sign_off):
        return Move("user", "the user asked to be consulted")
    return None


def run_team(
    team: Team, planner: Planner, user_turn: Callable[[], str], max_rounds: int, interactive: str | None = None
) -> None:
    """Takes a run from wherever its journal ends to QA's last word."""
    run = planner.run
    history = [
        {"role": "user", "name": turn.agent, "content": turn.message} for turn in run.turns[run.version_starts()[-1] :]
    ]
    user = user_agent(user_turn)
    for agent in team:
        reply_with(agent, partial(planner.take_turn, agent, ROLES[agent.name].reply))
    members = {agent.name: agent for agent in (user, *team)}
    user_takes_part = interactive or any(m["name"] == "user" or m["content"].startswith(QUESTIONS) for m in history[1:])
    graph = interactive_transitions if user_takes_part else allowed_transitions
    chat = PlanningChat(
        agents=list(members.values()),
        messages=[],
        # AG2's own limit ends a chat silently and restarts on resume, so the selector keeps the count.
        max_round=10_000 if user_takes_part else max_rounds,
        speaker_selection_method=select_next_speaker,
        allowed_or_disallowed_speaker_transitions=agent_graph(members, graph),
        speaker_transitions_type="allowed",
        round_limit=max_rounds,
        interactive=interactive,
        on_move=lambda source, move: run.append(Routed(source=source, target=move.speaker, reason=move.reason)),
    )
    manager = GroupChatManager(chat, is_termination_msg=is_final_sign_off, silent=True)
    if run.plan.status == "incomplete":
        with quiet_ag2():
            speaker, message = manager.resume(history, silent=True)
            speaker.initiate_chat(manager, message=message, clear_history=False, silent=True, summary_method=None)
    run.append(Ended(status=run.plan.status))
