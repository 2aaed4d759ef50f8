"""Where in a piece of code a value stands, as far as brackets and commas tell in any language."""

from dataclasses import dataclass, field

from planroom.context.hiding.words import is_name, names_a_secret

_CONTINUES = set("=+,(\\|&?:.")
_BEFORE_A_LITERAL = ("=", ":", "(", ",", "]", "byte", "string")  # after anything else, a brace opens a block


@dataclass
class Bracket:
    """What has been read inside one pair of brackets."""

    sign: str = ""
    owner: str = ""
    is_secret: bool = False  # it is a secret's value, or a secret's name was among the call's arguments
    is_first_item: bool = True
    item: list[str] = field(default_factory=list)  # since the last comma or statement
    item_is_secret: bool = False


class Place:
    def __init__(self) -> None:
        self._open = [Bracket()]
        self.previous = ""

    @property
    def here(self) -> Bracket:
        return self._open[-1]

    @property
    def is_secret(self) -> bool:
        return self.here.is_secret or self.here.item_is_secret

    @property
    def starts_statement(self) -> bool:
        return not self.here.sign and self.previous not in _CONTINUES - {":"}

    @property
    def label(self) -> str:
        """The word just before, as in `gem "x"`, `gem = "x"` or `gem: "x"`."""
        last = self.here.item[-2:]
        if last and last[-1] in ("=", ":", "!"):
            last.pop()
        return last[-1].lower() if last else ""

    @property
    def owner(self) -> str:
        """The word that a value here belongs to: its label, or that of its brackets."""
        return self.label if self.here.item else self.here.owner

    def pass_code(self, piece: str) -> None:
        here = self.here
        if piece == "{" and self.previous not in _BEFORE_A_LITERAL:
            self._open.append(Bracket(piece))
        elif piece in ("(", "[", "{"):
            self._open.append(Bracket(piece, self.label, self.is_secret))
        elif piece in (")", "]", "}"):
            if len(self._open) > 1:
                self._open.pop()
            self.here.item.append(piece)
        elif piece in (",", ";") or (piece == "\n" and self.previous not in _CONTINUES):
            here.is_first_item &= not here.item
            here.item, here.item_is_secret = [], False
        elif piece != "\n":
            is_pass_key = piece in ("=", ":") and self.previous == "pass"  # alone, it is Python's statement
            here.item_is_secret |= is_pass_key or (piece != "pass" and names_a_secret(piece))
            here.item.append(piece)
        if piece != "\n":
            self.previous = piece

    def pass_string(self, text: str) -> None:
        if is_name(text) and names_a_secret(text):
            self.here.item_is_secret = True
            self.here.is_secret |= self.here.sign == "("
            if self.here.sign == "[":
                self._open[-2].item_is_secret = True
        self.here.item.append('"')
        self.previous = '"'
