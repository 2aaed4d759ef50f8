"""Checks on what the text says: that it is finished, new, and about the right thing."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from planroom.plan.checks.finding import WHOLE_PLAN, error, warning
from planroom.plan.model import Ask, Case, Component, Entity, File, Finding, Item, Plan, Requirement, Task, Technology
from planroom.plan.words import language_of, stems, terms, words

_PLACEHOLDER = re.compile(
    r"\b(?:TBD|FIXME|XXX)\b|\bTODO:|(?i:lorem ipsum|\bto be (?:determined|decided|defined)\b|[\[<](?:insert|your"
    r"|placeholder)\b"
    r"|^(?:todo|placeholder|string|text|description|\W*)$|^(?:task|test|component|requirement|feature|step"
    r"|risk) ?\d+\.?$"
    r"|^(?:[A-Z]{1,3}-\d{3}|T\d{3})\.?$)"
)
_CUT_OFF = re.compile(r"(?:\s(?:the|an|and|or|of|such as|because|which|e\.g\.?)|[,(]|\w\.\.\.|\w…)$")
# Phrases of the role prompts. A test holds this list to the prompt files.
PROMPT_PHRASES = (
    "you are the pm",
    "you are the architect",
    "you are the developer",
    "you are the reviewer",
    "you are qa",
    "one line of json",
    "one sentence each",
    "what to do, with a concrete input",
    "how to build it",
    "the exact result",
    "what it is responsible for",
    "why it suits this project",
    "a team plans a software project",
)
_NAME_FIELDS = ("name", "path", "request", "response", "data")


def text_fault(text: str) -> tuple[str, str] | None:
    """The rule that a piece of prose breaks, and how."""
    if _PLACEHOLDER.search(text):
        return "placeholder", f'"{text[:60]}" is a placeholder.'
    if _CUT_OFF.search(text) or text.count("(") > text.count(")"):
        return "cut-off", f'The text stops at "{text[-30:]}".'
    lowered = text.lower()
    if phrase := next((phrase for phrase in PROMPT_PHRASES if phrase in lowered), None):
        return "prompt-echo", f'"{phrase}" comes from the instructions.'
    return None


def _written_by_the_team(plan: Plan) -> Iterator[tuple[str, str, str]]:
    own_words = {ask.text for ask in plan.asks}
    for item in plan.items():
        for field in () if isinstance(item, Ask) else item.prose:
            text = getattr(item, field)
            required = field == item.prose[0] or isinstance(item, Case)
            if (text or required) and text not in own_words:
                yield item.id, field, text
    for field in ("summary", "test_strategy"):
        if text := getattr(plan, field):
            yield field, field, text


def text_is_finished(plan: Plan) -> Iterator[Finding]:
    for item_id, field, text in _written_by_the_team(plan):
        # "Todo", "string" and "/" are fine as a name, a type or a route.
        is_name = field in _NAME_FIELDS and re.fullmatch(r"(?i)todo|string|text|description|/|\{\}|\[\]|-", text)
        if not is_name and (fault := text_fault(text)):
            yield error(fault[0], item_id, fault[1], f"Write the {field} in full, about this project.")


def sameness(item: Item) -> object:
    """Equal for two items of one kind that say the same thing; None where repeats do no harm."""
    if isinstance(item, File):
        return item.path.lower()
    if isinstance(item, Component | Entity | Technology):
        return " ".join(words(item.name)) + "+" * item.name.count("+") + "#" * item.name.count("#")
    if isinstance(item, Requirement | Task | Case):
        text = item.text if isinstance(item, Requirement) else item.gist()
        denied = bool(re.search(r"\b(?:not|no|cannot)\b", text))
        # In order: "CSV to JSON" is not "JSON to CSV".
        return denied, tuple(term for word in words(text) for term in sorted(terms(word))) or text
    return None


def nothing_is_said_twice(plan: Plan) -> Iterator[Finding]:
    first: dict[object, str] = {}
    for item in plan.items():
        if (key := sameness(item)) and (twin := first.setdefault((type(item), key), item.id)) != item.id:
            yield error("duplicate", item.id, f"It says the same as {twin}.", "Say what is particular to this one.")


def language_follows_the_idea(plan: Plan) -> Iterator[Finding]:
    wanted = language_of(plan.idea)
    written = language_of(" ".join([plan.summary, *(task.detail for task in plan.tasks[:20])]))
    if wanted and written == "English" != wanted:
        yield warning(
            "wrong-language",
            WHOLE_PLAN,
            f"The idea is in {wanted}, but the plan is in English.",
            "Use a model that writes it.",
        )


def work_is_about_its_requirement(plan: Plan) -> Iterator[Finding]:
    texts = {requirement.id: requirement.text for requirement in plan.requirements}
    holders = defaultdict(list)
    for requirement in plan.functional():
        for stem in stems(requirement.text):
            holders[stem].append(requirement.id)
    work: list[Task | Case] = [*plan.tasks, *plan.tests]
    for item in work:
        own = " ".join(texts.get(requirement, "") for requirement in item.requirements).strip()
        if not own:
            continue
        if not terms(item.gist()) - terms(own):
            fix = (
                "Name the functions, data and steps." if isinstance(item, Task) else "Give a concrete input and result."
            )
            yield error("restates-requirement", item.id, "It only repeats its requirement.", fix)
        elif other := _closer_requirement(stems(item.gist()), stems(own), holders, texts):
            yield error(
                "off-topic", item.id, f"It is about {other}, not {item.requirements[0]}.", f"Write it for: {own}"
            )


def _closer_requirement(
    said: frozenset[str], own: frozenset[str], holders: dict[str, list[str]], texts: dict[str, str]
) -> str | None:
    """A requirement that the text clearly describes, while it has next to nothing that is particular to its own."""
    hits = Counter(holder for stem in sorted(said - own) for holder in holders.get(stem, ()))
    for other, particular in hits.most_common(3):
        theirs = stems(texts[other])
        mine = len(said & own - theirs)
        if particular >= 2 and particular >= 0.6 * len(theirs - own) and mine <= 0.2 * len(own - theirs):
            return other
    return None
