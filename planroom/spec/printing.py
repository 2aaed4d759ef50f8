"""Writes a contract, or a part of one, in the spec's notation. Compiling the text gives the same contract."""

import keyword
import textwrap
from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from planroom.spec.access import roles_of
from planroom.spec.api import Api, Listed
from planroom.spec.contract import (
    ANYONE,
    Case,
    Column,
    Contract,
    Endpoint,
    Entity,
    Parameter,
    Refusal,
    RefusalKind,
    Shorthand,
    Step,
    Value,
)
from planroom.spec.conventions import PASSWORD_HASH, ROLE, summary_of
from planroom.spec.fields import PLACES
from planroom.spec.functions import VIAS, path_inputs, usual_place, usual_status
from planroom.spec.given import usual_token
from planroom.spec.names import snake
from planroom.spec.references import BYTES, LENGTH, marked, referred
from planroom.spec.scope import USUAL_REFUSALS, pythons_own
from planroom.spec.types import OPTIONAL, SIZED_INTEGERS, Type, string_text, type_of
from planroom.spec.types import type_text as type_text
from planroom.spec.values import field_type, limits_of

_BASES = {"table": "(Table)", "value": "(Value)", "settings": "(Settings)", "class": ""}
_DECORATORS = {via: name for name, via in VIAS.items()}
_MAKERS = {place: name for name, place in PLACES.items()}
_WIDTH = 120


def value_text(value: JsonValue) -> str:
    if path := referred(value):
        return path
    if isinstance(value, dict):
        if marked(value, LENGTH):
            return f"len({value_text(value[LENGTH])})"
        if marked(value, BYTES):
            return repr(bytes.fromhex(str(value[BYTES])))
        return "{" + ", ".join(f"{value_text(key)}: {value_text(entry)}" for key, entry in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(value_text, value)) + "]"
    if isinstance(value, str):
        is_filler = len(value) > _WIDTH // 4 and len(set(value)) == 1
        return f"{string_text(value[0])} * {len(value)}" if is_filler else string_text(value)
    return repr(value)


def _indented(lines: Sequence[str]) -> str:
    return textwrap.indent("\n".join(lines), "    ")


def docstring_text(*paragraphs: str) -> str:
    text = "\n\n".join(filter(None, paragraphs)).replace("\\", "\\\\").replace('""', '"\\"')
    return f'"""{text}\n"""' if "\n" in text or text.endswith('"') else f'"""{text}"""' if text else ""


def listed_text(listed: Listed) -> str:
    media_type = f" as {listed.media_type}" if listed.media_type else ""
    body = f" ({type_text(type_of(listed.body))}{media_type})" if listed.body else ""
    head = f"{listed.status}{body}: "
    if len(head + listed.when) <= _WIDTH - 4 or ":" in listed.when:  # a line with a label would end it
        return (head + listed.when).rstrip()
    return textwrap.fill(listed.when, _WIDTH - 4, initial_indent=head, break_long_words=False, break_on_hyphens=False)


def _docstring(contract: Contract, item: Entity | Endpoint, summary: str, refusals: list[Refusal]) -> list[str]:
    lines = [f"Assumed: {text}" for text in item.assumed]
    lines += [f"{contract.refusal(each.code).name}: {each.when}" for each in refusals if not each.origin]
    lines += [f"Exit {each.code}: {each.when}" for each in getattr(item, "exits", ())]
    lines += map(listed_text, getattr(item, "listed", ()))
    return [text] if (text := docstring_text(summary, "\n".join(lines))) else []


def _options(contract: Contract, field: Value) -> dict[str, str]:
    found: dict[str, JsonValue] = limits_of(field) | {"style": getattr(field, "style", "") or None}
    found |= {"alias": field.alias or None, "description": field.description or None}
    found["examples"] = None if field.sample is None else [field.sample]
    if isinstance(field, Column):
        is_filled = field.filled_by not in ("input", "default", "id")
        found |= {"filled": field.filled_by if is_filled else None, "unique": field.unique or None}
        found |= {"hidden": field.secret or None, "on_create": False if field.filled_by == "default" else None}
        found["on_update"] = None if field.on_update else False
        found["on_delete"] = None if field.on_delete == "refuse" else field.on_delete
        found[f"{field.only}_only"] = bool(field.only) or None
    options = {name: value_text(value) for name, value in found.items() if value is not None}
    if len(field.description) > _WIDTH:  # in parts, which a formatter can put on lines of their own
        parts = textwrap.wrap(field.description, _WIDTH - 30, drop_whitespace=False, break_on_hyphens=False)
        options["description"] = " ".join(map(string_text, parts))
    if isinstance(field, Parameter) and (table := contract.entity(field.references)) and _needs_names(field, table):
        options["names"] = f"{table.name}.{field.key_column}"
    return options


