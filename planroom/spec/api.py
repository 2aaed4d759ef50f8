"""What an HTTP API may do otherwise than the conventions have it: its token, its errors and its media types."""

import re
from typing import Any, Literal, NamedTuple

from pydantic import Field

from planroom.spec.base import Line, Part

SLOT = "{token}"
BEARER = f"Authorization: Bearer {SLOT}"
JSON, MULTIPART, URLENCODED = "application/json", "multipart/form-data", "application/x-www-form-urlencoded"
EVENT_STREAM, BYTES = "text/event-stream", "application/octet-stream"
FORMS = (MULTIPART, URLENCODED)
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE")
SAFE_METHODS = ("GET", "HEAD", "OPTIONS", "TRACE")
BODY_METHODS = ("POST", "PUT", "PATCH")
LISTED = "listed"  # the origin of a refusal that a line such as `404: …` gives
SEPARATORS = {"csv": ",", "ssv": " ", "tsv": "\t", "pipes": "|"}
Style = Literal["", "csv", "ssv", "tsv", "pipes", "deep"]

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
MEDIA_TYPE = re.compile(r"[\w.+*-]+/[\w.+*-]+", re.ASCII)
_NAME, _END = HEADER_NAME.pattern, re.escape(SLOT)
_PICTURE = re.compile(rf"Cookie: ({_NAME})={_END}|\?([^\s&=#]+)={_END}|({_NAME}): (?:({_NAME}) )?{_END}", re.ASCII)


def unless_usual(usual: Any, description: str) -> Any:
    """A field that plan.json has only where it says something."""
    return Field(default=usual, description=description, exclude_if=lambda value: value == usual)


class Api(Part):
    base: Line = Field(default="", description="What every path begins with.")
    version: Line = ""
    token: Line = Field(default="", description="How a token is sent, as in `X-API-Key: {token}`.")
    errors: Line = Field(default="", description="The type of a refusal's body.")
    errors_as: Line = Field(default="", description="Its media type, unless that is JSON.")
    is_fixed: bool = Field(default=False, description="Someone else has fixed it, so no convention is implied.")


class Listed(Part):
    """An answer that a route may give."""

    status: Line = Field(description='A number, a range such as 4XX, or "default".')
    body: Line = Field(default="", description="Its type, unless that is the usual one.")
    media_type: Line = ""
    when: Line = ""

    @property
    def is_refusal(self) -> bool:
        return self.status[0] not in "123"


class TokenPlace(NamedTuple):
    place: Literal["header", "cookie", "query"]
    name: str
    scheme: str = ""  # the word before it


def token_place(picture: str) -> TokenPlace | None:
    """Reads `X-Key: {token}`, `Authorization: Token {token}`, `Cookie: session={token}` or `?key={token}`."""
    found = _PICTURE.fullmatch(picture or BEARER)
    if not found:
        return None
    if found[3]:
        return TokenPlace("header", found[3], found[4] or "")
    return TokenPlace("cookie", found[1]) if found[1] else TokenPlace("query", found[2])


def is_json(media_type: str) -> bool:
    """No media type at all stands for JSON too."""
    return media_type in ("", "*/*") or media_type.endswith(("/json", "+json"))
