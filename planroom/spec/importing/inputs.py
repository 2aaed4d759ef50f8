"""An operation's parameters and its request's body, as inputs."""

from collections.abc import Iterator
from typing import Any

from planroom.spec.api import BODY_METHODS, BYTES, FORMS, HEADER_NAME, JSON, MULTIPART, URLENCODED, is_json
from planroom.spec.contract import Endpoint, Parameter
from planroom.spec.functions import path_inputs
from planroom.spec.importing.bodies import Content, body_type, content_of, swagger_media_type
from planroom.spec.importing.document import Node
from planroom.spec.importing.keywords import gather, types_of
from planroom.spec.importing.naming import Namer, class_name, prose, snake_name
from planroom.spec.importing.schemas import Schemas, named, properties_of
from planroom.spec.names import dashed
from planroom.spec.types import UNION, type_of
from planroom.text import one_line

_STYLES = {"spaceDelimited": "ssv", "pipeDelimited": "pipes", "deepObject": "deep"}
_OF_PLAIN_FIELDS = {"type", "properties", "required", "title", "description", "example", "examples"}
Field = dict[str, Any]


def _as_upload(field: Field) -> Field:
    if (field["type"], field.get("format")) == ("str", "binary") and "pattern" not in field:
        return field | {"type": "upload", "format": "", "default": None}
    return field | {"type": "list[upload]", "default": None} if field["type"] == "list[str(format='binary')]" else field