def _needs_names(parameter: Parameter, table: Entity) -> bool:
    return parameter.key_column != "id" or not parameter.name.endswith("_id")


def field_text(contract: Contract, field: Value, maker: str = "Field") -> str:
    name, kind, table = field.name, field_type(field), contract.entity(field.references)
    is_plain_input = isinstance(field, Parameter) and table and name == f"{snake(table.name)}_id"
    if table and not is_plain_input and not (isinstance(field, Parameter) and _needs_names(field, table)):
        stem = name.removesuffix("_id")
        name = stem if stem.isidentifier() and not keyword.iskeyword(stem) and not stem.endswith("_id") else name
        kind = Type(OPTIONAL, (Type(table.name),)) if kind.name == OPTIONAL else Type(table.name)
    may_be_left_out = not field.required and getattr(field, "nullable", None) is not None
    default = value_text(field.default) if field.default is not None or may_be_left_out else ""
    options = ({"default": default} if default else {}) | _options(contract, field)
    if kind.bare.name == "int" and field.format in SIZED_INTEGERS.values():
        sized = Type("int", limits=(("format", field.format),))
        kind = Type(OPTIONAL, (sized,)) if kind.name == OPTIONAL else sized
        del options["format"]
    if options.keys() - {"default"} or maker != "Field":
        default = f"{maker}({', '.join(f'{option}={value}' for option, value in options.items())})"
    return f"{name}: {type_text(kind)}" + (f" = {default}" if default else "")


def _is_written(contract: Contract, entity: Entity, column: Column) -> bool:
    if entity is contract.users() and column.name in (PASSWORD_HASH, *[ROLE] * bool(roles_of(contract))):
        return False
    return column != Column(name="id", type="int", filled_by="id")


def entity_text(contract: Contract, entity: Entity, methods: Sequence[Endpoint] = ()) -> str:
    fields = [field_text(contract, each) for each in entity.columns if _is_written(contract, entity, each)]
    constraints = [f"unique({', '.join(map(value_text, names))})" for names in entity.unique_together]
    constraints += [f"check({value_text(check.text)})" for check in entity.checks]
    groups = [_docstring(contract, entity, entity.summary, entity.rules), fields, constraints]
    groups += [[operation_text(contract, method)] for method in methods]
    base = '(Value, extra="forbid")' if entity.is_closed else _BASES[entity.kind]
    return f"class {entity.name}{base}:\n" + ("\n\n".join(_indented(g) for g in groups if g) or "    ...")


def refusal_text(kind: RefusalKind) -> str:
    lines = [*filter(None, [docstring_text(kind.summary)]), f"status = {kind.status}"]
    return f"class {kind.name}(Refusal):\n{_indented(lines)}"


def _call_text(name: str, given: Sequence[str], options: dict[str, JsonValue]) -> str:
    def shown(option: str, value: JsonValue) -> str:
        is_one = option in ("who", "order") and isinstance(value, list) and len(value) == 1
        return f"{option}={value_text(value[0] if is_one and isinstance(value, list) else value)}"

    return f"{name}({', '.join([*given, *(shown(option, value) for option, value in options.items())])})"


def shorthand_text(shorthand: Shorthand) -> str:
    effects = [value_text(" ".join(shorthand.effects))] if shorthand.effects else []
    if shorthand.declaration == f"standard({''.join(shorthand.tables)})":  # its name is what it keeps its ID by
        effects = []
    return _call_text(shorthand.function, [*shorthand.tables, *effects], shorthand.options)


