"""The five planners, as AG2 agents."""

from typing import NamedTuple

import config
from planroom.llm.client import ConversableAgent, LLMConfig, new_agent
from planroom.roles.desk import team_prompt


class Team(NamedTuple):
    pm: ConversableAgent
    architect: ConversableAgent
    developer: ConversableAgent
    reviewer: ConversableAgent
    qa: ConversableAgent


def create_agents(reasoning_config: LLMConfig | None = None, code_config: LLMConfig | None = None) -> Team:
    """Agents that answer in free text until the orchestrator gives them their hand-offs."""
    reasoning = reasoning_config or config.reasoning_config
    code = code_config or config.code_config

    def agent(name: str, description: str, llm_config: LLMConfig) -> ConversableAgent:
        return new_agent(name, description, f"{team_prompt()}\nYou are {description}", llm_config)

    return Team(
        pm=agent("pm", "the PM, who turns the idea into requirements, scope and priorities.", reasoning),
        architect=agent("architect", "the Architect, who chooses the stack, components and data model.", reasoning),
        developer=agent("developer", "the Developer, who plans the files, tasks, key code and API.", code),
        reviewer=agent("reviewer", "the Reviewer, who judges consistency, feasibility and gaps.", code),
        qa=agent("qa", "QA, who writes the tests and the acceptance criteria, and signs off.", reasoning),
    )
