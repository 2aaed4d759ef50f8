"""Takes a request apart into an operation's inputs, and makes the one form of answer that a refusal has."""

from typing import Any

from pydantic_core import from_json
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse

from . import settings
from .calls import Input
from .errors import BodyTooLarge, Invalid
from .files import Upload

BODY_LIMIT = "body_limit"  # its key in a request's scope


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def refused(status: int, code: str, message: str, headers: dict[str, str] | None = None) -> JSONResponse:
    asked = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    safe = message.encode("utf-8", "replace").decode()
    return JSONResponse({"error": code, "message": safe}, status, asked | (headers or {}))


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def _json(request: Request) -> dict[str, Any]:
    data, media_type = await request.body(), _media_type(request)
    if not data:
        return {}
    if media_type != "application/json" and not media_type.endswith("+json"):
        raise Invalid("The body must be sent with Content-Type: application/json.")
    try:
        body = from_json(data.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
    except ValueError as error:
        raise Invalid(f"The body is not valid JSON: {error}.") from None
    if not isinstance(body, dict):
        raise Invalid("The body must be a JSON object.")
    return body


async def _part(part: UploadFile | str, wanted: Input | None) -> Upload | str:
    if isinstance(part, str):
        return part
    if wanted and wanted.entry is not Upload:
        return (await part.read()).decode("utf-8", "replace")
    name = (part.filename or "").replace("\\", "/").rpartition("/")[2].replace("\0", "")
    return Upload(name.lstrip(".") or "upload", await part.read(), part.content_type or "application/octet-stream")


async def _form(request: Request, inputs: dict[str, Input]) -> dict[str, Any]:
    request.scope[BODY_LIMIT] = settings.service().max_upload_bytes
    try:
        async with request.form() as form:
            parts = {name: [await _part(each, inputs.get(name)) for each in form.getlist(name)] for name in form}
    except (HTTPException, ValueError) as error:
        if getattr(error, "status_code", None) == BodyTooLarge.status:
            raise
        raise Invalid("The body is not a valid multipart form.") from None
    return {name: inputs[name].from_words(own) if name in inputs else own for name, own in parts.items()}


async def given_inputs(request: Request, inputs: list[Input], in_path: dict[str, str]) -> dict[str, Any]:
    """By their names on the wire. Those that are not in the path are in the body, or for GET and DELETE the query."""
    given = {each.wire_name: each.from_words([in_path[each.wire_name]]) for each in inputs if each.wire_name in in_path}
    rest = {each.wire_name: each for each in inputs if each.wire_name not in in_path}
    if request.method in ("GET", "DELETE"):
        query = request.query_params
        return given | {name: each.from_words(query.getlist(name)) for name, each in rest.items() if name in query}
    if not rest:
        return given
    is_form = _media_type(request) in ("multipart/form-data", "application/x-www-form-urlencoded")
    takes_files = any(each.entry is Upload for each in rest.values())
    body = await (_form(request, rest) if is_form and takes_files else _json(request))
    if other := [name for name in given if name in body and str(body[name]) != in_path[name]]:
        raise Invalid(f"{other[0]}: the path gives it, so the body cannot.")
    return body | given