def api_text(api: Api) -> str:
    said: dict[str, JsonValue] = {"fixed": api.is_fixed, "base": api.base, "version": api.version, "token": api.token}
    options = [f"{name}={value_text(value)}" for name, value in said.items() if value]
    options += [f"errors={type_text(type_of(api.errors))}"] if api.errors else []
    options += [f"errors_as={value_text(api.errors_as)}"] if api.errors_as else []
    return f"api({', '.join(options)})"


def _decorators(contract: Contract, operation: Endpoint) -> Iterator[str]:
    api, is_route = contract.api or Api(), operation.via == "http"
    says_who = operation.who != [ANYONE] or (is_route and (contract.accounts or api.token))
    usual = usual_token(api, contract.accounts.scheme if contract.accounts else "")
    options: dict[str, JsonValue] = {
        "who": [*operation.who] if says_who else None,
        "status": operation.status if operation.status != usual_status(operation) else None,
        "does": operation.effect if operation.effect != "custom" else None,
        "order": [*operation.order] or None,
        "json": operation.prints_json or None,
        "takes": operation.takes or None,
        "gives": operation.gives or None,
        "token": operation.token if is_route and operation.token != usual else None,
        "needs": [*operation.requirements] or None,
    }
    options = {name: value for name, value in options.items() if value is not None}
    if operation.via != "function" or options or (operation.name.startswith("test_") and not operation.binding):
        name = f"{operation.method} {operation.name.removeprefix(api.base)}" if is_route else operation.name
        way_in = [] if operation.via == "function" else [value_text(name)]
        yield "@" + _call_text(_DECORATORS[operation.via], way_in, options)
    if operation.binding not in ("", "method"):
        yield f"@{operation.binding}"


def input_text(contract: Contract, operation: Endpoint, parameter: Parameter) -> str:
    is_usual = parameter.place == usual_place(operation) and parameter.wire_name not in path_inputs(operation.name)
    return field_text(contract, parameter, "Field" if is_usual else _MAKERS.get(parameter.place, "Field"))


def _parameters(contract: Contract, operation: Endpoint) -> list[str]:
    found = {"": [], "staticmethod": [], "classmethod": ["cls"]}.get(operation.binding, ["self"])
    has_default = False
    for parameter in operation.inputs:
        text = input_text(contract, operation, parameter)
        is_named = parameter.place == "keyword" or (parameter.place == "option" and parameter.required)
        if (is_named or (has_default and " = " not in text)) and "*" not in found:
            if is_named or operation.via == "http":
                found.append("*")
            else:
                text += " = Field()"  # Python wants a default here, and a * would change how it is given
        has_default = has_default or " = " in text
        found.append(text)
    return found


def signature_text(contract: Contract, operation: Endpoint) -> str:
    """On one line, with no `def`."""
    parameters = ", ".join(_parameters(contract, operation))
    return f"{operation.operation}({parameters}) -> {type_text(type_of(operation.returns))}"


def operation_text(contract: Contract, operation: Endpoint) -> str:
    opening = f"{'async ' * operation.is_async}def {operation.operation.rpartition('.')[2]}("
    parameters, closing = _parameters(contract, operation), f") -> {type_text(type_of(operation.returns))}:"
    head = opening + ", ".join(parameters) + closing
    if len(head) > _WIDTH:
        head = "\n".join([opening, *(f"    {each}," for each in parameters), closing])
    entity = contract.entity(operation.entity)
    usual = summary_of(operation.effect, entity, operation.order) if entity and operation.effect != "custom" else ""
    body = _docstring(contract, operation, "" if operation.summary == usual else operation.summary, operation.errors)
    return "\n".join([*_decorators(contract, operation), head, _indented(body or ["..."])])


