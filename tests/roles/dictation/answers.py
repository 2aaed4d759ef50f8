from tests.support.dictated import caller
from tests.support.replies import (
    said,
    tell,
)

REFUSAL = "I would rather not."
CALLER = 'User = Field(filled="caller")'
CODE = '"""\nimport os\n\\ {x}\'; "'


def texts(plan, *kinds):
    return [each.text for each in plan.declarations() if each.kind in kinds]


def faults(plan):
    return [each.rule for each in plan.errors() if each.rule != "never-created"]


def table(*fields, **rest):
    """As from a server that does not hold a model to the sketched names."""
    return lambda call: said(**rest)(call) | {"fields": list(fields)}


def signing_in(server, people, **more):
    tell(server, people=people or ["visitor"], sign_in=bool(people), **more)


def called_by(word, **fields):
    return lambda call: said(who=caller(call.form["properties"], word), **fields)(call)


def types_offered(call):
    options = call.form["properties"]["fields"]["items"]["anyOf"]
    return {name for option in options for name in option["properties"].get("type", {}).get("enum", ())}
