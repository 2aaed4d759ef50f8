"""The spec's operations: how each is reached, who may call it, what it takes and gives, and its rule."""

from collections.abc import Sequence

from planroom.outputs.data_sections import headline, limits, refusal, typed
from planroom.outputs.document import (
    Block,
    Bullets,
    Paragraph,
    Text,
    anchor,
    bullets,
    code,
    joined,
    labelled,
    paragraphs_of,
    section,
    subsections,
    table,
)
from planroom.outputs.usage import option_name, takes_uploads, way_in
from planroom.plan.model import Plan
from planroom.spec.access import roles_of
from planroom.spec.contract import ANYONE, OWNER, USER, Contract, Endpoint, Parameter, RefusalKind
from planroom.spec.conventions import PAGING
from planroom.spec.printing import signature_text
from planroom.spec.refusals import IMPLIED
from planroom.spec.types import FILE, NOTHING, type_of, type_text

_KINDS = {"http": "Routes", "command": "Commands", "schedule": "Jobs", "event": "Handlers", "function": "Functions"}
_WHO = {ANYONE: "anyone", USER: "any user", OWNER: "the owner"}
_IMPLIED = {
    "invalid": "an input is missing, mistyped or outside its limits",
    "unauthenticated": "the token or the password is not good",
    "forbidden": "the caller is not among those who may call, or names another user's record",
    "not_found": "an input names no record",
    "conflict": "a unique value is taken, or a record to be deleted is still in use",
}
_ROW_HEAD = ("ID", "Call", "Name", "Who", "Takes", "Returns")
_PAGING = {parameter.name: parameter for parameter in PAGING}


def who(contract: Contract, operation: Endpoint) -> str:
    """Nothing for a product with no accounts, and for what no user calls."""
    if not contract.accounts or (operation.via not in ("http", "command") and operation.who == [ANYONE]):
        return ""
    if operation.effect == "create" and OWNER in operation.who:
        return "any user, who then owns it"
    roles = roles_of(contract)
    return " or ".join(_WHO.get(each) or (each if each in roles else f"its {each}") for each in operation.who)


def _result(operation: Endpoint) -> Text:
    kind = "" if operation.returns == NOTHING else type_text(type_of(operation.returns))
    text = f"{operation.status or ''} {kind}".strip()
    return code(text) if text else ""


def _is_more_than_a_key(parameter: Parameter) -> bool:
    return not parameter.references or parameter.key_column != "id" or bool(limits(parameter))


def _route_inputs(operation: Endpoint) -> list[Text]:
    shown = [each for each in operation.inputs if each.place != "path" or _is_more_than_a_key(each)]
    places = {"path": "Path", "query": "Query", "body": "Form" if takes_uploads(operation) else "Body"}
    return [labelled(name, joined(typed(each) for each in shown if each.place == key)) for key, name in places.items()]


def _command_inputs(operation: Endpoint) -> Text:
    """Those of which the usage does not say all."""
    found = []
    for each in operation.inputs:
        if each.place == "argument":
            found.append(typed(each, each.wire_name.upper()))
        elif limits(each) or each.description or (each.default is not None and each.type != "bool"):
            found.append(typed(each, option_name(each)))
    return labelled("Takes", joined(found))


def _printed(operation: Endpoint) -> Text:
    if operation.returns == NOTHING:
        return ""
    if operation.returns == "str" and not operation.prints_json:
        return "Prints text"
    if operation.returns == FILE:
        return "Prints the file"
    return ["Prints ", code(type_text(type_of(operation.returns))), " as JSON"]


def _written(contract: Contract, operation: Endpoint) -> list[Text]:
    signature = code(f"{'async ' * operation.is_async}{signature_text(contract, operation)}")
    head: list[Text] = [code(way_in(operation)), signature]
    facts: list[Text] = []
    if operation.via == "function":
        head = [signature, "" if operation.binding == "method" else operation.binding]
    elif operation.via == "http":
        head[1], facts = code(operation.operation), [*_route_inputs(operation), labelled("Returns", _result(operation))]
    elif operation.via == "command":
        head[1] = "" if operation.operation == operation.name else code(operation.operation)
        facts = [_command_inputs(operation), _printed(operation)]
    else:
        head = [signature, way_in(operation)]
    over_http = operation.via == "http"
    return [
        [anchor(operation.id), " ", *joined([*head, labelled("Who", who(contract, operation))], " · ")],
        *paragraphs_of(operation.summary),
        joined(facts, " · "),
        *(refusal(contract, each, over_http=over_http) for each in operation.errors if not each.origin),
        *(f"Exit {each.code}: {each.when}" for each in operation.exits),
    ]


def _standard_inputs(contract: Contract, operation: Endpoint) -> Text:
    """A table's fields have their types under Data Models."""
    entity, found = contract.entity(operation.entity), list[Text]()
    for each in operation.inputs:
        if each.place == "path" or _is_paging(operation, each) or operation.via == "command":
            continue
        is_plain = not limits(each) or (entity and entity.column(each.name))
        found.append(code(each.wire_name + ("" if each.required else "?")) if is_plain else typed(each))
    return joined(found)