def _expression(step: Step) -> str:
    given = [f"{name}={value_text(value)}" for name, value in step.arguments.items()]
    if step.do in ("file", "run"):
        return f"{step.do}({', '.join(value_text(step.arguments[name]) for name in sorted(step.arguments))})"
    if step.do == "user":
        return f"user({', '.join([*([value_text(step.role)] if step.role else []), *given])})"
    if step.do == "impostor":
        return f"impostor({step.actor})"
    if step.do == "together":
        calls = ", ".join(_expression(each).removeprefix("await ") for each in step.calls)
        return f"{'await ' * step.is_async}{'together' if step.calls[1:] else 'attempt'}({calls})"
    if step.do == "name":
        return value_text(step.left)
    given += [f"**{value_text(step.extra)}"] if step.extra else []
    callee = step.call.removesuffix(".__init__")
    if step.on or step.actor:
        callee = f"{step.on or step.actor}.{step.call.rpartition('.')[2]}"
    return f"{'await ' * step.is_async}{callee}({', '.join(given)})"


def step_text(contract: Contract, step: Step) -> str:
    """Its lines, without the indentation of any block that it is in."""
    if step.do == "assert":
        left = value_text(step.left)
        claims = {"is true": left, "is false": f"not {left}"}
        return f"assert {claims.get(str(step.test)) or f'{left} {step.test} {value_text(step.right)}'}"
    if step.do == "enter":
        return f"{'async ' * step.is_async}with {step.on}{f' as {step.save}' if step.save else ''}:"
    operation = contract.operation(step.call)
    text = _expression(step).removesuffix("()" if operation and operation.binding == "property" else "")
    text = f"{step.save} = {text}" if step.save else text
    return f"with raises({contract.refusal(step.error).name}):\n    {text}" if step.error else text


def steps_text(contract: Contract, steps: Sequence[Step]) -> str:
    lines, depth = list[str](), 0
    for place, step in enumerate(steps):
        if step.do != "leave":
            lines.append(textwrap.indent(step_text(contract, step), "    " * depth))
        elif steps[place - 1].do == "enter":
            lines.append("    " * depth + "pass")
        depth += (step.do == "enter") - (step.do == "leave")
    return "\n".join(lines)


def case_text(contract: Contract, case: Case) -> str:
    called = filter(None, map(contract.operation, case.tested()))
    implied = list(dict.fromkeys(key for operation in called for key in operation.requirements))
    needs = [f"@needs({', '.join(map(value_text, case.requirements))})"] if case.requirements != implied else []
    body = [*filter(None, [docstring_text(case.given), steps_text(contract, case.steps)])]
    head = f"{'async ' * any(step.is_async for step in case.steps)}def {case.name}():"
    return "\n".join([*needs, head, _indented(body or ["..."])])


def _declared_refusals(contract: Contract) -> list[RefusalKind]:
    named = {each.code for operation in contract.endpoints for each in operation.errors}
    unsaid = [*USUAL_REFUSALS, *(pythons_own(each.name) for each in contract.refusals if each.code in named)]
    return [kind for kind in contract.refusals if kind not in unsaid]


def declarations(contract: Contract) -> list[str]:
    """The text of each, in the order in which they were written."""
    methods: dict[str | None, list[Endpoint]] = {}
    for operation in contract.endpoints:
        methods.setdefault(operation.entity if operation.binding else None, []).append(operation)
    found = [(0, api_text(contract.api))] if contract.api else []
    found += [(0, refusal_text(kind)) for kind in _declared_refusals(contract)]
    found += [(each.line, shorthand_text(each)) for each in contract.shorthands if each.function == "accounts"]
    written = [entity for entity in contract.entities if not entity.origin]
    found += [(each.line, entity_text(contract, each, methods.get(each.id, []))) for each in written]
    found += [(each.line, shorthand_text(each)) for each in contract.shorthands if each.function != "accounts"]
    found += [(each.line, operation_text(contract, each)) for each in methods.get(None, []) if not each.origin]
    found += [(case.line, case_text(contract, case)) for case in contract.tests if not case.origin]
    return [text for _, text in sorted(found, key=lambda pair: pair[0])]


def joined(title: str, summary: str, texts: Sequence[str]) -> str:
    """A whole file. Declarations of one line stand together."""
    text, is_short = docstring_text(title or ("Untitled" if summary else ""), summary), False
    for each in texts:
        was_short, is_short = is_short, "\n" not in each
        text += ("\n" if was_short and is_short else "\n\n\n") + each
    return text.lstrip("\n") + "\n"


def spec_text(contract: Contract) -> str:
    return joined(contract.title, contract.summary, declarations(contract))