class Inputs:
    def __init__(self, operation: Endpoint, node: Node, schemas: Schemas) -> None:
        self._operation, self._node, self._schemas = operation, node, schemas
        self._is_swagger, self._hint = "swagger" in node.document.root, class_name(operation.operation)
        self._fields: list[Field] = []

    def read(self, path_item: Node) -> list[Parameter]:
        given = [each.resolved() for home in (path_item, self._node) for each in home.get("parameters", list).entries()]
        by_key: dict[tuple[str, str], Node] = {}
        for node in filter(None, given):
            place, name = node.text("in"), node.text("name")
            key = place, name.lower() if place == "header" else name
            if (earlier := by_key.get(key)) and earlier.value is not node.value:
                earlier.leave("A later parameter of that name takes its place", "replaced parameters")
            by_key[key] = node
        for (place, _), node in by_key.items():
            self._parameter(place, node)
        self._fill_the_path()
        self._request_body([node for (place, _), node in by_key.items() if place == "body"])
        in_path = path_inputs(self._operation.name)
        self._fields.sort(key=lambda each: in_path.index(each["alias"]) if each["place"] == "path" else len(in_path))
        return list(self._named())

    def _named(self) -> Iterator[Parameter]:
        names = Namer()
        for field in self._fields:
            parameter = Parameter(**named(field, names))
            if parameter.place == "header" and dashed(parameter.name) != parameter.name:
                parameter.alias = field["alias"]
            yield parameter

    def _problem(self, place: str, name: str) -> str:
        if place not in ("path", "query", "header", "cookie", "formData") or not name or name != one_line(name):
            return "It has no usable name or place"
        if place in ("header", "cookie") and not HEADER_NAME.fullmatch(name):
            return f"No {place} can have that name"
        is_astray = place == "path" and name not in path_inputs(self._operation.name)
        return "The path has no such parameter" if is_astray else ""

    def _parameter(self, place: str, node: Node) -> None:
        if place == "body":
            return
        name, content = node.text("name"), content_of(node)
        if problem := self._problem(place, name):
            node.leave(problem)
            return
        schema = content.schema if content else node.get("schema", dict, bool) or node
        is_required = node.flag("required") or place == "path"
        field = self._schemas.field(name, [schema], self._hint + class_name(name), is_required=is_required)
        field |= {"place": place, "description": node.text("description") or field["description"]}
        if place == "formData":
            field = _as_upload(field) | {"place": "body"}
        field["style"] = "" if content else self._style(node, field)
        self._fields.append(field)

    def _style(self, node: Node, field: Field) -> str:
        kind = type_of(field["type"])
        sides = [
            each
            for each in (kind.arguments if kind.name == UNION else [kind])
            if each.name not in self._schemas.choices
        ]
        has_list, has_record = (
            any(each.name == "list" for each in sides),
            any(e.is_record or e.name == "dict" for e in sides),
        )
        is_one_word, style = field["place"] not in ("query", "body"), node.text("style")
        if self._is_swagger:
            style = node.text("collectionFormat") or ("multi" if "upload" in field["type"] else "csv")
            return style if has_list and style in ("ssv", "tsv", "pipes", *["csv"] * (not is_one_word)) else ""
        explode = node.get("explode", bool).value
        if style in ("label", "matrix"):
            node.peek("style").leave("A value in a path is written plainly")
        if has_record and style != "deepObject" and field["place"] != "body":
            node.note(f"Its fields are sent as {'JSON' if is_one_word else 'name[field]'}, and not in the API's style")
            return "" if is_one_word else "deep"
        if is_one_word or not (has_list or has_record) or (explode and style != "deepObject"):
            return ""
        return _STYLES.get(style) or "csv" * (explode is False)

    def _fill_the_path(self) -> None:
        known = {each["alias"] for each in self._fields if each["place"] == "path"}
        for name in (each for each in path_inputs(self._operation.name) if each not in known):
            self._node.peek("parameters").note(f"Nothing describes {{{name}}} of the path, so it is taken as a text")
            self._fields.append(self._schemas.field(name, [], "", is_required=True) | {"place": "path", "type": "str"})

    def _request_body(self, in_body: list[Node]) -> None:
        form = [each for each in self._fields if each["place"] == "body"]
        for extra in in_body[0 if form else 1 :]:
            extra.leave("A request has one body")
        if form:
            usual = MULTIPART if any("upload" in each["type"] for each in form) else URLENCODED
            self._operation.takes = swagger_media_type(self._node, "consumes", is_form=True) or usual
        elif in_body:
            media_type = swagger_media_type(self._node, "consumes")
            self._body(in_body[0], Content(media_type, in_body[0].get("schema", dict), in_body[0]))
        elif content := content_of(body := self._node.get("requestBody", dict).resolved()):
            self._body(body, content)

    def _body(self, body: Node, content: Content) -> None:
        is_required, hint = body.flag("required"), f"{self._hint}Body"
        hint = body.key if body.parent and body.parent.key == "requestBodies" else hint
        if content.media_type in FORMS:
            self._form(body, content, is_required)
        elif self._has_plain_fields(content, is_required):
            self._fields += self._fields_of(content)
        else:
            self._whole(body, content, hint, is_required)
        is_whole = bool(self._fields) and self._fields[-1]["place"] == "content"
        if not is_whole and (said := prose(body.text("description"))):  # no one input could have it
            self._operation.summary = f"{self._operation.summary}\n\nIts body: {said}".strip()
        usual = BYTES if self._fields and self._fields[-1]["type"] == "upload" else JSON
        self._operation.takes = content.media_type if content.media_type != usual else ""

    def _has_plain_fields(self, content: Content, is_required: bool) -> bool:
        """Whether they can be the function's own inputs. A schema with a name reads better as that class."""
        schema = content.schema.value
        if (
            not isinstance(schema, dict)
            or not is_json(content.media_type)
            or self._operation.method not in BODY_METHODS
        ):
            return False
        if {key for key in schema if not key.startswith("x-")} - _OF_PLAIN_FIELDS or not schema.get("properties"):
            return False
        properties, required = properties_of([content.schema])
        is_one_way = any(
            "readOnly" in part or "writeOnly" in part for own in properties.values() for part in gather(own).parts
        )
        is_taken = any(each["alias"] in properties for each in self._fields if each["place"] == "path")
        is_object = types_of([content.schema]) == ["object"]
        return bool(properties) and is_object and bool(required) == is_required and not is_taken and not is_one_way

    def _fields_of(self, content: Content) -> list[Field]:
        parts = gather([content.schema]).parts
        types_of(parts)
        (properties, required), found = properties_of(parts), []
        for name, nodes in properties.items():
            field = self._schemas.field(name, nodes, self._hint + class_name(name), is_required=name in required)
            found.append(field | {"place": "body"})
        return found

    def _form(self, body: Node, content: Content, is_required: bool) -> None:
        in_path, fields = path_inputs(self._operation.name), [_as_upload(each) for each in self._fields_of(content)]
        for field in fields:
            if field["alias"] in in_path:
                content.schema.note(f"Its field {field['alias']} has the name of one in the path")
            else:
                encoding = content.home.get("encoding", dict).get(field["alias"], dict)
                self._fields.append(field | {"style": self._style(encoding, field)})
        if fields and is_required != any(each["required"] for each in fields):
            body.peek("required").note("A form is needed exactly if one of its fields is")
        if not fields and content.schema.value not in (None, {}):
            content.schema.note("A form has only the fields that it names")

    def _whole(self, body: Node, content: Content, hint: str, is_required: bool) -> None:
        kind = body_type(content, self._schemas, hint).bare
        entry = kind.entry.bare if kind.name == "list" else kind
        name = (
            snake_name(entry.name, "body")
            if entry.is_record and entry is kind and gather([content.schema]).name
            else "body"
        )
        name = body.text("name") or name
        field = self._schemas.field(name, [content.schema], hint, is_required=is_required)
        if not content.schema:
            field |= {"type": kind.name, "format": dict(kind.limits).get("format", "")}
        field |= {"place": "content", "description": body.text("description") or field["description"]}
        self._fields.append(
            field if is_json(content.media_type) and "*" not in content.media_type else _as_upload(field)
        )
