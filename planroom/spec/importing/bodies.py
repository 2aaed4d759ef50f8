"""A request's or an answer's body, as OpenAPI 3 and Swagger 2 each describe one."""

from typing import NamedTuple

from planroom.spec.api import BYTES, EVENT_STREAM, FORMS, JSON, MEDIA_TYPE, is_json
from planroom.spec.importing.document import Node
from planroom.spec.importing.schemas import BINARY, Schemas
from planroom.spec.types import FILE, NOTHING, Type


class Content(NamedTuple):
    media_type: str
    schema: Node
    home: Node  # which has its encoding


def _plain(media_type: object) -> str:
    return str(media_type).partition(";")[0].strip().lower()


def _preference(media_type: str) -> tuple[bool, ...]:
    return media_type != JSON, "*" in media_type, not is_json(media_type), media_type not in FORMS


def _best(options: list[tuple[str, Node]]) -> tuple[str, Node] | None:
    usable = [option for option in options if MEDIA_TYPE.fullmatch(option[0])]
    best = min(usable, key=lambda option: _preference(option[0]), default=None)
    for option in options:
        if option is not best:
            option[1].leave("A body has one media type" if option in usable else "It is no media type")
    return best


def content_of(holder: Node) -> Content | None:
    """Of several media types it takes one, and JSON if it can."""
    best = _best([(_plain(each.key), each) for each in holder.get("content", dict).members(dict)])
    return Content(best[0], best[1].get("schema", dict, bool), best[1]) if best else None


def swagger_media_type(operation: Node, key: str, *, is_form: bool = False) -> str:
    """`key` is consumes or produces."""
    listed = operation.get(key, list) or operation.document.root.get(key, list)
    options = [(_plain(each.value), each) for each in listed.entries()]
    best = _best([option for option in options if (option[0] in FORMS) == is_form or key == "produces"])
    return best[0] if best else "" if is_form else JSON


def body_type(content: Content, schemas: Schemas, hint: str) -> Type:
    if content.schema or (is_json(content.media_type) and "*" not in content.media_type):
        return schemas.type_of([content.schema], hint)
    return Type("str") if content.media_type.startswith("text/") else Type("str", limits=(BINARY,))


def answer_of(content: Content | None, schemas: Schemas, hint: str) -> tuple[Type, str]:
    """Its type, and its media type unless that is the usual one for it."""
    if not content:
        return Type(NOTHING), ""
    kind, usual = body_type(content, schemas, hint), JSON
    if kind == Type("str", limits=(BINARY,)):
        kind, usual = Type(FILE), BYTES
    elif content.media_type == EVENT_STREAM:
        kind, usual = Type("stream", (kind,)), EVENT_STREAM
    return kind, "" if content.media_type == usual else content.media_type
