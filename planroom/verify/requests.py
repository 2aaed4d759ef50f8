"""Turns a call into an HTTP request, and into the curl line that repeats it."""

import json
import mimetypes
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import httpx2

from planroom.spec.api import FORMS, JSON, MULTIPART, SEPARATORS, TokenPlace, is_json, token_place
from planroom.spec.contract import Parameter
from planroom.spec.given import request_media
from planroom.verify.target import Request, as_text

Pairs = list[tuple[str, str]]
_STAND_IN = "THE-TOKEN-GOES-HERE"


def _deep(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, entry in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _deep(f"{name}[{key}]", entry)
    elif value is not None:
        yield name, as_text(value)


def _pairs(parameter: Parameter, value: Any) -> Pairs:
    """A list repeats its name, unless its style or its place has room for only one."""
    if parameter.style == "deep":
        return list(_deep(parameter.wire_name, value))
    words = [as_text(each) for each in (value if isinstance(value, list) else [value]) if each is not None]
    separator = SEPARATORS.get(parameter.style) or "," * (parameter.place in ("path", "header", "cookie"))
    return [(parameter.wire_name, each) for each in ([separator.join(words)] if separator and words else words)]


@dataclass
class HttpCall:
    method: str
    target: str  # the path and the query
    token: str
    token_place: TokenPlace
    media_type: str = ""
    body: str | None = None
    body_file: str = ""  # its path
    fields: Pairs = field(default_factory=list)
    files: Pairs = field(default_factory=list)  # each input's name, and the path of its file
    headers: Pairs = field(default_factory=list)
    cookies: Pairs = field(default_factory=list)

    @classmethod
    def of(cls, request: Request) -> "HttpCall":
        operation, place = request.operation, token_place(request.operation.token)
        assert place, "the spec's checks have passed"
        call = cls(operation.method, "", request.token, place, request_media(operation).replace("*/*", JSON))
        path, query = quote(operation.name.lstrip("/"), safe="/%:@,=$(){}"), Pairs()
        given = [(each, request.arguments[each.name]) for each in operation.inputs if each.name in request.arguments]
        for parameter, value in given:
            pairs = _pairs(parameter, value)
            if parameter.place == "path":
                name = quote(parameter.wire_name, safe="/%:@,=$()")
                path = path.replace(f"{{{name}}}", _segment(pairs[0][1] if pairs else "null"))
            else:
                {"query": query, "header": call.headers, "cookie": call.cookies}.get(parameter.place, []).extend(pairs)
        call._take_body(request, [(each, value) for each, value in given if each.place in ("body", "content")])
        call.target = f"/{path}" + (f"?{urlencode(query, quote_via=quote)}" if query else "")
        return call

    def _take_body(self, request: Request, given: list[tuple[Parameter, Any]]) -> None:
        whole = next((each for each in request.operation.inputs if each.place == "content"), None)
        if self.media_type in FORMS:
            for parameter, value in given:
                (self.files if "upload" in parameter.type else self.fields).extend(_pairs(parameter, value))
            self.fields += [(name, as_text(value)) for name, value in request.extra.items()]
        elif not whole and (request.extra or self.media_type):
            body = {each.wire_name: value for each, value in given} | request.extra
            self.body, self.media_type = json.dumps(body, ensure_ascii=False), self.media_type or JSON
        elif whole and given and whole.type == "upload":
            self.body_file = given[0][1] or ""
        elif given:
            value = given[0][1] | request.extra if isinstance(given[0][1], dict) else given[0][1]
            self.body = json.dumps(value, ensure_ascii=False) if is_json(self.media_type) else as_text(value)
        if self.fields and self.media_type != MULTIPART:
            self.body, self.fields = urlencode(self.fields), []

    def _with_token(self, token: str) -> tuple[str, Pairs]:
        """What the query ends in, and the headers."""
        place, name, scheme = self.token_place if self.token else ("", "", "")
        cookies = self.cookies + [(name, token)] * (place == "cookie")
        headers = self.headers + [(name, f"{scheme} {token}".strip())] * (place == "header")
        headers += [("Cookie", "; ".join(map("=".join, cookies)))] * bool(cookies)
        headers += [("Content-Type", self.media_type)] * (self.body is not None or bool(self.body_file))
        ending = f"{'&' if '?' in self.target else '?'}{quote(name)}={quote(token, safe='')}"
        return ending * (place == "query"), headers

    def request(self, base: str, folder: Path) -> httpx2.Request:
        ending, own = self._with_token(self.token)
        headers = {b"accept": b"*/*", b"user-agent": b"planroom"}
        headers |= {name.lower().encode(): value.encode() for name, value in own}
        parts: list[Any] = [(name, (None, text)) for name, text in self.fields]
        parts += [(name, (Path(path).name, (folder / path).read_bytes(), _kind(path))) for name, path in self.files]
        content = (folder / self.body_file).read_bytes() if self.body_file else self.body
        # Joined as text, so that a spec's path can never name another host.
        url = base + self.target + ending
        return httpx2.Request(self.method, url, content=content, files=parts or None, headers=headers)

    def shown(self) -> str:
        form = [*(f"{name}={text}" for name, text in self.fields), *(f"{name}=@{path}" for name, path in self.files)]
        headers = [f"{name}: {value}" for name, value in (*self.headers, *self.cookies)]
        body = self.body or (self.body_file and f"@{self.body_file}")
        return " ".join([self.method, self.target, *headers, *filter(None, [body]), *form])

    def curl(self, base: str) -> str:
        """`base` is quoted for the shell already."""
        ending, headers = self._with_token(_STAND_IN)
        words = ["curl -I" if self.method == "HEAD" else f"curl -i -X {self.method}"]
        words += [base + _for_the_shell(self.target + ending)]
        words += [f"-H {_for_the_shell(f'{name}: {value}')}" for name, value in headers]
        words += ["--data-raw", shlex.quote(self.body)] if self.body is not None else []
        words += ["--data-binary", shlex.quote(f"@{self.body_file}")] if self.body_file else []
        words += [f"--form-string {shlex.quote(f'{name}={text}')}" for name, text in self.fields]
        words += [f"-F {shlex.quote(f'{name}=@{json.dumps(path)};type={_kind(path)}')}" for name, path in self.files]
        return " ".join(words)


def _for_the_shell(text: str) -> str:
    """It reads the token from $TOKEN."""
    if _STAND_IN not in text:
        return shlex.quote(text)
    if re.fullmatch(r"[\w :=;?&/%.-]*", text):
        return '"' + text.replace(_STAND_IN, "$TOKEN") + '"'
    return '"$TOKEN"'.join(map(shlex.quote, text.split(_STAND_IN)))


def _segment(text: str) -> str:
    return quote(text, safe="").replace(".", "%2E") if not text.strip(".") else quote(text, safe="")


def _kind(path: str) -> str:
    return mimetypes.guess_type(path)[0] or "application/octet-stream"
