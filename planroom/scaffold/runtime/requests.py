"""Takes a request apart into an operation's inputs."""

import re
from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any, Literal, NamedTuple, get_args, get_origin

from pydantic_core import from_json
from starlette.datastructures import ImmutableMultiDict, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request

from . import kinds, settings
from .calls import OMITTED, Input, bare, from_text
from .errors import BodyTooLarge, Invalid
from .files import Upload
from .limits import hints_of

BODY_LIMIT = "body_limit"  # its key in a request's scope
FORMS = ("multipart/form-data", "application/x-www-form-urlencoded")
SEPARATORS = {"csv": ",", "ssv": " ", "tsv": "\t", "pipes": "|"}
_DEEPEST = 10


class Sent(NamedTuple):
    """Where an input travels. "body" is a key of the body, and "content" the whole of it."""

    place: Literal["path", "query", "header", "cookie", "body", "content"]
    name: str
    style: str = ""  # one of SEPARATORS, or "deep" for name[key]=value


class Token(NamedTuple):
    place: Literal["header", "cookie", "query"] = "header"
    name: str = "Authorization"
    scheme: str = "Bearer"

    def read(self, request: Request) -> str:
        homes = {"header": request.headers, "cookie": request.cookies, "query": request.query_params}
        text = homes[self.place].get(self.name, "")
        scheme, _, token = text.partition(" ") if self.scheme else ("", "", text)
        return token.strip() if scheme.lower() == self.scheme.lower() else ""


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def is_json(media_type: str) -> bool:
    return media_type.endswith(("/json", "+json"))


async def _json(request: Request) -> Any:
    data = await request.body()
    if not data:
        return OMITTED
    if not is_json(_media_type(request)):
        raise Invalid("The body must be sent with Content-Type: application/json.")
    try:
        return from_json(data.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
    except ValueError as error:
        raise Invalid(f"The body is not valid JSON: {error}.") from None


async def _content(request: Request, wanted: Input, takes: str) -> Any:
    if wanted.entry is Upload:
        request.scope[BODY_LIMIT] = settings.service().max_upload_bytes
        data = await request.body()
        return Upload("upload", data, _media_type(request) or "application/octet-stream") if data else OMITTED
    if takes in ("", "*/*") or is_json(takes):
        return await _json(request)
    try:
        text = (await request.body()).decode("utf-8-sig")
    except UnicodeError:
        raise Invalid("The body must be UTF-8 text.") from None
    return from_text(text, wanted.kind) if text else OMITTED


def _typed(tree: Any, kind: Any) -> Any:
    """The words of name[key]=value, as their types have them."""
    if not isinstance(tree, dict):
        return from_text(tree, kind) if isinstance(tree, str) else tree
    kind = bare(kind)
    if get_origin(kind) is list:
        return [_typed(entry, get_args(kind)[0]) for entry in tree.values()]
    hints = hints_of(kind) if isinstance(kind, type) and is_dataclass(kind) else {}
    by_wire_name = {Input(name, own, True).wire_name: own for name, own in hints.items()}
    otherwise = get_args(kind)[-1] if get_origin(kind) is dict else str
    return {key: _typed(entry, by_wire_name.get(key, otherwise)) for key, entry in tree.items()}


def _deep(source: ImmutableMultiDict[str, Any], name: str, kind: Any) -> Any:
    tree: dict[str, Any] = {}
    for place, (key, word) in enumerate(source.multi_items()):
        if key != name and not key.startswith(f"{name}["):
            continue
        *outer, last = name, *re.findall(r"\[([^\[\]]*)\]", key[len(name) :])[:_DEEPEST]
        holder = tree
        for part in outer:
            holder = holder.setdefault(part, {})
            if not isinstance(holder, dict):
                raise Invalid(f"{name}: it is given both whole and in parts.")
        holder[last or str(place)] = word
    return _typed(tree[name], kind) if tree else OMITTED


def _read(source: ImmutableMultiDict[str, Any], sent: Sent, wanted: Input) -> Any:
    if sent.style == "deep":
        return _deep(source, sent.name, wanted.kind)
    words = source.getlist(sent.name.lower() if sent.place == "header" else sent.name)
    if words and (separator := SEPARATORS.get(sent.style)):
        words = [each.strip() for word in words for each in str(word).split(separator) if word]
        return wanted.from_words(words) if words else []
    return wanted.from_words(words) if words else OMITTED


async def _part(part: UploadFile | str, wanted: Input | None) -> Upload | str:
    if isinstance(part, str):
        return part
    if wanted and wanted.entry is not Upload:
        return (await part.read()).decode("utf-8", "replace")
    name = (part.filename or "").replace("\\", "/").rpartition("/")[2].replace("\0", "")
    return Upload(name.lstrip(".") or "upload", await part.read(), part.content_type or "application/octet-stream")


async def _form(request: Request, inputs: dict[str, Input], places: Mapping[str, Sent]) -> dict[str, Any]:
    if any(each.entry is Upload for each in inputs.values()):
        request.scope[BODY_LIMIT] = settings.service().max_upload_bytes
    try:
        async with request.form() as form:
            parts = ImmutableMultiDict(
                [(name, await _part(each, inputs.get(name))) for name, each in form.multi_items()]
            )
    except (HTTPException, ValueError) as error:
        if getattr(error, "status_code", None) == BodyTooLarge.status:
            raise
        raise Invalid("The body is not a valid multipart form.") from None
    others = {name: parts.getlist(name) for name in parts if name.partition("[")[0] not in inputs}
    return others | {name: _read(parts, places[name], each) for name, each in inputs.items()}


async def _body(request: Request, inputs: dict[str, Input], places: Mapping[str, Sent], takes: str) -> dict[str, Any]:
    takes_a_form = takes in FORMS or any(each.entry is Upload for each in inputs.values())
    body = await (_form(request, inputs, places) if takes_a_form and _media_type(request) in FORMS else _json(request))
    if not isinstance(body, dict) and body is not OMITTED:
        raise Invalid("The body must be a JSON object.")
    return {} if body is OMITTED else dict(body)


async def given_inputs(
    request: Request, inputs: list[Input], places: Mapping[str, Sent], in_path: dict[str, str], takes: str
) -> dict[str, Any]:
    """By their names on the wire."""
    sources: dict[str, ImmutableMultiDict[str, Any]] = {
        "path": ImmutableMultiDict(in_path),
        "query": request.query_params,
        "header": ImmutableMultiDict(request.headers.items()),
        "cookie": ImmutableMultiDict(request.cookies),
    }
    given, in_body = {}, {}
    for each in inputs:
        sent = places[each.wire_name]
        if sent.place == "body":
            in_body[each.wire_name] = each
        elif sent.place == "content":
            given[each.wire_name] = await _content(request, each, takes)
        else:
            given[each.wire_name] = _read(sources[sent.place], sent, each)
    body = await _body(request, in_body, places, takes) if in_body else {}
    for name in given if kinds.CONFIG["extra"] == "forbid" else ():
        if name in body and str(body[name]) != in_path.get(name):
            raise Invalid(f"{name}: the {places[name].place} gives it, so the body cannot.")
    return body | given
