"""How a model's function or class takes the place of a scaffold's stub."""

import ast
import re
import sys

from planroom.crew import memory, source
from planroom.crew.source import Function
from planroom.crew.testing import Fault
from planroom.llm.fences import read_fences
from planroom.llm.replies import Unusable
from planroom.scaffold.logic import DECIDED
from planroom.scaffold.python import TYPE_IMPORTS
from planroom.scaffold.tidying import tidied

_SCALARS = ("str", "int", "float", "bool", "date", "datetime", "Decimal", "UUID", "Path")
_TAKE_SQL = ("execute", "executemany", "exec_driver_sql", "text", "literal_column")
_OF_SQLALCHEMY = ("select", "func", "update", "delete", "insert", "exists", "and_", "or_", "case", "text")


def stub_text(module: str, name: str) -> str:
    """A function's signature and docstring, or a whole class. The decisions have a block of their own."""
    node = source.definitions(module)[name]
    end = node.end_lineno if isinstance(node, ast.ClassDef) else node.body[0].end_lineno
    text = "\n".join(module.split("\n")[node.lineno - 1 : end])
    return re.sub(rf'(?s)\n\n +{re.escape(DECIDED)}.*?(?=\n +""")', "", text)


def return_type(module: str, name: str) -> str:
    node = source.definitions(module)[name]
    return ast.unparse(node.returns) if isinstance(node, Function) and node.returns else "None"


def parameters_of(module: str, name: str) -> list[str]:
    node = source.definitions(module)[name]
    return _parameters(node) if isinstance(node, Function) else []


def wrong_result(fault: Fault) -> str:
    """What a function gave in place of its example's result, as the scenario's test reports it."""
    return memory.gist(fault).partition("AssertionError: got ")[2].partition(" assert ")[0]


def _bound(node: ast.AST) -> set[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name.partition(".")[0] for alias in node.names}
    if isinstance(node, Function | ast.ClassDef):
        return {node.name}
    return {name.id for name in ast.walk(node) if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store)}


def _names_in(nodes: list[ast.stmt]) -> set[str]:
    return {name.id for node in nodes for name in ast.walk(node) if isinstance(name, ast.Name)}


def _parameters(node: Function) -> list[str]:
    return [each.arg for each in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs)]


def _puts_values_in_sql(tree: ast.Module) -> bool:
    """Whether SQL is made by formatting or joining, at the call or in the variable that it is given."""
    nodes = list(ast.walk(tree))
    calls = [n for n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func).rpartition(".")[2] in _TAKE_SQL]
    queries = [call.args[0] for call in calls if call.args]
    names = {query.id for query in queries if isinstance(query, ast.Name)}
    queries += [n.value for n in nodes if isinstance(n, ast.Assign | ast.AugAssign) and _bound(n) & names]
    made = [each for each in queries if _is_made_text(each)]
    return any(isinstance(part, ast.Name) for query in made for part in ast.walk(query))


def _is_made_text(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp):
        return any(isinstance(getattr(each, "value", None), str) for each in ast.walk(node))
    return isinstance(node, ast.JoinedStr) or getattr(getattr(node, "func", None), "attr", "") in ("format", "join")


def _returns_several(function: Function) -> bool:
    inner = [node for node in ast.walk(function) if isinstance(node, Function) and node is not function]
    elsewhere = {node for each in inner for node in ast.walk(each)}
    results = [node.value for node in ast.walk(function) if isinstance(node, ast.Return) and node not in elsewhere]
    return any(isinstance(result, ast.Tuple | ast.List | ast.Dict) for result in results)


def _without_docstring(node: Function | ast.ClassDef) -> list[ast.stmt]:
    return node.body[ast.get_docstring(node) is not None :]


def _take_body(stub: Function, written: ast.stmt | None) -> list[ast.stmt]:
    """Puts the body of `written` under the stub's docstring, and returns it."""
    if not isinstance(written, Function):
        raise Unusable(f"it held no function called {stub.name}")
    if type(written) is not type(stub):
        raise Unusable(f"{stub.name} must {'' if isinstance(stub, ast.AsyncFunctionDef) else 'not '}be async")
    own, body = _parameters(stub), _without_docstring(written)
    if stub.name in ("__exit__", "__aexit__"):  # Python passes their arguments by place
        stub.args = written.args
    elif (set(_parameters(written)) - set(own)) & _names_in(body):
        raise Unusable(f"{stub.name}'s parameters must be exactly {', '.join(own)}")
    if stub.returns and (returns := ast.unparse(stub.returns)) in _SCALARS and _returns_several(written):
        raise Unusable(f"{stub.name} must return one {returns}, and nothing else")
    stub.body[1:] = body or [ast.Pass()]
    return body


def _fill_function(stub: Function, code: str) -> list[ast.stmt]:
    own, body = _parameters(stub), _take_body(stub, source.definitions(code).get(stub.name))
    has_inputs = bool(set(own) - {"db", "caller"})
    if stub.name in source.placeholders(code) or (has_inputs and _names_in(body).isdisjoint(own)):
        raise Unusable("its body must work from its parameters")
    return body


