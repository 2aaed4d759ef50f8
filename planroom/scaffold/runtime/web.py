"""What every route shares: the bearer token, and one form for refusals."""

from typing import Annotated

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from .errors import Invalid, Refusal


def _bearer(given: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]) -> str:
    return given.credentials if given else ""


BearerToken = Annotated[str, Depends(_bearer)]


def create_app(title: str) -> FastAPI:
    app = FastAPI(title=title)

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
