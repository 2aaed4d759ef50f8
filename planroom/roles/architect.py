"""The Architect settles what kind of product this is, and designs its data and its operations."""

from collections.abc import Collection, Mapping

from pydantic import BaseModel

from planroom.errors import ModelError
from planroom.llm import briefing
from planroom.llm.budget import Prompt
from planroom.llm.forms import Text, choice, form, some
from planroom.llm.replies import Unusable
from planroom.llm.speaker import OPTIONAL
from planroom.plan import notation
from planroom.plan.checks.coverage import chosen_technologies, foreign_technologies, refused_technologies
from planroom.plan.contract import Line, Visibility
from planroom.plan.conventions import DEFAULT_LANGUAGE, is_catalogued, phrase, stack_of
from planroom.plan.derive import derive_design
from planroom.plan.derive.accounts import owned_entities
from planroom.plan.model import Interface, Plan, Screen, Technology
from planroom.plan.technologies import named_in, names, rivals
from planroom.roles import operations, signatures
from planroom.roles.context import Subject, TurnContext, batches

KINDS: dict[str, Interface] = {
    "HTTP API": "http",
    "command-line tool": "cli",
    "library": "library",
    "app with screens": "ui",
}
_AUDIENCES: dict[str, Visibility] = {"its owner": "owner", "every user": "users", "the public": "anyone"}
_STACK_WITHOUT_CONVENTIONS, _TABLES_NAMED = 3, 3
_OPERATIONS_FOR_SCREENS, _MOST_SCREENS = 16, 4
_ENTRY_TOKENS, _STATE_TOKENS = 50, 120


class Library(BaseModel):
    name: Text
    reason: Text


def reply(turn: TurnContext) -> None:
    plan = turn.plan
    if not plan.language:
        _choose_language(plan)
    keep_named_stack(plan)
    design_missing(turn)


def design_missing(turn: TurnContext, again: Collection[str] = ()) -> None:
    """Designs whatever has no design yet, and the requirements in `again`. Then derives the rest."""
    plan = turn.plan
    known = {entity.id for entity in owned_entities(plan)}
    statements = {}
    unserved = operations.unserved(plan)
    if waiting := [r for r in plan.functional() if r.id in again or r in unserved]:
        is_open = plan.stores_data is None or (turn.baseline and not plan.stores_data)  # a change may bring data
        if is_open:
            plan.stores_data = _is_stateful(turn)
        if not plan.components:  # a format 1 plan has its interface and stack already
            _settle_kind(turn)
        if is_open and not plan.stores_data and plan.interface == "http":
            plan.stores_data = _needs_tables(turn)
        statements = operations.add_operations(turn, waiting)
    derive_design(plan)
    _choose_audiences(turn, known)
    signatures.add_missing(turn, statements)
    derive_design(plan)
    if plan.interface == "ui":
        _add_screens(turn)
    derive_design(plan)


def _names_a_front_end(plan: Plan) -> bool:
    return any(
        known.category in ("front end", "toolkit") for text in chosen_technologies(plan) for known in named_in(text)
    )


def _choose_language(plan: Plan) -> None:
    """The existing code's, else the user's, else the default."""
    existing = plan.codebase.stack if plan.codebase else []
    for texts in (existing, chosen_technologies(plan)):
        known = [each for text in texts for each in named_in(text) if each.language]
        if known:
            plan.language = min(known, key=lambda each: each.category != "language").language
            break
    # A toolkit has set the language already, so this front end is for the web.
    needs_other = _names_a_front_end(plan) or DEFAULT_LANGUAGE in refused_technologies(plan)
    reason = "" if plan.language or needs_other else phrase(plan, "stack.language")
    plan.language = plan.language or ("TypeScript" if needs_other else DEFAULT_LANGUAGE)
    plan.add(Technology, name=plan.language, reason=reason)
    for name in existing:
        if name != plan.language:
            plan.add(Technology, name=name)


def keep_named_stack(plan: Plan) -> None:
    for name in chosen_technologies(plan):
        if not any(names(technology.name, name) and not technology.origin for technology in plan.stack):
            plan.add(Technology, name=named_in(name)[0].name if named_in(name) else name)


def _idea_with_requests(turn: TurnContext) -> str:
    return " ".join([briefing.gist(turn.plan, turn.profile.idea_tokens), *turn.plan.requests])


