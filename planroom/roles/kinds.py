"""What kind of product it is, and in which language."""

from typing import NamedTuple

from planroom.llm.forms import Text, choice, form, preferably
from planroom.llm.speaker import OPTIONAL
from planroom.plan.checks.coverage import named_in_exclusions
from planroom.plan.model import Interface, Plan
from planroom.plan.technologies import LANGUAGES, names
from planroom.roles.context import TurnContext

KINDS: dict[str, Interface] = {
    "HTTP API": "http",
    "command-line tool": "cli",
    "library": "library",
    "app with screens": "ui",
    "bot or background job": "job",
    "hardware device": "device",
}
_KIND_TOKENS = 80


class Kind(NamedTuple):
    interface: Interface
    notes: tuple[str, ...] = ()  # whose `when` only says that it is of this kind
    has_routes: bool = False
    place: str = ""  # if all of its own code runs in one
    language: str = ""  # the model's own choice, if the idea names it or Python is not at home on the platform


# A smaller model knows a product only by its everyday name.
_IN_PYTHON = {
    "HTTP API": Kind("http", ("http-api",), has_routes=True),
    "web app": Kind("ui", ("http-api", "web-pages"), has_routes=True),
    "desktop app": Kind("ui", ("desktop",), place="the user's computer"),
    "command-line tool": Kind("cli", ("command-lines",)),
    "library": Kind("library", ("library-api",)),
    "bot or background job": Kind("job"),
}
_NOT_IN_PYTHON = {
    "multiplayer web game": Kind("ui", ("games", "live-updates"), has_routes=True),
    "single-player game": Kind("ui", ("games",)),
    "phone or watch app": Kind("ui", ("mobile",)),
    "browser extension": Kind("ui", ("browser-extensions",)),
    "plugin for another program": Kind("ui", place="the host program"),
    "hardware device": Kind("device", ("devices",)),
}


# A game stays a game, whatever it is played through.
NOTES_OF_A_FORM = {name for kind in (_IN_PYTHON | _NOT_IN_PYTHON).values() for name in kind.notes} - {
    "games",
    "live-updates",
}


def ask(turn: TurnContext, interface: Interface | None = None) -> Kind | None:
    """Asked with the stack, a model under 12B takes a phone app for a library, and Python for anything.

    `interface` is the user's later word, which the idea may contradict.
    """
    known = {name: kind for name, kind in (_IN_PYTHON | _NOT_IN_PYTHON).items() if interface in (None, kind.interface)}
    if len(known) == 1 and (only := next(iter(known))) in _IN_PYTHON:
        return known[only]
    if turn.profile.is_of_middle_size:  # after examples, it takes a pipeline for a web app
        step, reply = "use", form("Kind", use=(Text, ""), kind=choice(known), usual_language=preferably(LANGUAGES))
    else:
        step, reply = "kind", form("Kind", kind=choice(known), usual_language=Text)
    prompt = turn.prompt(f"architect/{step}", turn.idea, kinds=known)
    said = turn.tried(lambda: turn.form("kind", prompt, reply, _KIND_TOKENS, **OPTIONAL))
    if not said:
        return None
    is_kept = said.kind in _NOT_IN_PYTHON or _is_the_users(turn.plan, said.usual_language)
    return known[said.kind]._replace(language=said.usual_language if is_kept else "")


def _is_the_users(plan: Plan, language: str) -> bool:
    """As in "I know some Rust, and would rather not use Qt", which the PM takes only for an exclusion."""
    return language in LANGUAGES and names(plan.idea, language) and language not in named_in_exclusions(plan)
