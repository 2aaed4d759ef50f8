"""Turns a call into an HTTP request, and into the curl line that repeats it."""

import json
import mimetypes
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import httpx2

from planroom.outputs.usage import takes_uploads
from planroom.verify.target import Request, as_text


@dataclass
class HttpCall:
    method: str
    target: str  # the path and the query
    token: str
    body: str | None = None
    fields: list[tuple[str, str]] = field(default_factory=list)
    files: list[tuple[str, str]] = field(default_factory=list)  # each input's name, and the path of its file

    @classmethod
    def of(cls, request: Request) -> "HttpCall":
        operation, is_form = request.operation, takes_uploads(request.operation)
        call, path = cls(operation.method, "", request.token), quote(operation.name.lstrip("/"), safe="/%:{}")
        query: list[tuple[str, str]] = []
        body: dict[str, Any] = {}
        for parameter in (each for each in operation.inputs if each.name in request.arguments):
            name, value = parameter.wire_name, request.arguments[parameter.name]
            pairs = [
                (name, as_text(each)) for each in (value if isinstance(value, list) else [value]) if each is not None
            ]
            if parameter.place == "path":
                path = path.replace(f"{{{quote(name)}}}", _segment(as_text(value)))
            elif parameter.place != "body":
                query += pairs
            elif is_form:
                (call.files if "upload" in parameter.type else call.fields).extend(pairs)
            else:
                body[name] = value
        if is_form:
            call.fields += [(name, as_text(value)) for name, value in request.extra.items()]
        elif request.extra or any(each.place == "body" for each in operation.inputs):
            call.body = json.dumps(body | request.extra, ensure_ascii=False)
        call.target = f"/{path}" + (f"?{urlencode(query, quote_via=quote)}" if query else "")
        return call

    def request(self, base: str, folder: Path) -> httpx2.Request:
        headers = {b"Accept": b"*/*", b"User-Agent": b"planroom"}
        headers |= {b"Authorization": f"Bearer {self.token}".encode()} if self.token else {}
        headers |= {b"Content-Type": b"application/json"} if self.body else {}
        parts: list[Any] = [(name, (None, text)) for name, text in self.fields]
        parts += [(name, (Path(path).name, (folder / path).read_bytes(), _kind(path))) for name, path in self.files]
        # Joined as text, so that a spec's path can never name another host.
        return httpx2.Request(self.method, base + self.target, content=self.body, files=parts or None, headers=headers)

    def shown(self) -> str:
        form = [*(f"{name}={text}" for name, text in self.fields), *(f"{name}=@{path}" for name, path in self.files)]
        return " ".join([self.method, self.target, *filter(None, [self.body]), *form])

    def curl(self, base: str) -> str:
        """`base` is quoted for the shell already."""
        words = ["curl -i", f"-X {self.method}", base + shlex.quote(self.target)]
        words += ['-H "Authorization: Bearer $TOKEN"'] if self.token else []
        words += ["-H 'Content-Type: application/json'", "--data-raw", shlex.quote(self.body)] if self.body else []
        words += [f"--form-string {shlex.quote(f'{name}={text}')}" for name, text in self.fields]
        words += [f"-F {shlex.quote(f'{name}=@{json.dumps(path)};type={_kind(path)}')}" for name, path in self.files]
        return " ".join(words)


def _segment(text: str) -> str:
    return quote(text, safe="").replace(".", "%2E") if not text.strip(".") else quote(text, safe="")


def _kind(path: str) -> str:
    return mimetypes.guess_type(path)[0] or "application/octet-stream"