def _is_stateful(turn: TurnContext) -> bool:
    """Asked in plain text, because under a schema a small model calls most products stateless."""

    def read(text: str) -> bool:
        if ("stateful" in text.lower()) == ("stateless" in text.lower()):
            raise Unusable("it must hold exactly one of the words stateless and stateful")
        return "stateful" in text.lower()

    prompt = turn.prompt("architect/state", with_idea=False, idea=_idea_with_requests(turn))
    try:
        return turn.ask("state", prompt, _STATE_TOKENS, read, **OPTIONAL)
    except ModelError:
        return True  # a function that needs no table still gets none


def _needs_tables(turn: TurnContext) -> bool:
    """A second question, since a model may call any web service stateless, as REST does."""
    reply_type = form("Storage", tables=some(Line, 0, _TABLES_NAMED))
    prompt = turn.prompt("architect/storage", with_idea=False, idea=_idea_with_requests(turn))
    try:
        return any(turn.form("storage", prompt, reply_type, _STATE_TOKENS, **OPTIONAL).tables)
    except ModelError:
        return True


def _settle_kind(turn: TurnContext) -> None:
    plan = turn.plan
    most = turn.profile.libraries if stack_of(plan.language) or plan.codebase else _STACK_WITHOUT_CONVENTIONS
    details = briefing.beyond_the_gist(plan, turn.profile.idea_tokens)
    # Unless it first says how the product is used, a small model mistakes an API that it calls for the product.
    is_summarised = any(details)
    reply_type = form(
        "Kind",
        **{"input": (Line, "")} if is_summarised else {},
        kind=choice(["app with screens"] if _names_a_front_end(plan) else KINDS),
        libraries=(some(Library, 0, most), []),
    )
    topic = " ".join(requirement.text for requirement in plan.functional())
    prompt = turn.prompt(
        "architect/kind",
        details,
        topic=topic,
        libraries=most,
        programming_language=plan.language,
        is_summarised=is_summarised,
    )
    settled = turn.form("kind of product", prompt, reply_type, _ENTRY_TOKENS * (1 + most))
    plan.interface = KINDS[settled.kind]
    for library in settled.libraries:
        add_library(plan, library.name, library.reason)


def add_library(plan: Plan, name: str, reason: str) -> None:
    """Unless the stack has it or its rival, it is for another language, or the user ruled it out."""
    is_settled = any(names(each.name, name) or rivals(each.name, name) for each in plan.stack)
    is_unwanted = foreign_technologies(plan, name) or any(names(name, each) for each in refused_technologies(plan))
    if not is_settled and not is_unwanted:
        is_named = name.casefold() in " ".join([plan.idea, *plan.requests]).casefold()
        plan.add(Technology, name=name, reason=reason, verified=is_catalogued(name) or is_named)


def _choose_audiences(turn: TurnContext, known: set[str]) -> None:
    """Who may see each new kind of record. Without an answer it stays private."""
    entities = [entity for entity in owned_entities(turn.plan) if entity.id not in known]
    subjects = [Subject(entity.id, entity.table, choice(_AUDIENCES)) for entity in entities]

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.prompt("architect/audiences", tables=list(batch))

    answers = turn.each("audiences", subjects, prompt, _ENTRY_TOKENS)
    for entity in entities:
        entity.visibility = _AUDIENCES.get(answers.get(entity.id, ""), "owner")


def _add_screens(turn: TurnContext) -> None:
    plan = turn.plan
    shown = {name for screen in plan.screens for name in screen.operations}
    waiting = [operation for operation in plan.operations() if operation.operation not in shown]
    for batch in batches(waiting, _OPERATIONS_FOR_SCREENS):
        own = [operation.operation for operation in batch]
        screen_type = form("Screen", name=Text, shows=Text, calls=some(choice(own), 1, len(own)))
        reply_type = form("Screens", screens=some(screen_type, 1, min(len(own), _MOST_SCREENS)))
        functions = briefing.block("Functions:", map(notation.signature, batch))
        prompt = turn.prompt("architect/screens", [functions, f"Functions: {', '.join(own)}"])
        notes = turn.form(f"screens for {own[0]}", prompt, reply_type, 2 * _ENTRY_TOKENS * _MOST_SCREENS).screens
        # An operation that the model left out still needs a place.
        notes[0].calls += [name for name in own if not any(name in note.calls for note in notes)]
        for note in notes:
            screen = next((each for each in plan.screens if each.name.casefold() == note.name.casefold()), None)
            screen = screen or plan.add(Screen, name=note.name, shows=note.shows)
            screen.operations = list(dict.fromkeys([*screen.operations, *note.calls]))
