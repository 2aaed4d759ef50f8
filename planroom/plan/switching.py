"""Puts one technology in the place of another."""

from planroom.plan.amend import remove
from planroom.plan.checks.coverage import foreign_technologies
from planroom.plan.model import Ask, Item, Plan, Technology
from planroom.plan.technologies import family, name_pattern, named_in, names, rivals


def _replaced(text: str, old: str, new: str) -> str:
    """A short name in lower case, such as "go", is left as the ordinary word that it may be."""
    return name_pattern(old).sub(lambda found: found[0] if len(old) < 5 and found[0].islower() else new, text)


def _reword(item: Item, old: str, new: str) -> None:
    for field in item.prose:
        if field != "path":
            setattr(item, field, _replaced(getattr(item, field), old, new))


def switch_technology(plan: Plan, name: str) -> None:
    """Puts a technology in the place of its rivals, in the stack and wherever the text names them."""
    known = named_in(name)[0]
    overruled = [ask for ask in plan.asks if ask.kind == "technology" and rivals(name, ask.text)]
    replaced = rivals(name, ", ".join([*(t.name for t in plan.stack), *(ask.text for ask in overruled)]))
    remove(plan, {r.id for r in plan.requirements if {ask.id for ask in overruled} & set(r.asks)})
    for ask in overruled:
        ask.fate = "excluded"
    if known.name not in [plan.language, *(technology.name for technology in plan.stack)]:
        plan.add(Ask, text=known.name, kind="technology")
    for technology in plan.stack:
        if rivals(name, technology.name):
            technology.name, technology.reason = known.name, ""  # the old reason was for the old choice
            technology.origin = ""
    for old in replaced:
        plan.drop({snippet.id for snippet in plan.snippets if old.lower() in snippet.code.lower()})
        plan.summary = _replaced(plan.summary, old, known.name)
        plan.assumptions = [line for line in plan.assumptions if not names(line, old)]
        for item in plan.items():
            if not isinstance(item, Ask):
                _reword(item, old, known.name)
    switches = known.category == "language" or (
        known.category in ("server", "runtime") and family(known.language) != family(plan.language)
    )
    if plan.language and switches and known.language != plan.language:
        _switch_language(plan, known.language)


def _switch_language(plan: Plan, language: str) -> None:
    plan.language, plan.test_tools, plan.layout = language, [], {}
    setup = {task.id for task in plan.tasks if not task.requirements and not task.origin}
    foreign = {technology.id for technology in plan.stack if foreign_technologies(plan, technology.name)}
    remove(plan, setup | foreign | {file.id for file in plan.files if not file.origin})
    if not any(names(technology.name, language) for technology in plan.stack):
        plan.add(Technology, name=language)
