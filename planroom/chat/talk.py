"""Runs a conversation through AG2, with every reply budgeted and journaled."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from planroom.context.index import best_matches
from planroom.errors import ModelError
from planroom.llm import briefing
from planroom.llm.budget import Prompt, newest_that_fit
from planroom.llm.caller import Caller
from planroom.llm.client import ConversableAgent
from planroom.llm.forms import choice, form
from planroom.llm.groupchat import Agent, GroupChat, GroupChatManager, agent_graph, quiet_ag2, reply_with, user_agent
from planroom.llm.prompts import render
from planroom.llm.replies import Unusable
from planroom.llm.speaker import Speaker
from planroom.plan.model import Plan
from planroom.runs.events import Routed
from planroom.text import clean, shorten

_RELATED_REQUIREMENTS, _CHOICE_TOKENS = 6, 30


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


@dataclass
class _Participant(Speaker):
    """Its own role is in the instruction, so that all members share the opening that the server has cached."""

    package = "planroom.chat"

    names: list[str]

    @property
    def system_message(self) -> str:
        return render(self.package, "chat/system", names=self.names)

    def say(self, label: str, prompt: Prompt) -> str:
        return self.ask(label, prompt, self.profile.chat_tokens, _plain_text)


class Talk:
    def __init__(self, caller: Caller, agents: dict[str, ConversableAgent], plan: Plan | None) -> None:
        self._caller, self._run, self._agents, self._plan = caller, caller.run, agents, plan

    @property
    def _question(self) -> str:
        return next(turn.message for turn in reversed(self._run.turns) if turn.agent == "user")

    def _speaker(self, agent: ConversableAgent) -> _Participant:
        return _Participant(agent, self._caller, list(self._agents))

    def _plan_blocks(self) -> list[list[str]]:
        if not self._plan:
            return []
        texts = {requirement.id: briefing.line(requirement) for requirement in self._plan.requirements}
        focus = dict.fromkeys([*best_matches(texts, self._question), *texts])
        return briefing.whole_plan(self._plan, list(focus)[:_RELATED_REQUIREMENTS])

    def _prompt(self, speaker: _Participant, step: str, *blocks: list[str], **values: Any) -> Prompt:
        said = [f"{turn.agent}: {turn.message}" for turn in self._run.turns]
        if self._run.turns[-1].agent == "user":  # the instruction quotes it
            said.pop()
        # The recent past gets its share of the window before the plan does.
        window = self._caller.capabilities(speaker.agent).window
        forms = [newest_that_fit(said, window // share) for share in (2, 4, 16)]
        history = [f"THE CONVERSATION SO FAR\n{text}" if said else "" for text in forms]
        values |= {"question": self._question, "most_words": speaker.profile.chat_tokens // 2}
        return speaker.prompt(f"chat/{step}", *blocks, history, **values)

    def _reply(self, agent: ConversableAgent) -> str:
        speaker, from_user = self._speaker(agent), self._run.turns[-1].agent == "user"
        prompt = self._prompt(
            speaker, "reply", *self._plan_blocks(), role=agent.description, name=agent.name, from_user=from_user
        )
        return self._run.add_turn(agent.name, speaker.say("reply", prompt), data={"raw": True})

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
        speaker, reply = self._speaker(agent), form("Choice", speaker=choice(names))
        candidates = {name: shorten(self._agents[name].description, 160) for name in names}
        prompt = self._prompt(speaker, "select", candidates=candidates)
        try:
            return str(speaker.form("choosing who speaks", prompt, reply, _CHOICE_TOKENS, attempts=1).speaker)
        except ModelError:
            return "nobody"  # AG2 asks again, and in the end takes the next in line

    def summary(self, method: str) -> str:
        if method == "last":
            return self._run.turns[-1].message
        speaker = self._speaker(next(iter(self._agents.values())))
        return speaker.say("summary", self._prompt(speaker, "summary"))
