"""Serves operations over HTTP. Each request is one transaction, in a thread of its own."""

import json
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.openapi.utils import get_openapi
from fastapi.responses import FileResponse, JSONResponse, RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.routing import Match

from . import PACKAGE, settings, streams
from .calls import Operation, adapter, as_json
from .errors import BodyTooLarge, Invalid, NotFound, Refusal, SetupError, TooManyLogins
from .files import Download
from .middleware import Guard
from .refusals import SCHEME, SHAPES, Shapes, refused
from .requests import Sent, Token, given_inputs, is_json
from .responses import Wishes, wishes

Feed = Callable[[Callable[[], Any]], AsyncGenerator[str, None]]
_PARAMETER = re.compile(r"\{([^/{}]*)\}")
_CODES = {404: "no_such_route", 405: "method_not_allowed", BodyTooLarge.status: BodyTooLarge.code}


@dataclass
class Route:
    method: str
    path: str
    operation: Operation
    status: int = 200
    answers: Literal["json", "nothing", "redirect", "file", "stream"] = "json"
    feed: Feed | None = None  # for the changes of records, where the operation says who may see which
    token: Token = field(default_factory=Token)
    takes: str = ""  # media types, unless they are the usual ones
    gives: str = ""
    places: Mapping[str, Sent] = field(default_factory=dict)  # of the inputs that are not in the usual one
    refusals: Shapes = field(default_factory=dict)

    @cached_property
    def all_places(self) -> dict[str, Sent]:
        in_path, found = _PARAMETER.findall(self.path), {}
        for name in (each.wire_name for each in self.operation.inputs):
            usual = Sent("body" if self.method in ("POST", "PUT", "PATCH") else "query", name)
            found[name] = self.places.get(name) or (Sent("path", name) if name in in_path else usual)
        return found

    def _written(self, result: Any, status: int) -> Response:
        if status != self.status and result is None:
            return Response(status_code=status)
        if status != self.status and hasattr(result, "__dataclass_fields__") and not isinstance(result, Download):
            return JSONResponse(as_json(result, adapter(type(result))), status)
        if self.answers == "nothing":
            return Response(status_code=status)
        if self.answers == "redirect":
            return RedirectResponse(result, status)
        media_type = None if "*" in self.gives else self.gives or None
        if self.answers == "file":
            return _file(result, status, media_type)
        body = self.operation.as_json(result)
        if media_type and not is_json(media_type) and not isinstance(body, dict | list):
            return Response(body if isinstance(body, str) else json.dumps(body), status, media_type=media_type)
        return JSONResponse(body, status, media_type=media_type if is_json(self.gives) else None)

    def _response(self, result: Any) -> Response:
        response = self._written(result, wishes.get().status or self.status)
        response.headers.update(wishes.get().headers)
        return response

    def _answer(self, given: dict[str, Any], token: str) -> Response:
        arguments = self.operation.read(given, from_wire=True)
        wishes.set(Wishes())
        with self.operation.refusals():
            response: Response = self.operation.perform(arguments, token, self._response)
        return response

    def _entries(self, given: dict[str, Any], token: str) -> Iterator[Any]:
        self.operation.admit(token)
        with self.operation.refusals():
            yield from self.operation.stream(self.operation.read(given, from_wire=True), token, self.operation.as_json)

    async def handle(self, request: Request) -> Response:
        token, names = self.token.read(request), _PARAMETER.findall(self.path)
        request.scope.update({SHAPES: {**request.scope[SHAPES], **self.refusals}, SCHEME: self.token.scheme})
        if self.feed:
            lines = self.feed(lambda: self.operation.perform({}, token, lambda audience: audience))
            return await streams.response(lines, self.status)
        if request.method != "GET":  # before a stranger's body is read, or the lock is taken for them
            await run_in_threadpool(self.operation.admit, token)
        in_path = {name: request.path_params[f"p{place}"] for place, name in enumerate(names)}
        given = await given_inputs(request, self.operation.inputs, self.all_places, in_path, self.takes)
        if self.answers == "stream":
            return await streams.response(streams.lines_of(self._entries(given, token)), self.status)
        try:
            return await run_in_threadpool(self._answer, given, token)
        except Invalid:
            await run_in_threadpool(self.operation.admit, token)
            raise

    def pattern(self) -> str:
        """Starlette takes only ASCII names in a path."""
        places = iter(range(len(self.path)))
        return _PARAMETER.sub(lambda _: f"{{p{next(places)}}}", self.path)


