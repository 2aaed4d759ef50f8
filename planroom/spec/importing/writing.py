"""The whole spec, with what it does not hold in comments."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

from planroom.errors import UsageError
from planroom.spec.api import Api
from planroom.spec.contract import USERS, Contract, Endpoint, Entity, RefusalKind
from planroom.spec.importing.document import Document, Node, ReadFile, Unheld
from planroom.spec.importing.naming import prose
from planroom.spec.importing.routes import operations_in, read_routes
from planroom.spec.importing.schemas import Record, Schemas
from planroom.spec.importing.security import Security
from planroom.spec.printing import api_text, entity_text, joined, operation_text, refusal_text
from planroom.spec.routes import is_path
from planroom.spec.source import MOST_CHARS
from planroom.spec.types import NOTHING, type_of, type_text
from planroom.text import one_line

_WIDTH = 118
_ROOM = MOST_CHARS * 4 // 5  # the rest is for wrapping long lines, and for a plan's own declarations


@dataclass
class Imported:
    text: str
    operations: int
    unheld: list[Unheld]


def is_description(data: object) -> bool:
    return isinstance(data, dict) and ("openapi" in data or "swagger" in data)


def _require_a_known_version(root: Node, name: str) -> None:
    if not root:
        raise UsageError(f"{name} is empty. Name the API's main file.")
    if not is_description(root.value):
        raise UsageError(f"{name} is no OpenAPI file: it has no `openapi` or `swagger` key. Name the API's main file.")
    version = root.text("openapi") or root.text("swagger")
    if version.split(".")[:2] not in (["3", "0"], ["3", "1"], ["2", "0"], ["3"], ["2"]):
        raise UsageError(
            f"{name} has version {one_line(version)[:20] or 'none'}. Convert it to OpenAPI 3.1, 3.0 or Swagger 2.0."
        )


def _base(root: Node) -> str:
    """The path of the first server. Where the API is hosted is no part of it."""
    servers = root.get("servers", list).entries()
    paths = [root.text("basePath")]
    for server in servers:
        url, variables = str(server.peek("url").value or ""), server.peek("variables")
        for name in variables.value if isinstance(variables.value, dict) else ():
            url = url.replace(f"{{{name}}}", str(variables.peek(name).peek("default").value or ""))
        try:
            paths.append(urlsplit(url if url.startswith("/") or "//" in url else f"//{url}").path.rstrip("/"))
        except ValueError:
            paths.append("")
        if paths[-1] != paths[1]:
            server.leave("A spec has one base path, which is the first server's")
        server.leave("Only its path is kept", "servers")
    base = paths[bool(servers)].rstrip("/")
    if base and (not is_path(base) or "{" in base):
        root.peek("servers" if servers else "basePath").leave("Its path is not a plain one, so the routes have no base")
        return ""
    return base


def _share_the_errors(api: Api, operations: list[Endpoint]) -> None:
    """The commonest body of a refusal is said once, and so is the body of a success."""
    refusals = [each for operation in operations for each in operation.listed if each.is_refusal]
    uses = Counter((each.body, each.media_type) for each in refusals if each.body != NOTHING)
    api.errors, api.errors_as = next((pair for pair, _ in uses.most_common(1)), ("", ""))
    for operation in operations:
        for each in operation.listed:
            usual = (api.errors or NOTHING, api.errors_as) if each.is_refusal else (operation.returns, operation.gives)
            if (each.body, each.media_type) == usual:
                each.body = each.media_type = ""


def _bad_request(operations: list[Endpoint]) -> list[str]:
    uses = Counter(each.status for operation in operations for each in operation.listed)
    return [refusal_text(RefusalKind(name="Invalid", code="invalid", status=400))] * (uses["400"] > uses["422"])


def _comment(lines: Iterable[str]) -> str:
    own = (
        part for line in lines for part in textwrap.wrap(line, _WIDTH, break_on_hyphens=False, break_long_words=False)
    )
    return "".join(f"# {line}\n" for line in own)


def _by_owner(unheld: list[Unheld], owners: set[str]) -> dict[str, str]:
    """By the place of the declaration that they are in, or "", the comments on what it does not hold."""
    found = defaultdict[str, list[str]](list)
    for each in (each for each in unheld if not each.remark):
        place = each.place
        while place and place not in owners:
            file, sign, inner = place.rpartition("#")
            place = file + sign + inner.rpartition(".")[0] if inner else ""
        found[place].append(f"Not held: {each}")
    remarks = Counter(each.remark for each in unheld if each.remark)
    counted = ", ".join(f"{name} ({times:,})" for name, times in remarks.most_common())
    found[""] += [f"Left out, since they change no request or answer: {counted}."] * bool(remarks)
    return {place: _comment(lines) for place, lines in found.items()}


def _in_reading_order(records: list[Record]) -> list[Record]:
    """As the routes come to them, and each after the classes that it holds."""
    waiting, found = {each.name: each for each in records}, []
    for first in records:
        path = [waiting.pop(first.name)] if first.name in waiting else []
        while path:
            columns = path[-1].entity.columns if path[-1].entity else []
            parts = (part.name for column in columns for part in type_of(column.type).walk())
            if held := next((name for name in parts if name in waiting), None):
                path.append(waiting.pop(held))
            else:
                found.append(path.pop())
    return found


def _without_descriptions(items: Iterable[Entity | Endpoint]) -> None:
    for item in items:
        item.summary = item.summary.partition("\n\n")[0] if isinstance(item, Endpoint) else ""
        for field in item.inputs if isinstance(item, Endpoint) else item.columns:
            field.description = ""


def imported(text: str, name: str, read_file: ReadFile) -> Imported:
    """`read_file` gives the files that it refers to."""
    document = Document(text, name, read_file)
    root, info = document.root, document.root.get("info", dict)
    _require_a_known_version(root, name)
    found = list(operations_in(root))
    security = Security(root, (route.node for _, route in found))
    schemas = Schemas([USERS] * bool(security.usual))  # which accounts() would need
    routes = read_routes(found, schemas, security)
    schemas.finish()
    operations = [route.operation for route in routes]
    api = Api(is_fixed=True, base=_base(root), version=info.text("version"), token=security.usual)
    _share_the_errors(api, operations)
    heading = one_line(info.text("title")) or "API", prose(info.text("description"))
    opening = [_comment(prose(security.description()).split("\n")) + api_text(api), *_bad_request(operations)]
    opening += [f"{own} = {type_text(kind)}" for own, kind in schemas.choices.items()]
    items: list[tuple[str, Entity | Endpoint]] = [
        (each.place, each.entity) for each in _in_reading_order(schemas.records) if each.entity
    ]
    items += [(route.node.place, route.operation) for route in routes]
    unheld, unplaced = document.leftovers(), api.model_copy(update={"base": ""})  # as the routes still are
    spec = _text(heading, opening, Contract(api=unplaced), items, unheld)
    if len(spec) > _ROOM:
        _without_descriptions(item for _, item in items)
        unheld.append(Unheld("description", "The spec has room for only each route's first paragraph", None))
        spec = _text(heading, opening, Contract(api=unplaced), items, unheld)
    return Imported(spec, len(routes), unheld)


def _text(
    heading: tuple[str, str],
    opening: list[str],
    contract: Contract,
    items: list[tuple[str, Entity | Endpoint]],
    unheld: list[Unheld],
) -> str:
    comments, texts = _by_owner(unheld, {place for place, _ in items}), list(opening)
    ending = comments.pop("", "").rstrip()
    for place, item in items:
        own = entity_text(contract, item) if isinstance(item, Entity) else operation_text(contract, item)
        texts.append(comments.pop(place, "") + own)
    return joined(*heading, texts) + (f"\n\n{ending}\n" if ending else "")
