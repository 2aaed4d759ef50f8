"""What every route shares: the bearer token, and one form for refusals."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from .errors import Invalid, Refusal
from .values import OMITTED


def _bearer(given: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]) -> str:
    return given.credentials if given else ""


async def _as_sent(request: Request) -> Callable[[str, Any], Any]:
    """FastAPI reads a null as if it were left out. The function that this gives tells the two apart."""
    try:
        body = await request.json() if await request.body() else {}
    except ValueError:
        body = None
    if not isinstance(body, dict) or (body and "json" not in request.headers.get("content-type", "")):
        raise Invalid("The body must be a JSON object, sent as application/json.")

    def as_sent(name: str, value: Any) -> Any:
        if name not in body:
            return OMITTED
        return None if body[name] is None else value

    return as_sent


BearerToken = Annotated[str, Depends(_bearer)]
AsSent = Annotated[Callable[[str, Any], Any], Depends(_as_sent)]


def create_app(title: str, own_pages: str = "") -> FastAPI:
    """FastAPI's pages move under `own_pages` where a route has the address of one."""
    app = FastAPI(
        title=title,
        docs_url=f"{own_pages}/docs",
        openapi_url=f"{own_pages}/openapi.json",
        redoc_url=f"{own_pages}/redoc",
    )

    @app.exception_handler(Refusal)
    def refuse(_: Request, refusal: Refusal) -> JSONResponse:
        headers = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else None
        return JSONResponse({"error": refusal.code, "message": str(refusal)}, refusal.status, headers)

    @app.exception_handler(RequestValidationError)
    def refuse_input(request: Request, error: RequestValidationError) -> JSONResponse:
        # Not the values themselves, since one may be a password.
        problems = [f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors()]
        return refuse(request, Invalid("; ".join(problems)))

    @app.exception_handler(NotImplementedError)
    def admit(_: Request, error: NotImplementedError) -> JSONResponse:
        return JSONResponse({"error": "not_built", "message": f"{error} is not written yet."}, 501)

    return app
