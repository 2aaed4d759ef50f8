"""Names, types and literals for generated Python. Whatever a plan says gets into code only through these."""

import textwrap
from collections.abc import Iterable, Sequence

from planroom.plan.contract import Parameter, Value
from planroom.plan.datatypes import NOTHING, split_type
from planroom.plan.derive import layout
from planroom.plan.derive.operations import TODAY
from planroom.plan.model import Endpoint, Plan
from planroom.plan.names import class_name, identifier, package_name
from planroom.text import one_line

# What the generated code itself uses, inside a function and around it.
_LOCALS = "db caller token record result user session expiry len require public warnings transaction"
_MODULES = "api broadcast console credentials database encoding errors records web"
_GLOBALS = "str int float bool list dict date datetime app main os sys sqlite3 pytest current_user"
_CLASSES = "Any AsyncIterator Token Event TypedDict Refusal Invalid Conflict Forbidden NotFound Unauthenticated"
_SCALARS = {"path": "str", "redirect": "str", NOTHING: "None"}
_DOCSTRING_WIDTH = 92


def distinct(names: Iterable[str], taken: Iterable[str], fallback: str) -> dict[str, str]:
    """An identifier for each name, all different."""
    used, found = set(taken), {}
    for name in dict.fromkeys(names):
        python_name = identifier(name, fallback)
        while python_name in used:
            python_name += "_"
        used.add(python_name)
        found[name] = python_name
    return found


def is_plain(name: str) -> bool:
    return identifier(name, "") == name and not name.startswith("_")


def indented(lines: Iterable[str]) -> str:
    return textwrap.indent("\n".join(lines), "    ")


def docstring(*paragraphs: str | Sequence[str]) -> str:
    """A paragraph that is a list keeps its lines."""
    parts = []
    for paragraph in filter(None, paragraphs):
        lines = [paragraph] if isinstance(paragraph, str) else paragraph
        parts.append("\n".join(textwrap.fill(one_line(line), _DOCSTRING_WIDTH) for line in lines))
    text = "\n\n".join(parts).replace("\\", "\\\\").replace('""', '"\\"')
    return f'"""{text}\n"""' if "\n" in text or text.endswith('"') else f'"""{text}"""'


def function(head: str, body: Iterable[str], *decorators: str) -> str:
    return "".join(f"@{each}\n" for each in decorators) + f"def {head}:\n{indented(body)}\n"


def in_order(operation: Endpoint) -> list[Parameter]:
    return sorted(operation.inputs, key=lambda parameter: not parameter.required)


def takes_today(operation: Endpoint) -> bool:
    return any(each.name == TODAY and each.type == "date" and not each.required for each in operation.inputs)


class Names:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.package, self.modules = plan, package_name(plan.title), layout.modules(plan)
        self._reserved = [*_LOCALS.split(), *_MODULES.split(), *(module.name for module in self.modules)]
        names = (operation.operation for operation in plan.operations())
        self._functions = distinct(names, [*self._reserved, *_GLOBALS.split()], "run")
        self._homes = {each.id: module.name for module in self.modules for each in module.operations}
        self.records: dict[str, str] = {}
        for entity in (entity for entity in plan.tables() if not entity.origin):
            name = class_name(identifier(entity.name, "record"))
            while name in (*_CLASSES.split(), "None", "True", "False", *self.records.values()):
                name += "Record"
            self.records[entity.name] = name

    def function(self, operation: Endpoint) -> str:
        return self._functions[operation.operation]

    def module(self, operation: Endpoint) -> str:
        return self._homes[operation.id]

    def qualified(self, operation: Endpoint) -> str:
        return f"{self.module(operation)}.{self.function(operation)}"

    def helper(self, name: str) -> str:
        return distinct([name], self._functions.values(), "run")[name]

    def parameters(self, operation: Endpoint) -> dict[str, str]:
        taken = [*self._reserved, *(["date"] if takes_today(operation) else [])]
        return distinct((parameter.name for parameter in operation.inputs), taken, "value")

    def type(self, kind: str) -> str:
        container, inner = split_type(kind)
        if container == "stream":
            return "AsyncIterator[str]"
        if container:
            return f"list[{self.type(inner)}]" if container == "list" else f"dict[str, {self.type(inner)}]"
        return self.records.get(kind, "dict[str, Any]") if kind[:1].isupper() else _SCALARS.get(kind, kind)

    def declaration(self, name: str, field: Value, kind: str = "") -> str:
        kind = kind or self.type(field.type)
        if field.required:
            return f"{name}: {kind}"
        return f"{name}: {kind} | None = None" if field.default is None else f"{name}: {kind} = {literal(field)}"


def literal(field: Value, value: object = None) -> str:
    """The value, or else the field's default."""
    value = field.default if value is None else value
    return f"{field.type}.fromisoformat({value!r})" if field.type in ("date", "datetime") else repr(value)
