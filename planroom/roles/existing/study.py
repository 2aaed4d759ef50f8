"""The Architect is shown the map, and asks to read files and symbols until its budget is spent."""

from collections.abc import Sequence

from planroom.llm.budget import estimate
from planroom.llm.forms import Text, form, some
from planroom.llm.speaker import OPTIONAL
from planroom.plan.items import Requirement
from planroom.roles.context import TurnContext
from planroom.roles.views import Upto

_REQUEST_TOKENS, _LEAST_TO_ASK_FOR = 25, 150
_SHARE_OF_A_ROUND = 0.55  # of what is left, unless it is the last
_MAP_OF_THE_WINDOW = 1 / 7
_PROMPT_OF_THE_WINDOW = 0.6  # with all that was read; the rest is for the decisions and the changes


def _requests(turn: TurnContext, features: Sequence[Requirement], tokens: int, *, again: bool) -> list[str]:
    most = turn.profile.requests_a_look
    values = {"again": again, "most": most, "lines": tokens // 12}
    prompt = turn.about_plan("existing/look", Upto.DECISIONS, focus=[each.id for each in features], **values)
    reply = form("Look", read=some(Text, int(not again), most))
    said = turn.tried(lambda: turn.form("look", prompt, reply, _REQUEST_TOKENS * most, **OPTIONAL))
    return said.read if said else []


def read_for(turn: TurnContext, features: Sequence[Requirement]) -> list[str]:
    """Returns the files that it asked for. Each round only adds to `turn.studied`, so a server reads nothing twice."""
    plan, profile = turn.plan, turn.profile
    if not turn.code:
        return []
    is_everything = len(features) == len(plan.functional())
    topic = "\n".join([*[plan.idea, *plan.requests] * is_everything, *(each.text for each in features)])
    survey = turn.code.survey(topic, estimate)
    turn.studied = [survey.map(min(profile.map_tokens, int(turn.window * _MAP_OF_THE_WINDOW)))]
    so_far = turn.about_plan("existing/outline", Upto.PARTS, is_first=False).blocks
    room = int(turn.window * _PROMPT_OF_THE_WINDOW) - sum(estimate(forms[0]) for forms in so_far)
    left = min(profile.reading_tokens, max(room, int(turn.window * _MAP_OF_THE_WINDOW)))
    asked: list[str] = []
    for number in range(1, profile.looks + 1):
        tokens = left if number == profile.looks else int(left * _SHARE_OF_A_ROUND)
        requests = _requests(turn, features, tokens, again=number > 1)
        asked += requests
        found = survey.answers([*requests, *survey.named_documents * (number == 1)], tokens) if requests else []
        if not requests and number == 1:
            found = survey.best_passages(left)
        if found:
            turn.studied.append("\n".join(["YOU READ", *found]))
            left -= estimate(turn.studied[-1])
        if not requests or left < _LEAST_TO_ASK_FOR:
            break
    return survey.files_in(asked)