def _fill_class(stub: ast.ClassDef, code: str) -> list[ast.stmt]:
    """The reply may add members of its own."""
    written = source.definitions(code).get(stub.name)
    if not isinstance(written, ast.ClassDef):
        raise Unusable(f"it held no class called {stub.name}")
    members, ours = _without_docstring(written), {name for node in stub.body for name in _bound(node)}
    methods = {node.name: node for node in reversed(members) if isinstance(node, Function)}
    bodies = [
        line for node in stub.body if isinstance(node, Function) for line in _take_body(node, methods.get(node.name))
    ]
    added = [node for node in members if _bound(node) - ours]
    stub.body += added
    return [*bodies, *added]


def _code_in(reply: str, name: str) -> tuple[str, ast.Module]:
    codes = [fence.code for fence in read_fences(reply)] or [reply]
    code = next((each for each in codes if name in source.definitions(each)), codes[0])
    try:
        tree = source.parse(code)
    except SyntaxError as error:
        raise Unusable(f"line {error.lineno} is not valid Python ({error.msg})") from None
    if _puts_values_in_sql(tree):
        raise Unusable("SQL must be fixed text, with no value formatted into it")
    return code, tree


def _support(
    tree: ast.Module, body: list[ast.stmt], ours: set[str], at_hand: dict[str, str]
) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """The imports and helpers that the body needs: those for the module, and those that must stay inside it."""
    kinds = Function | ast.ClassDef | ast.Assign | ast.AnnAssign
    helpers: list[ast.stmt] = []
    for _ in tree.body:
        needed = _names_in([*body, *helpers]) - ours
        helpers = [node for node in tree.body if isinstance(node, kinds) and _bound(node) & needed]
    outside: list[ast.stmt] = []
    inside: list[ast.stmt] = []
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and node.module != "__future__":
            node.names = [alias for alias in node.names if (alias.asname or alias.name) not in ours]
            if node.names:
                outside.append(node)
        elif isinstance(node, ast.Import):  # `import datetime` would replace the module's own `datetime`
            (inside if "datetime" in _bound(node) else outside).append(node)
    forgotten = (_names_in([*body, *helpers]) & at_hand.keys()) - ours
    forgotten -= {name for node in [*body, *helpers, *outside] for name in _bound(node)}
    return [*(source.parse(at_hand[name]).body[0] for name in sorted(forgotten)), *outside, *helpers], inside


def _usual_imports(files: dict[str, str], package: str) -> list[str]:
    """What a stub may use without importing it. Those that it does not use are dropped again."""
    offering = source.parse(files[f"{package}/generated/__init__.py"]).body
    offered = sorted(name for node in offering if isinstance(node, ast.ImportFrom) for name in _bound(node))
    usual = [line for line in TYPE_IMPORTS.splitlines() if not line.startswith("import ")]
    return [*usual, "from datetime import UTC, timedelta", f"from ..generated import {', '.join(offered)}"]


def _at_hand(files: dict[str, str], path: str) -> dict[str, str]:
    """By name, the import of whatever else a reply may use and neither import nor define."""
    found = {name: f"import {name}" for name in sys.stdlib_module_names} | {"dt": "import datetime as dt"}
    if f"{path.partition('/')[0]}/generated/runtime/database.py" in files:
        found |= {name: f"from sqlalchemy import {name}" for name in _OF_SQLALCHEMY} | {"sa": "import sqlalchemy as sa"}
    return found | {name: line for name, line, _ in memory.callable_from(files, path)}


def with_function(files: dict[str, str], path: str, module: str, name: str, reply: str) -> str:
    """`module` with the stub's body from the reply. Its signature, its docstring and all around it stay ours."""
    stub, lines = source.definitions(module)[name], module.split("\n")
    start = min(node.lineno for node in (stub, *stub.decorator_list)) - 1
    code, tree = _code_in(reply, name)
    body = _fill_class(stub, code) if isinstance(stub, ast.ClassDef) else _fill_function(stub, code)
    own, usual = source.parse(module).body, _usual_imports(files, path.partition("/")[0])
    ours = {each for node in (*own, *source.parse("\n".join(usual)).body) for each in _bound(node)}
    ours |= {node.arg for node in ast.walk(stub) if isinstance(node, ast.arg)}
    outside, inside = _support(tree, body, ours, _at_hand(files, path))
    for function in [stub] if isinstance(stub, Function) else (n for n in stub.body if isinstance(n, Function)):
        place = int(ast.get_docstring(function) is not None)
        function.body[place:place] = inside
    imports = [ast.unparse(node) for node in outside if isinstance(node, ast.Import | ast.ImportFrom)]
    helpers = [ast.unparse(node) for node in outside if not isinstance(node, ast.Import | ast.ImportFrom)]
    head = own[0].end_lineno  # the import from __future__
    text = [*lines[:head], *usual, *imports, *lines[head:start], *helpers, ast.unparse(stub), *lines[stub.end_lineno :]]
    return tidied({"pyproject.toml": files["pyproject.toml"], path: "\n".join(text)})[path]
