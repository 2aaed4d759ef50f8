"""What a user would do without Planroom: ask the same model for the whole plan at once."""

import time

import httpx

from bench.results import Row

PROMPT = (
    "Write a project plan for this idea, with these sections: requirements, tech stack, data models, API design, "
    "key test cases, and an ordered task list.\n\n{idea}"
)
MOST_TOKENS = 3000


def plan(idea: str, url: str, model: str) -> Row:
    request = {
        "model": model,
        "messages": [{"role": "user", "content": PROMPT.format(idea=idea)}],
        "temperature": 0.7,
        "seed": 1,
        "max_tokens": MOST_TOKENS,
        "chat_template_kwargs": {"enable_thinking": False},
    }
    started = time.monotonic()
    reply = httpx.post(f"{url}/chat/completions", json=request, timeout=3600, trust_env=False).raise_for_status().json()
    return {
        "seconds": round(time.monotonic() - started, 1),
        "tokens_written": reply["usage"]["completion_tokens"],
        "plan": reply["choices"][0]["message"]["content"],
    }
