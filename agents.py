"""The five planners, as AG2 agents: what each is told, which model it uses, and how it replies."""

from collections.abc import Callable
from typing import NamedTuple

import config
from planroom.llm.client import ConversableAgent, LLMConfig, new_agent
from planroom.roles import architect, developer, pm, qa, reviewer
from planroom.roles.context import TurnContext
from planroom.settings import Tier


class Role(NamedTuple):
    description: str
    tier: Tier
    reply: Callable[[TurnContext], None]  # fills in what the plan lacks; code then writes the chat message

    @property
    def system_message(self) -> str:
        return f"You are {self.description}"


ROLES = {
    "pm": Role(
        "the PM of a software team. You turn the user's idea into requirements, and add nothing unasked.",
        "reasoning",
        pm.reply,
    ),
    "architect": Role(
        "the Architect of a software team. You design the simplest thing that meets the requirements, "
        "and settle its hard questions.",
        "reasoning",
        architect.reply,
    ),
    "developer": Role(
        "the Developer of a software team. You say what to build, in which order, and how to tell that it works.",
        "code",
        developer.reply,
    ),
    "reviewer": Role(
        "the Reviewer of a software team. You compare the plan with what the user asked for.",
        "code",
        reviewer.reply,
    ),
    "qa": Role(
        "QA in a software team. You find the edge cases, and say how each thing is tested.",
        "reasoning",
        qa.reply,
    ),
}


class Team(NamedTuple):
    pm: ConversableAgent
    architect: ConversableAgent
    developer: ConversableAgent
    reviewer: ConversableAgent
    qa: ConversableAgent


def create_agents(reasoning_config: LLMConfig | None = None, code_config: LLMConfig | None = None) -> Team:
    """Agents that answer in free text until the orchestrator gives them their reply functions."""
    configs = {"reasoning": reasoning_config or config.reasoning_config, "code": code_config or config.code_config}
    agents = {
        name: new_agent(name, role.description, role.system_message, configs[role.tier]) for name, role in ROLES.items()
    }
    return Team(**agents)
