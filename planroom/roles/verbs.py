"""Finds the separate actions in a requirement. Left to itself, a small model often stops after the first."""

import re
from collections.abc import Iterable, Mapping, Sequence

from planroom.llm.budget import Prompt
from planroom.llm.forms import Text, some
from planroom.plan.conventions import usual_names
from planroom.plan.model import Requirement
from planroom.roles.context import Subject, TurnContext

MOST_ACTIONS = 6  # for one requirement: enough for the five standard effects
_VERB_TOKENS = 20


def _standard_effects(words: Iterable[str]) -> list[str]:
    effects = {verb: effect for effect, verbs in usual_names().verbs.items() for verb in verbs}
    return list(dict.fromkeys(effects[word] for word in words if word in effects))


def _quoted_verbs(turn: TurnContext, requirements: Sequence[Requirement]) -> dict[str, list[str]]:
    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.prompt("architect/verbs", with_idea=False, subjects=batch)

    subjects = [Subject(r.id, "", some(Text, 1, MOST_ACTIONS), r.text) for r in requirements]
    said = turn.each("verbs", subjects, prompt, _VERB_TOKENS)
    verbs = {key: dict.fromkeys(verb.casefold() for verb in own) for key, own in said.items()}
    return {r.id: [verb for verb in verbs.get(r.id, ()) if verb in r.text.casefold()] for r in requirements}


def quoted_actions(turn: TurnContext, requirements: Sequence[Requirement]) -> dict[str, list[str]]:
    """By ID, the verbs that the model quotes; or, where data is stored, the standard effects that those name.

    The model quotes too many, and there each extra function would bring a query and a table of its own.
    """
    features = [each for each in requirements if not each.is_rule]
    if not turn.plan.stores_data:
        return _quoted_verbs(turn, features)
    # No answer could give the others a second effect, so their call is saved.
    worth_asking = [r for r in features if len(_standard_effects(re.findall(r"\w+", r.text.casefold()))) > 1]
    return {key: _standard_effects(verbs) for key, verbs in _quoted_verbs(turn, worth_asking).items()}