def _is_paging(operation: Endpoint, parameter: Parameter) -> bool:
    usual = _PAGING.get(parameter.name) if operation.effect == "list" else None
    return usual is not None and usual.default == parameter.default


def _standard_row(contract: Contract, operation: Endpoint) -> list[Text]:
    order = ["by ", *joined(map(code, operation.order))] if operation.order else "newest first"
    return [
        anchor(operation.id),
        "" if operation.via == "function" else code(way_in(operation)),
        code(operation.operation),
        who(contract, operation),
        _standard_inputs(contract, operation),
        joined([_result(operation), order if operation.effect == "list" else ""]),
    ]


def _group(contract: Contract, operations: list[Endpoint]) -> list[Block]:
    """The product's own come first, and the standard ones take a row each."""
    rows = [_standard_row(contract, each) for each in operations if each.origin]
    return [
        Bullets([_written(contract, each) for each in operations if not each.origin]),
        *table(_ROW_HEAD, rows),
    ]


def _classes(contract: Contract) -> list[Block]:
    methods: dict[str | None, list[list[Text]]] = {}
    for operation in contract.endpoints:
        if operation.binding:
            methods.setdefault(operation.entity, []).append(_written(contract, operation))
    blocks: list[Block] = []
    for each in contract.entities:
        if each.kind == "class":
            blocks += [Paragraph(headline(each)), Paragraph(labelled("Attributes", joined(map(typed, each.columns))))]
            blocks.append(Bullets(methods.get(each.id, [])))
    return blocks


def _implied_refusals(contract: Contract, operations: list[Endpoint]) -> Text:
    """That a plain function rejects an input of the wrong type goes without saying."""
    checked = [
        each
        for each in operations
        if each.via in ("http", "command") or each.origin or (each.entity and not each.binding)
    ]
    codes = {refused.code for operation in checked for refused in operation.errors if refused.origin == IMPLIED}
    over_http, found = any(each.via == "http" for each in checked), list[Text]()
    for kind in contract.refusals:
        if kind.code in codes:
            found.append([code(f"{kind.status} {kind.name}" if over_http else kind.name), f" if {_IMPLIED[kind.code]}"])
    return ["A call is refused with ", *joined(found, "; "), "."] if found else ""


def _conventions(contract: Contract, operations: list[Endpoint], kinds: Sequence[RefusalKind] = ()) -> list[Text]:
    """What holds for many operations, and what each of these kinds of refusal means, said once."""
    found: list[Text] = []
    if roles := roles_of(contract):
        found.append(f"Roles: {', '.join(roles)}. A new user has the first.")
    standard = {each.effect: each for each in operations if each.origin}
    for effect in ("register", "login", "logout", "notify"):
        if operation := standard.get(effect):
            found.append([code(operation.operation), ": ", operation.summary])
    if "list" in standard:
        paging = joined(map(typed, PAGING), " and ")
        found.append(["A list with no rule of its own is filtered by the inputs given, and paged by ", *paging, "."])
    if "update" in standard:
        found.append("An update with no rule of its own changes only the fields given.")
    found += [[code(kind.name), ": ", kind.summary] for kind in kinds if kind.summary]
    found.append(_implied_refusals(contract, operations))
    if any(each.via == "command" and each.errors for each in operations):
        cases = "Outside the cases that have an exit code of their own, a" if any(e.exits for e in operations) else "A"
        found.append(f"{cases} command that refuses exits 2, and says why on stderr.")
    return [line for line in found if line]


def calls(contract: Contract, operations: list[Endpoint]) -> list[Block]:
    """What the declarations of some operations leave unsaid. That of a plain function says it all."""
    shown = [each for each in operations if each.origin or each.via in ("http", "command")]
    if not shown:
        return []
    rows, conventions = [_standard_row(contract, each) for each in shown], _conventions(contract, shown)
    if any(each.errors for each in shown):
        body = code('{"error": "not_found", "message": "…"}')
        conventions.append(["The refusals in its docstring hold too. Each is told as in ", body, "."])
    if roles_of(contract)[1:] and any(each.effect == "register" for each in shown):
        conventions.append(
            "Also write a command for the operator that takes EMAIL ROLE, and gives that user the role. "
            "`verify` runs it, as its --grant, for each test that needs a role."
        )
    return [*table(_ROW_HEAD, rows), *([bullets(conventions)] if conventions else [])]


def api_design(plan: Plan) -> list[Block]:
    contract, groups = plan.contract, dict[str, list[Block]]()
    for via, name in _KINDS.items():
        if operations := [each for each in contract.endpoints if each.via == via and not each.binding]:
            groups[name] = _group(contract, operations)
    if classes := _classes(contract):
        groups["Classes"] = classes
    blocks = next(iter(groups.values())) if len(groups) == 1 else subsections(groups)
    is_api = plan.interface == "library" or bool(groups.keys() & {"Routes", "Commands"})
    conventions = section(
        "Conventions", bullets(_conventions(contract, contract.endpoints, contract.refusals)), level=3
    )
    return section("API Design" if is_api else "Operations", *blocks, *conventions)
