"""Another stack, language or kind of product."""

from planroom.llm.forms import choice, form
from planroom.llm.replies import read_word
from planroom.llm.speaker import OPTIONAL
from planroom.plan import amend, converting
from planroom.plan.checks.coverage import chosen_technologies
from planroom.plan.items import Ask, Requirement, Technology
from planroom.plan.model import Interface
from planroom.plan.technologies import named_in, names
from planroom.roles import kinds, repair
from planroom.roles.context import TurnContext
from planroom.roles.supplying import supply
from planroom.spec.contract import Via

_STARTED_BY_PEOPLE = ("http", "cli", "library", "ui")
_OTHER, _NONE, _SENTENCE_TOKENS = "other", "none of these", 220
_PURPOSES = {"server": "server", "front end": "pages", "toolkit": "windows"}  # by a known technology's category


def switch_stack(turn: TurnContext, name: str, note: str) -> None:
    """What the user chose before stops binding the team once their request has taken it out."""
    plan = turn.plan
    language = next((known.name for known in named_in(name) if known.category == "language"), plan.language)
    if language == plan.language:
        turn.tried(lambda: supply(turn, None, note))
    else:
        outdated = [each.id for each in plan.requirements if plan.language and names(each.text, plan.language)]
        amend.clear_design(plan)
        plan.language = language
        repair.mend(turn, dict.fromkeys(outdated, note))
    stack = ", ".join([plan.language, *(technology.name for technology in plan.stack)])
    for ask in plan.asks:
        is_settled = plan.components or any(known.language for known in named_in(ask.text))
        if ask.kind == "technology" and is_settled and not names(stack, ask.text):
            ask.fate = "excluded"
    for known in named_in(name):
        if known.name not in chosen_technologies(plan):
            plan.add(Ask, text=known.name, kind="technology")


def switch_interface(turn: TurnContext, interface: Interface, note: str) -> None:
    """The parts and the work are laid out afresh. Whatever does not follow from the kind of product stays."""
    plan = turn.plan
    plan.interface = interface
    kind = kinds.ask(turn, interface) or kinds.Kind(interface, has_routes=interface == "http")
    kinds_notes = [name for name in plan.concerns if name in kinds.NOTES_OF_A_FORM and name not in kind.notes]
    plan.concerns = list(dict.fromkeys([*(name for name in plan.concerns if name not in kinds_notes), *kind.notes]))
    decisions = [each.id for each in plan.decisions if each.by == "architect" and each.concern not in kinds_notes]
    needless = [each for each in plan.stack if not _is_still_needed(turn, each, kind)]
    stack = [each.id for each in plan.stack if each not in needless and kind.language in ("", plan.language)]
    for ask in plan.asks:
        if ask.kind == "technology" and any(names(each.name, ask.text) for each in needless):
            ask.fate = "excluded"
    amend.clear_design(plan, but=[*decisions, *stack])
    via: Via = "http" if kind.has_routes else "command" if interface == "cli" else "function"
    if interface in _STARTED_BY_PEOPLE and converting.can_carry_over(plan, via):
        converting.carry_over(plan, via)
    else:
        converting.keep_only_data(plan, via)
    constraints = _about_the_kind(turn)
    for ask in plan.asks:
        ask.is_amended = ask.is_amended or any(ask.id in each.asks for each in constraints)
    reread = decisions if turn.profile.reads_the_notation else []  # a smaller model only spoils them
    repair.mend(turn, dict.fromkeys([*(each.id for each in constraints), *reread], note))


def _about_the_kind(turn: TurnContext) -> list[Requirement]:
    """The constraints to mend. Given any other, a smaller model writes the request in its place."""
    constraints = [each for each in turn.plan.requirements if each.kind == "constraint"]
    if turn.profile.reads_the_notation or not constraints:
        return constraints
    texts = [*(each.text for each in constraints), _NONE]
    prompt, reply = turn.prompt("pm/opening", texts=texts), form("Opening", sentence=choice(texts))
    said = turn.tried(lambda: turn.form("old kind", prompt, reply, _SENTENCE_TOKENS, **OPTIONAL))
    return [each for each in constraints if said and each.text == said.sentence]


def _is_still_needed(turn: TurnContext, technology: Technology, kind: kinds.Kind) -> bool:
    """Asked whether the new product needs it, a model under 12B guesses. It does know what the thing is for."""
    has_screens = kind.interface == "ui"
    needs = {
        "server": kind.has_routes,
        "pages": has_screens,
        "windows": has_screens and not kind.has_routes,
        "terminal": kind.interface == "cli",
        _OTHER: True,
    }

    def read(reply: str) -> str:
        return read_word(list(needs), reply.lower().replace("web ", ""))

    if category := next((known.category for known in named_in(technology.name)), ""):
        return needs[_PURPOSES.get(category, _OTHER)]
    prompt = turn.prompt("architect/purpose", technology=technology)
    return needs[turn.word(f"purpose of {technology.id}", prompt, read) or _OTHER]