def _file(result: Path | Download, status: int, media_type: str | None) -> Response:
    """As an attachment, so that a browser never runs what a user uploaded."""
    if isinstance(result, Download):
        disposition = f"attachment; filename*=utf-8''{quote(result.filename, safe='')}"
        is_plain = re.fullmatch(r"[\w.+-]+/[\w.+-]+(; ?[\w-]+=[\w-]+)?", result.content_type, re.ASCII)
        media_type = media_type or (result.content_type if is_plain else "application/octet-stream")
        return Response(result.content, status, {"Content-Disposition": disposition}, media_type)
    if not Path(result).is_file():
        raise NotFound("There is no such file.")
    return FileResponse(result, status, media_type=media_type, filename=Path(result).name)


def _refuse(request: Request, error: Exception) -> Response:
    answer = partial(refused, request.scope)
    if isinstance(error, Refusal):
        wait = {"Retry-After": str(round(settings.service().failed_login_minutes * 60))}
        return answer(error.status, error.code, error.message, wait if isinstance(error, TooManyLogins) else None)
    if isinstance(error, NotImplementedError):
        return answer(501, "not_built", f"{error} is not written yet.")
    if isinstance(error, RequestValidationError):
        problems = (f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors())
        return answer(Invalid.status, Invalid.code, "; ".join(problems))
    assert isinstance(error, HTTPException)
    headers = dict(error.headers or {})
    if error.status_code == 405:
        routes = (each for each in request.app.routes if each.matches(request.scope)[0] != Match.NONE)
        headers["Allow"] = ", ".join(sorted({method for each in routes for method in getattr(each, "methods", ())}))
    return answer(error.status_code, _CODES.get(error.status_code, "refused"), str(error.detail), headers)


def _described(app: FastAPI) -> dict[str, Any]:
    """The spec's own description, with any routes that were added to the app."""
    document: dict[str, Any] = json.loads((Path(__file__).parents[1] / "openapi.json").read_text("utf-8"))
    added = get_openapi(title=app.title, version=app.version, routes=app.routes)
    base = "".join(each["url"] for each in document.get("servers", ()))
    for path, methods in added["paths"].items():
        if path.startswith(f"{base}/"):
            path = path.removeprefix(base)
        else:
            methods["servers"] = [{"url": "/"}]
        document["paths"][path] = methods | document["paths"].get(path, {})
    for section, entries in added.get("components", {}).items():
        document["components"][section] = entries | document["components"].get(section, {})
    return document


def _generality(route: Route) -> list[tuple[bool, int]]:
    """Of two segments with a parameter, such as {id} and {id}.pdf, the one with more fixed text is tried first."""
    return [("{" in part, -len(_PARAMETER.sub("", part)) * ("{" in part)) for part in route.path.split("/")]


def create_app(
    title: str,
    routes: Sequence[Route],
    *,
    own_pages: str = "",
    refusals: Shapes | None = None,
    is_healthy: Callable[[], object] = lambda: None,
    beside: Sequence[Callable[[], AbstractContextManager[object]]] = (),
    extend: Callable[[FastAPI], None] = lambda _: None,
) -> FastAPI:
    """What is `beside` it runs for as long as it does. /docs and /health move under `own_pages`."""
    settings.start_logging()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        is_healthy()
        with ExitStack() as stack:
            for each in beside:
                stack.enter_context(each())
            yield

    def health() -> dict[str, str]:
        is_healthy()
        return {"status": "ok"}

    pages: dict[str, Any] = {"docs_url": f"{own_pages}/docs", "openapi_url": f"{own_pages}/openapi.json"}
    pages |= {"redoc_url": None, "swagger_ui_oauth2_redirect_url": None}
    app = FastAPI(title=title, lifespan=lifespan, redirect_slashes=False, **pages)
    app.add_api_route(f"{own_pages}/health", health, include_in_schema=False)
    for kind in (Refusal, NotImplementedError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _refuse)
    extend(app)
    # A literal segment wins over a parameter, so /tasks/due must come before /tasks/{id}.
    for route in sorted(routes, key=_generality):
        app.add_api_route(route.pattern(), route.handle, methods=[route.method], include_in_schema=False)
    app.add_middleware(Guard, shapes=refusals or {})
    if origins := settings.service().cors_origins:
        app.add_middleware(CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["*"])
    app.openapi = cache(partial(_described, app))  # type: ignore[method-assign]
    return app


def serve(is_healthy: Callable[[], object] = lambda: None) -> None:
    settings.start_logging()
    is_healthy()  # here too, so that a wrong setting is one line and not a traceback from each worker
    own = settings.service()
    try:
        uvicorn.run(
            f"{PACKAGE}.generated.api:create_app",
            factory=True,
            host=own.host,
            port=own.port,
            workers=own.workers,
            access_log=False,
            log_level=own.log_level.lower(),
            timeout_graceful_shutdown=2,  # an open stream would otherwise keep the server from stopping
            timeout_worker_healthcheck=60,
        )
    except SystemExit as ending:
        if ending.code:
            raise SetupError(f"The service could not run at {own.host}:{own.port}. Set another HOST or PORT.") from None
