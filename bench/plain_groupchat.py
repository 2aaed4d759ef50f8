"""The yardstick: the same five roles in a stock AG2 GroupChat, with free text and the whole history."""

import signal
import time
from typing import Any

from autogen import Agent, ConversableAgent, GroupChat, GroupChatManager, LLMConfig
from openai import BadRequestError

MAX_ROUNDS = 15
TIME_LIMIT = 20 * 60
# Without a cap, one looping reply would use the whole time limit, which would flatter Planroom.
REPLY_TOKENS = 1500

ROLES = {
    "pm": (
        "the product manager",
        "Requirements (functional and non-functional), Scope (in and out), Task Breakdown (MVP first)",
        "Write no code.",
    ),
    "architect": (
        "the software architect",
        "Tech Stack (with reasons), Architecture, Data Models, Data Flow",
        "Write no code.",
    ),
    "developer": (
        "the developer",
        "File Structure, Implementation Plan, Key Code Snippets, API Design",
        "If the reviewer asked for a revision, address each point.",
    ),
    "reviewer": (
        "the reviewer of the plan",
        "Review Summary, Issues Found, Suggestions, Verdict",
        "Judge consistency, feasibility and gaps. End with APPROVED, or REVISION NEEDED and the reason.",
    ),
    "qa": (
        "the QA engineer",
        "Test Strategy, Key Test Cases, Acceptance Criteria, Recommended Tools",
        "End with: FINAL SIGN-OFF: Project plan is complete.",
    ),
}


class OutOfTime(BaseException):
    """Not an Exception, so that no handler inside AG2 swallows it."""


def _out_of_time(*_: object) -> None:
    raise OutOfTime


def _next_speaker(last: Agent, chat: GroupChat) -> Agent | None:
    if last.name == "reviewer":
        approved = "approved" in chat.messages[-1]["content"].lower()
        return chat.agent_by_name("qa" if approved else "developer")
    following = {"user": "pm", "pm": "architect", "architect": "developer", "developer": "reviewer"}
    return chat.agent_by_name(following[last.name]) if last.name in following else None


def run(idea: str, model: str, base_url: str, window: int) -> dict[str, Any]:
    """Plan one idea. A call that the time limit cuts off adds no tokens to the count."""
    server = (
        {"base_url": base_url, "api_key": "none", "max_tokens": REPLY_TOKENS, "timeout": TIME_LIMIT, "price": [0, 0]}
        if base_url.endswith("/v1")
        else {"api_type": "ollama", "client_host": base_url, "num_ctx": window, "num_predict": REPLY_TOKENS}
    )
    team = [
        ConversableAgent(
            name,
            system_message=f"You are {who} in a team that plans a software project. "
            f"Write these sections under ## headings: {sections}. {closing}",
            human_input_mode="NEVER",
            llm_config=LLMConfig(
                server | {"model": model, "temperature": 0.3 if name in ("developer", "reviewer") else 0.7}
            ),
        )
        for name, (who, sections, closing) in ROLES.items()
    ]
    user = ConversableAgent("user", human_input_mode="NEVER")
    chat = GroupChat([user, *team], messages=[], max_round=MAX_ROUNDS, speaker_selection_method=_next_speaker)
    started, stopped = time.monotonic(), ""
    signal.signal(signal.SIGALRM, _out_of_time)
    signal.alarm(TIME_LIMIT)
    try:
        user.initiate_chat(GroupChatManager(chat, silent=True), message=idea, silent=True)
    except OutOfTime:
        stopped = "time limit"
    except BadRequestError:
        stopped = "window full"
    finally:
        signal.alarm(0)
    usage = [u for agent in team for u in (agent.get_total_usage() or {}).values() if isinstance(u, dict)]
    return {
        "seconds": round(time.monotonic() - started, 1),
        "prompt_tokens": sum(u["prompt_tokens"] for u in usage),
        "reply_tokens": sum(u["completion_tokens"] for u in usage),
        "stopped": stopped,
        "messages": [{"name": m["name"], "content": m["content"]} for m in chat.messages],
    }
