"""How an agent builds a prompt and asks its model. Planning, chat and the coding team all do it this way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel

from planroom.llm.budget import Prompt
from planroom.llm.caller import Caller, Question
from planroom.llm.client import ConversableAgent, model_of
from planroom.llm.profile import Profile, profile_for
from planroom.llm.prompts import exchanges, has_template, render
from planroom.llm.replies import read_form
from planroom.llm.schema import schema_of

T = TypeVar("T")
FormT = TypeVar("FormT", bound=BaseModel)
OPTIONAL: dict[str, Any] = {"optional": True, "attempts": 2}  # the work goes on without an answer


@dataclass
class Speaker:
    agent: ConversableAgent
    caller: Caller
    package: ClassVar[str]  # whose prompts/ folder has the steps

    @cached_property
    def _billions(self) -> float | None:
        return model_of(self.agent).billions

    @property
    def profile(self) -> Profile:
        return profile_for(self._billions)

    @property
    def system_message(self) -> str:
        return self.agent.system_message

    def prompt(self, step: str, *blocks: Sequence[str], **values: Any) -> Prompt:
        """The step's examples if it has any, the blocks, and last its instruction, which a small model heeds most.

        An example in a "shown" template comes as earlier exchanges. It must hold no text of the user's.
        A "system" template takes the place of the agent's own message.
        """
        example, shown, system = f"{step} example", f"{step} shown", f"{step} system"
        return Prompt(
            render(self.package, system) if has_template(self.package, system) else self.system_message,
            blocks,
            render(self.package, step, **values),
            example=render(self.package, example, **values) if has_template(self.package, example) else "",
            shown=exchanges(self.package, shown, **values) if has_template(self.package, shown) else (),
        )

    def ask(self, label: str, prompt: Prompt, reply_tokens: int, read: Callable[[str], T], **options: Any) -> T:
        """`read` turns the reply's text into the result, and may find it Unusable. The options are a Question's."""
        return self.caller.ask(self.agent, Question(label, prompt, reply_tokens, read, **options))

    def form(self, label: str, prompt: Prompt, reply: type[FormT], reply_tokens: int, **options: Any) -> FormT:
        """Asks for a reply of the given type."""
        return self.form_for(lambda said: said, label, prompt, reply, reply_tokens, **options)

    def form_for(
        self, use: Callable[[FormT], T], label: str, prompt: Prompt, reply: type[FormT], tokens: int, **options: Any
    ) -> T:
        """Like `form`, but `use` turns the reply into the result, and may find it Unusable."""
        options = {"schema": schema_of(reply), "shows_example": bool(prompt.example or prompt.shown)} | options
        return self.ask(label, prompt, tokens, lambda text: use(read_form(reply, text)), **options)
