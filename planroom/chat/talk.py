"""Runs a conversation through AG2, with every reply budgeted and journaled."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from planroom.errors import ModelError
from planroom.llm.budget import Prompt, newest_that_fit
from planroom.llm.caller import Caller, Question, Unusable, form_question
from planroom.llm.client import ConversableAgent, model_of
from planroom.llm.forms import choice, form
from planroom.llm.groupchat import Agent, GroupChat, GroupChatManager, agent_graph, quiet_ag2, reply_with, user_agent
from planroom.llm.profile import profile_for
from planroom.llm.prompts import render
from planroom.plan.model import Plan
from planroom.plan.words import shared
from planroom.roles import briefing
from planroom.runs.events import Routed
from planroom.text import clean, shorten

_RELATED_REQUIREMENTS = 6


@dataclass
class _Chat(GroupChat):
    """AG2's own selection methods, with each choice reported and the "auto" call sent through our budget."""

    choose: Callable[[], str] | None = None
    on_move: Callable[[str, str], None] | None = None

    def _register_custom_model_clients(self, agent: ConversableAgent) -> None:
        if self.choose:
            reply_with(agent, self.choose)

    def select_speaker(self, last_speaker: Agent, selector: ConversableAgent) -> Agent:
        speaker = super().select_speaker(last_speaker, selector)
        if self.on_move:
            self.on_move(last_speaker.name, speaker.name)
        return speaker


def _plain_text(text: str) -> str:
    if not clean(text).strip():
        raise Unusable("it was empty")
    return clean(text).strip()


class Talk:
    def __init__(self, caller: Caller, agents: dict[str, ConversableAgent], plan: Plan | None) -> None:
        self._caller, self._run, self._agents, self._plan = caller, caller.run, agents, plan

    @property
    def _question(self) -> str:
        return next(turn.message for turn in reversed(self._run.turns) if turn.agent == "user")

    def _prompt(self, agent: ConversableAgent, step: str, *, with_plan: bool = False, **values: Any) -> Prompt:
        blocks = []
        if self._plan and with_plan:
            related = sorted(self._plan.requirements, key=lambda r: -shared(f"{r.id} {r.text}", self._question))
            blocks = briefing.whole_plan(self._plan, {r.id for r in related[:_RELATED_REQUIREMENTS]})
        said = [f"{turn.agent}: {turn.message}" for turn in self._run.turns]
        said = said[:-1] if self._run.turns[-1].agent == "user" else said  # the instruction quotes it
        # The recent past gets its share of the window before the plan does.
        window = self._caller.habits(agent).window
        forms = [newest_that_fit(said, window // share) for share in (2, 4, 16)]
        blocks.append([f"THE CONVERSATION SO FAR\n{text}" if said else "" for text in forms])
        instruction = render(
            "planroom.chat", f"chat/{step}", question=self._question, most_words=self._room(agent) // 2, **values
        )
        return Prompt(render("planroom.chat", "chat/system", names=list(self._agents)), blocks, instruction)

    def _room(self, agent: ConversableAgent) -> int:
        return profile_for(model_of(agent).billions).chat_tokens

    def _reply(self, agent: ConversableAgent) -> str:
        values: dict[str, Any] = {
            "role": agent.description,
            "name": agent.name,
            "from_user": self._run.turns[-1].agent == "user",
        }
        text = self._caller.ask(
            agent,
            Question("reply", self._prompt(agent, "reply", with_plan=True, **values), self._room(agent), _plain_text),
        )
        return self._run.add_turn(agent.name, text, data={"raw": True})

    def with_one(self, next_message: Callable[[], str], most_replies: int) -> None:
        """A two-agent conversation. It ends when the user has nothing more to say."""
        (agent,) = self._agents.values()

        def user_turn() -> str | None:
            text = next_message()
            return self._run.add_turn("user", text, data={"raw": True}) if text else None

        def agent_turn() -> str:
            self._run.append(Routed(source="user", target=agent.name, reason="the user spoke"))
            return self._reply(agent)

        reply_with(agent, agent_turn)
        with quiet_ag2():
            user_agent(user_turn).initiate_chat(
                agent, message=self._question, max_turns=most_replies, silent=True, summary_method=None
            )

    def with_team(
        self, graph: dict[str, list[str]], method: str, replies: int, ask: Callable[[str], str], seed: int | None
    ) -> None:
        user = user_agent(lambda: None)
        members = {"user": user} | self._agents
        graph = {"user": list(self._agents)} | graph
        for agent in self._agents.values():
            reply_with(agent, partial(self._reply, agent))
        selection: Any = partial(self._in_order, graph) if method == "order" else method
        first = next(iter(self._agents.values()))
        chat = _Chat(
            list(members.values()),
            messages=[],
            max_round=replies + 1,
            speaker_selection_method=selection,
            # AG2 reads an empty list as "anyone", and a missing one as the end of the chat.
            allowed_or_disallowed_speaker_transitions=agent_graph(
                members, {name: to for name, to in graph.items() if to}
            ),
            speaker_transitions_type="allowed",
            select_speaker_auto_llm_config=first.llm_config,
            choose=lambda: self._choose(first, graph[self._run.turns[-1].agent]),
            on_move=lambda source, target: self._run.append(
                Routed(source=source, target=target, reason=f"--speaker is {method}")
            ),
        )
        if seed is not None:
            random.seed(seed)  # AG2 draws from the global generator

        def choose_by_hand(offered: list[Any]) -> str:
            names = [getattr(each, "name", each) for each in offered]
            answer = ask(
                f"Who speaks next? {', '.join(f'{number} {name}' for number, name in enumerate(names, 1))}:"
            ).lower()
            return str(names.index(answer) + 1) if answer in names else answer

        with quiet_ag2(choose_by_hand):
            manager = GroupChatManager(chat, is_termination_msg=lambda _: False, silent=True)
            user.initiate_chat(manager, message=self._question, silent=True, summary_method=None)

    def _in_order(self, graph: dict[str, list[str]], last: Agent, _: GroupChat) -> Agent | None:
        """Whoever has spoken least among those allowed, and then the first listed."""
        spoken = [turn.agent for turn in self._run.turns]
        name = min(graph.get(last.name, []), key=spoken.count, default=None)
        return self._agents[name] if name else None

    def _choose(self, agent: ConversableAgent, names: list[str]) -> str:
        prompt = self._prompt(
            agent, "select", candidates={name: shorten(self._agents[name].description, 160) for name in names}
        )
        question = form_question("choosing who speaks", prompt, form("Choice", speaker=choice(names)), 30, attempts=1)
        try:
            return str(self._caller.ask(agent, question).speaker)
        except ModelError:
            return "nobody"  # AG2 asks again, and in the end takes the next in line

    def summary(self, method: str) -> str:
        if method == "last":
            return self._run.turns[-1].message
        agent = next(iter(self._agents.values()))
        return self._caller.ask(
            agent, Question("summary", self._prompt(agent, "summary"), self._room(agent), _plain_text)
        )
