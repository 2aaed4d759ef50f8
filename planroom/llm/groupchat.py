"""Small adapters between AG2's agents and our turns."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from planroom.llm.client import ConversableAgent

# isort: split
from autogen import Agent, GroupChat, GroupChatManager
from autogen.io import IOStream

__all__ = ["Agent", "GroupChat", "GroupChatManager", "agent_graph", "quiet_ag2", "reply_with", "user_agent"]


def reply_with(agent: ConversableAgent, turn: Callable[[], str | None]) -> None:
    """Makes `turn` the agent's only way to reply. AG2's own would end the chat on a message like "TERMINATE"."""
    agent.register_reply([Agent, None], lambda *_, **__: (True, turn()), remove_other_reply_funcs=True)


def user_agent(turn: Callable[[], str | None]) -> ConversableAgent:
    agent = ConversableAgent(
        "user", description="The person with the idea.", human_input_mode="NEVER", llm_config=False
    )
    reply_with(agent, turn)
    return agent


def agent_graph(members: Mapping[str, Agent], graph: Mapping[str, list[str]]) -> Any:
    """A graph of names as AG2 wants it. Its annotation says that the keys are names, but it needs agents."""
    return {members[name]: [members[target] for target in targets] for name, targets in graph.items()}


class _Stream:
    def __init__(self, ask: Callable[[Any], str] | None) -> None:
        self._ask, self._choices = ask, None

    def print(self, *objects: Any, sep: str = " ", end: str = "\n", flush: bool = False) -> None:
        pass

    def send(self, message: Any) -> None:
        self._choices = getattr(message.content, "agents", None) or self._choices

    def input(self, prompt: str = "", *, password: bool = False) -> str:
        return self._ask(self._choices) if self._ask else ""


@contextmanager
def quiet_ag2(choose_speaker: Callable[[Any], str] | None = None) -> Iterator[None]:
    """Keeps AG2's own printing off the terminal. Its manual selection asks through `choose_speaker`."""
    with IOStream.set_default(_Stream(choose_speaker)):
        yield


# These warn about graphs that we mean, such as one in which nobody hands back to the user.
for _name in ("autogen.graph_utils", "autogen.agentchat.groupchat"):
    logging.getLogger(_name).setLevel(logging.ERROR)
