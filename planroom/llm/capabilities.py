"""What a run has learned about one model and its server, and how it adapts."""

from collections.abc import Callable
from typing import Any, Literal

from planroom.llm.budget import estimate
from planroom.llm.schema import SCHEMA_LEVELS
from planroom.llm.wire import Model, refused_field, window_in
from planroom.runs.events import Called, Learned
from planroom.runs.run import Run

Fact = Literal["schema", "think", "thinks", "window", "density", "roles", "refused"]
HOW_TO_RAISE = {
    "ollama": "Raise LLM_NUM_CTX, or choose a model that was trained for a longer window.",
    "lmstudio": "Load the model in LM Studio with a larger Context Length, and set LLM_NUM_CTX to match.",
    "openai": (
        "Start the server with a larger window (llama-server -c, vLLM --max-model-len), and set LLM_NUM_CTX to match."
    ),
}


class Capabilities:
    def __init__(self, model: Model, run: Run, tell: Callable[[str], None]) -> None:
        self.model, self._run, self._tell = model, run, tell
        self._facts: dict[Fact, Any] = {e.fact: e.value for e in run.all(Learned) if e.model == model.name}
        self._facts.pop("window", None)  # the user may have loaded a larger one before resuming

    def _learn(self, fact: Fact, value: str | float | bool | None, news: str = "") -> None:
        if fact not in self._facts or self._facts[fact] != value:
            self._facts[fact] = value
            self._run.append(Learned(model=self.model.name, fact=fact, value=value))
            if news:
                self._tell(news)

    @property
    def schema_level(self) -> str:
        # Under a schema, this pair gives valid JSON with damaged text, which no check could see.
        is_garbled = self.model.server.provider == "lmstudio" and self.model.is_gpt_oss
        return "none" if is_garbled else str(self._facts.get("schema", "full"))

    @property
    def refused_fields(self) -> tuple[str, ...]:
        return tuple(str(self._facts.get("refused", "")).split())

    @property
    def think(self) -> str | None:
        level: str | None = self._facts.get("think", self.model.think)
        return level

    def think_level(self, *, helps: bool) -> str | None:
        """What to send. Under LLM_THINK=auto or low, thinking is switched off for every call that it does not help."""
        if self.think == "low" and not helps:  # most models have only a switch, and take any level for "on"
            return "off"
        if self.think is not None or "think" in self._facts or helps:
            return self.think
        can_think = self.model.thinks or self.model.server.provider != "ollama"  # only Ollama tells us
        return "off" if can_think else None

    @property
    def thinks_when_told_not_to(self) -> bool:
        return self.model.is_gpt_oss or self._facts.get("thinks") == "always"

    @property
    def thinks(self) -> bool:
        return bool(self._facts.get("thinks", self.think != "off" and (self.model.thinks or self.think is not None)))

    @property
    def takes_system_message(self) -> bool:
        return "roles" not in self._facts

    @property
    def window(self) -> int:
        return min(self.model.window, int(self._facts.get("window", self.model.window)))

    @property
    def density(self) -> float:
        """Real tokens for each estimated one."""
        return float(self._facts.get("density", 1))

    def simplify_schema(self, used: str) -> None:
        level = SCHEMA_LEVELS[min(SCHEMA_LEVELS.index(used) + 1, 2)]
        if SCHEMA_LEVELS.index(level) > SCHEMA_LEVELS.index(self.schema_level):
            using = "a simpler one" if level == "simple" else "none"
            self._learn(
                "schema", level, f"{self.model.name} cannot work with the JSON schema; using {using} from here on."
            )

    def adapt(self, call: Called, schema_level: str, think: str | None) -> None:
        """Learns from a call that has just ended."""
        if call.outcome == "schema":
            self.simplify_schema(schema_level)
        elif call.outcome == "think" and (field := refused_field(call.reply)) and not self.refused_fields:
            self._learn("refused", field)  # the other field may still switch thinking
        elif call.outcome == "think":
            self._learn("think", None, f"{self.model.name} does not take a thinking level; sending none.")
        elif call.outcome == "roles":
            self._learn("roles", "user")
        elif call.outcome == "overflow":
            self._overflowed(call)
        elif call.thinking and think == "off" and not self.thinks_when_told_not_to:
            self._learn("thinks", "always")
        elif call.thinking and not call.reply.strip() and call.outcome != "stop" and self.thinks:
            if self._facts.get("think", "") is not None:
                self._learn("think", "off", f"Thinking used up the reply; asking {self.model.name} to think less.")
        elif call.thinking and not self.thinks_when_told_not_to:
            self._learn("thinks", True)

    def _overflowed(self, call: Called) -> None:
        real = window_in(call.reply)
        if real and real < self.window:
            advice = HOW_TO_RAISE[self.model.server.provider]
            self._learn(
                "window",
                real,
                f"The server loaded a window of {real:,} tokens, so prompts are fitted to that. {advice}",
            )
        else:
            # Either our estimate is low or the window is smaller than we know. Both call for a shorter prompt.
            sent = estimate("".join(message["content"] for message in call.prompt))
            news = (
                f"The prompt did not fit the server's window; sending less. {HOW_TO_RAISE[self.model.server.provider]}"
            )
            self._learn("density", max(self.density * 1.3, min(self.window / sent / 1.5, self.density * 2)), news)
