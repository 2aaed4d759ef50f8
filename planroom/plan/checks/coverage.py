"""Checks that the plan covers the idea, and that each requirement is carried through."""

from collections.abc import Iterator

from planroom.plan.asks import excluded_subject
from planroom.plan.checks.finding import WHOLE_PLAN, error, warning
from planroom.plan.model import Ask, Finding, Item, Plan
from planroom.plan.order import traces
from planroom.plan.technologies import family, named_in, names
from planroom.plan.words import affirms, mentions


def wanted_asks(plan: Plan) -> list[Ask]:
    return [ask for ask in plan.asks if ask.fate == "wanted"]


def asks_reach_requirements(plan: Plan) -> Iterator[Finding]:
    reached = {ask for requirement in plan.requirements for ask in requirement.asks}
    for ask in wanted_asks(plan):
        # A goal only names the product, which the plan as a whole answers.
        if ask.id not in reached and ask.kind != "goal":
            yield error("ask-missing", ask.id, f'No requirement covers "{ask.text}".', "Write a requirement for it.")


def ask_put_out_of_scope(plan: Plan, entry: str) -> Ask | None:
    """The ask that an out-of-scope entry would take away from the user, if any."""
    if any(ask.kind == "exclusion" and mentions(entry, excluded_subject(ask.text)) for ask in plan.asks):
        return None
    return next((a for a in wanted_asks(plan) if mentions(entry, a.text) or mentions(a.text, entry)), None)


def exclusion_broken_by(plan: Plan, item: Item) -> Ask | None:
    for ask in plan.asks:
        if ask.kind == "exclusion":
            subject = excluded_subject(ask.text)
            # Where the user's own asks use the same words, the words prove nothing.
            if affirms(item.gist(), subject) and not any(affirms(a.text, subject) for a in wanted_asks(plan)):
                return ask
    return None


def scope_follows_the_idea(plan: Plan) -> Iterator[Finding]:
    for entry in plan.out_of_scope:
        if ask := ask_put_out_of_scope(plan, entry):
            yield error(
                "ask-excluded", ask.id, f'"{entry}" is out of scope, but was asked for.', "Bring it into scope."
            )
    if any(ask.kind == "exclusion" for ask in plan.asks):
        for item in [*plan.functional(), *plan.stack]:
            if ask := exclusion_broken_by(plan, item):
                yield error("exclusion-built", item.id, f'The user said "{ask.text}".', "Leave that part out.")


def qualities_can_be_verified(plan: Plan) -> Iterator[Finding]:
    for requirement in plan.requirements:
        if requirement.kind == "non_functional" and requirement.verify in ("", requirement.text):
            yield error(
                "no-verification", requirement.id, "Nothing says how to verify it.", "Name what to run or measure."
            )


def named_stack_is_kept(plan: Plan) -> Iterator[Finding]:
    for ask in plan.asks:
        if ask.kind == "technology" and not any(
            names(name, ask.text) for name in [plan.language, *(t.name for t in plan.stack)]
        ):
            yield error(
                "stack-dropped", ask.id, f"The user named {ask.text}, but the stack lacks it.", "Add it to the stack."
            )


def foreign_technologies(plan: Plan, name: str) -> list[str]:
    """Technologies in `name` that belong to a language which the plan does not use."""
    chosen = [plan.language, *(ask.text for ask in plan.asks if ask.kind == "technology")]
    chosen += plan.codebase.stack if plan.codebase else []
    used = {family(known.language) for text in chosen for known in named_in(text)}
    if any(known.category == "front end" for technology in plan.stack for known in named_in(technology.name)):
        used.add("JavaScript")
    return [k.name for k in named_in(name) if k.language and family(k.language) not in used] if plan.language else []


def stack_fits_the_language(plan: Plan) -> Iterator[Finding]:
    for technology in plan.stack:
        for name in foreign_technologies(plan, technology.name):
            yield warning(
                "stack-mixed", technology.id, f"{name} is not for {plan.language}.", "Replace it, or plan for both."
            )


def _untraced(plan: Plan, section: str, noun: str) -> Iterator[Finding]:
    links = traces(plan)
    for requirement in plan.functional():
        if not getattr(links[requirement.id], section):
            yield error(f"no-{noun}", requirement.id, f"It has no {noun}.", f"Give it a {noun}.")


def requirements_have_components(plan: Plan) -> Iterator[Finding]:
    return _untraced(plan, "components", "component")


def requirements_have_tasks(plan: Plan) -> Iterator[Finding]:
    return _untraced(plan, "tasks", "task")


def requirements_have_tests(plan: Plan) -> Iterator[Finding]:
    return _untraced(plan, "tests", "test")


def empty_sections(plan: Plan) -> list[str]:
    sections = "summary requirements stack components flows files tasks endpoints"
    sections += " test_strategy tests acceptance test_tools"
    return [name for name in sections.split() if not getattr(plan, name)]


def sections_are_filled(plan: Plan) -> Iterator[Finding]:
    if not plan.functional():
        yield error("nothing-to-build", WHOLE_PLAN, "There is no functional requirement.", "Say what the product does.")
    for name in empty_sections(plan):
        yield warning(
            "empty-section", WHOLE_PLAN, f"The {name} section is empty.", "Fill it in, if the product needs it."
        )
