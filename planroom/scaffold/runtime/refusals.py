"""The answer to a call that is refused."""

import html
from collections.abc import Mapping
from typing import Any, NamedTuple

from starlette.responses import JSONResponse, Response
from starlette.types import Scope

SHAPES, SCHEME = "refusal_shapes", "token_scheme"  # their keys in a request's scope
CODE_HEADER = "X-Error-Code"
_NOT_BUILT = 501


class Shape(NamedTuple):
    """A body of the API's own. The texts {message}, {code} and {status} stand for those, and {number} is the status."""

    body: Any
    media_type: str = "application/json"


Shapes = Mapping[str, Shape]  # by a status, a range such as "4XX", or "default"


def _filled(body: Any, values: dict[str, Any]) -> Any:
    if isinstance(body, dict):
        return {name: _filled(entry, values) for name, entry in body.items()}
    if isinstance(body, list):
        return [_filled(entry, values) for entry in body]
    return values.get(body, body)


def refused(scope: Scope, status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> Response:
    scheme, shapes = scope.get(SCHEME, "Bearer"), scope.get(SHAPES, {})
    own = ({"WWW-Authenticate": scheme} if status == 401 and scheme else {}) | dict(headers or {})
    safe = message.encode("utf-8", "replace").decode()
    shape = shapes.get(str(status)) or shapes.get(f"{status // 100}XX") or shapes.get("default")
    if not shape or status == _NOT_BUILT:
        return JSONResponse({"error": code, "message": safe}, status, own)
    own[CODE_HEADER] = code
    body = _filled(shape.body, {"{message}": safe, "{code}": code, "{status}": str(status), "{number}": status})
    if shape.media_type.endswith("json"):
        return JSONResponse(body, status, own, shape.media_type)
    return Response(
        str(body) if shape.media_type == "text/plain" else html.escape(str(body)), status, own, shape.media_type
    )
