"""Which routes need a token, and how it is sent."""

from collections import Counter
from collections.abc import Iterable

from planroom.spec.api import BEARER, SLOT, token_place
from planroom.spec.contract import ANYONE, USER
from planroom.spec.importing.document import Node

_PICTURES = {"header": "{}: ", "cookie": "Cookie: {}=", "query": "?{}="}


def _picture(scheme: Node) -> str:
    kind = scheme.text("type")
    if kind == "apiKey":
        name, word = scheme.text("name"), scheme.text("x-scheme")  # as `export` writes the word before a token
        return _PICTURES.get(scheme.text("in"), "").format(name) + f"{word} " * bool(word) + SLOT
    if kind in ("http", "basic"):
        return f"Authorization: {(scheme.text('scheme') or kind).capitalize()} {SLOT}"
    return BEARER if kind in ("oauth2", "openIdConnect") else SLOT


class Security:
    def __init__(self, root: Node, operations: Iterable[Node]) -> None:
        self._root, self._pictures = root, dict[str, str]()
        home = root.get("components", dict).get("securitySchemes", dict)
        self._home = home or root.get("securityDefinitions", dict)
        self._descriptions: dict[str, Node] = {}
        ways = (self._ways(operation) for operation in operations)
        uses = Counter(self._picture_of(way) for own in ways for way in own if way.value)
        self.usual = next((picture for picture, _ in uses.most_common() if picture), BEARER * bool(uses))

    def _ways(self, operation: Node) -> list[Node]:
        """Any one of them lets a caller in."""
        own = operation.get("security", list)
        return [each for each in (own or self._root.get("security", list)).entries() if isinstance(each.value, dict)]

    def _picture_of(self, way: Node) -> str:
        name = next(iter(way.value))
        if name not in self._pictures:
            scheme = self._home.get(name, dict).resolved()
            self._pictures[name] = picture if token_place(picture := _picture(scheme)) else ""
            self._descriptions.setdefault(picture, scheme)
        return self._pictures[name]

    def description(self) -> str:
        """Only a person or a model can tell from it whether a word goes before the token."""
        return self._descriptions[self.usual].text("description") if self.usual in self._descriptions else ""

    def of(self, operation: Node) -> tuple[list[str], str]:
        """Its `who`, and how its token is sent."""
        ways = self._ways(operation)
        secured = [way for way in ways if way.value]
        pictures = [self._picture_of(way) for way in secured]
        picture = self.usual if self.usual in pictures else next(filter(None, pictures), self.usual)
        for way, own in zip(secured, pictures, strict=True):
            first, *others = (way.peek(name) for name in way.value)
            if own != picture:
                way.leave("A route takes its token in one way" if own else "The notation has no such kind of token")
                continue
            if first.take():
                first.leave("A spec has no scopes, so any good token is let in")
            for other in others:
                other.leave("A route checks one token, so this second one is not asked for")
        return [ANYONE] * (len(secured) < len(ways) or not ways) + [USER] * bool(secured), picture
