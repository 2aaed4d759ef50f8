"""Reads model-written Python without running it."""

import ast
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import PurePosixPath
from textwrap import indent

Function = ast.FunctionDef | ast.AsyncFunctionDef


def parse(code: str) -> ast.Module:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(code)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error)) from None


def _tree(code: str) -> ast.Module:
    try:
        return parse(code)
    except SyntaxError:
        return ast.Module([], [])


def is_test(path: str) -> bool:
    return path.startswith("tests/") or PurePosixPath(path).name.startswith("test_")


def module_name(path: str) -> str:
    return path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def definitions(code: str) -> dict[str, Function | ast.ClassDef]:
    return {node.name: node for node in _tree(code).body if isinstance(node, Function | ast.ClassDef)}


def function_text(code: str, name: str) -> str:
    node = definitions(code).get(name)
    return (node and ast.get_source_segment(code, node)) or ""


def outline(node: Function | ast.ClassDef) -> str:
    """Its head, and the first paragraph of its docstring."""
    head = next(line for line in ast.unparse(node).split("\n") if not line.startswith("@"))
    about = " ".join((ast.get_docstring(node) or "").partition("\n\n")[0].split())
    methods = [
        indent(outline(each), "    ")
        for each in node.body
        if isinstance(node, ast.ClassDef) and isinstance(each, Function)
    ]
    return "\n".join([head, f'    """{about}"""', *methods])


def is_written(code: str, name: str) -> bool:
    return "raise NotImplementedError(" not in function_text(code, name)


def interface(code: str) -> list[str]:
    """The signatures that other files may rely on."""

    def signatures(nodes: list[ast.stmt], owner: str = "") -> Iterator[str]:
        for node in nodes:
            if isinstance(node, ast.ClassDef):
                yield f"class {node.name}"
                yield from signatures(node.body, f"{node.name}.")
            elif isinstance(node, Function) and (node.name == "__init__" or not node.name.startswith("_")):
                yield f"{owner}{node.name}({ast.unparse(node.args)})"

    return list(signatures(_tree(code).body))


def outside_imports(files: dict[str, str]) -> list[str]:
    own = {module_name(path).partition(".")[0] for path in files} | {"src", "pytest"}
    found = set()
    for node in (node for path, code in files.items() if path.endswith(".py") for node in ast.walk(_tree(code))):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            found.add(node.module)
    return sorted({name.partition(".")[0] for name in found} - own - sys.stdlib_module_names)


def _does_nothing(statement: ast.stmt) -> bool:
    is_constant = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_constant or isinstance(statement, ast.Pass) or ast.unparse(statement).startswith("raise NotImplemented")


def placeholders(code: str) -> list[str]:
    """The functions whose bodies were left unwritten. An abstract method is meant to be."""
    tree = _tree(code)
    protocols = [
        n for n in ast.walk(tree) if isinstance(n, ast.ClassDef) and any("Protocol" in ast.unparse(b) for b in n.bases)
    ]
    lines = code.split("\n")

    def is_stub(node: Function) -> bool:
        returns_constant = isinstance(last := node.body[-1], ast.Return) and isinstance(
            last.value or ast.Constant(None), ast.Constant
        )
        admits_it = re.search(
            r"(?i)#.*\b(todo|placeholder|goes here|implement)", "\n".join(lines[node.lineno : node.end_lineno])
        )
        return all(map(_does_nothing, node.body[:-1] if returns_constant and admits_it else node.body))

    return [
        node.name
        for node in ast.walk(tree)
        if isinstance(node, Function)
        and is_stub(node)
        and node.name != "__init__"
        and not any(node in protocol.body for protocol in protocols)
        and not any(re.search("abstract|overload", ast.unparse(decorator)) for decorator in node.decorator_list)
    ]


def test_functions(code: str) -> dict[str, Function]:
    return {
        node.name: node for node in ast.walk(_tree(code)) if isinstance(node, Function) and node.name.startswith("test")
    }


def test_ids(code: str) -> list[str]:
    """Each test as pytest would name it within its file, once for each time that it is written."""

    def within(node: ast.AST, prefix: str) -> Iterator[str]:
        for child in ast.iter_child_nodes(node):
            is_fixture = any("fixture" in ast.unparse(each) for each in getattr(child, "decorator_list", ()))
            if isinstance(child, Function) and child.name.startswith("test") and not is_fixture:
                yield prefix + child.name
            yield from within(
                child, f"{prefix}{child.name}::" if isinstance(child, Function | ast.ClassDef) else prefix
            )

    return list(within(_tree(code), ""))


def _can_fail(claim: ast.expr) -> bool:
    if isinstance(claim, ast.BoolOp):
        return (all if isinstance(claim.op, ast.Or) else any)(map(_can_fail, claim.values))
    if isinstance(claim, ast.Compare) and all(ast.dump(side) == ast.dump(claim.left) for side in claim.comparators):
        return False
    return not isinstance(claim, ast.Tuple) and any(isinstance(node, ast.Name) for node in ast.walk(claim))


def _swallows_failures(node: ast.Try) -> bool:
    catches = any(not h.type or re.search("AssertionError|Exception", ast.unparse(h.type)) for h in node.handlers)
    handling = [statement for handler in node.handlers for statement in handler.body]
    return catches and not any(isinstance(s, ast.Raise | ast.Assert) or "fail(" in ast.unparse(s) for s in handling)


def assertions(test: Function) -> tuple[list[int], list[int]]:
    """The lines of a test's assert statements that can fail, and of its calls that assert, such as pytest.raises.

    What stands in an `except` is left out, since it is meant not to run.
    """
    nodes = list(ast.walk(test))
    idle = [n for n in nodes if isinstance(n, ast.ExceptHandler) or (isinstance(n, ast.Try) and _swallows_failures(n))]
    skipped = {id(inner) for node in idle for statement in node.body for inner in ast.walk(statement)}
    by_statement, by_call = [], []
    for node in (node for node in nodes if id(node) not in skipped):
        if isinstance(node, ast.Assert) and _can_fail(node.test):
            by_statement.append(node.lineno)
        elif isinstance(node, ast.Call) and re.search(r"\b(raises|warns|assert\w+)$", ast.unparse(node.func)):
            can_fail = not node.args or any(map(_can_fail, node.args))
            if can_fail:
                by_call.append(node.lineno)
    return by_statement, by_call


def without_lines(code: str, nodes: list[ast.stmt]) -> str:
    starts = [min([node.lineno, *(d.lineno for d in getattr(node, "decorator_list", []))]) for node in nodes]
    cut = {
        line for start, node in zip(starts, nodes, strict=True) for line in range(start, (node.end_lineno or start) + 1)
    }
    return "\n".join(line for number, line in enumerate(code.split("\n"), 1) if number not in cut).strip("\n") + "\n"


def without_demo(code: str) -> str:
    """Drops the prints and asserts that models append to a module, which would run on every import."""
    body = _tree(code).body
    return without_lines(code, [n for n in body if isinstance(n, ast.Assert) or ast.unparse(n).startswith("print(")])


def aimed_at_project(test_code: str, sources: dict[str, str]) -> str:
    """Makes tests use the project's code, not a copy of it or a module that the model made up."""
    homes = {name: module_name(path) for path, code in sources.items() for name in definitions(code)}
    modules = set(homes.values())
    body = _tree(test_code).body
    wrong: list[ast.stmt] = [
        node for name, node in definitions(test_code).items() if name in homes and not name.lower().startswith("test")
    ]
    imports = [
        node
        for node in body
        if isinstance(node, ast.ImportFrom) and node.module not in sys.stdlib_module_names | modules
    ]
    wrong += [node for node in imports if all(alias.name in homes and not alias.asname for alias in node.names)]
    code = without_lines(test_code, wrong)
    nodes = list(ast.walk(_tree(code)))
    bound = {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
    used = {node.id for node in nodes if isinstance(node, ast.Name)} - bound
    missing = ["import pytest"] if "pytest" in used else []
    missing += [f"from {homes[name]} import {name}" for name in sorted(used & homes.keys())]
    future = "".join(re.findall(r"(?m)^from __future__ .*\n", code))
    return future + "\n".join([*missing, "", ""] if missing else []) + code.replace(future, "", 1)


def with_requested_context(code: str, request: str) -> str:
    """Adds the imports and finished helpers of the user's own code that the model used without repeating them."""
    nodes = list(ast.walk(_tree(code)))
    bound = {node.asname or node.name for node in nodes if isinstance(node, ast.alias)} | definitions(code).keys()
    used = {node.id for node in nodes if isinstance(node, ast.Name)} - bound
    given = requested_code(request)
    imports = [
        n
        for n in _tree(given).body
        if isinstance(n, ast.Import | ast.ImportFrom) and used & {a.asname or a.name for a in n.names}
    ]
    helpers = [node for name, node in definitions(given).items() if name in used and name not in placeholders(given)]
    return "\n\n".join([*(ast.get_source_segment(given, node) or "" for node in (*imports, *helpers)), code])


def requested_code(request: str) -> str:
    """The Python in a request, whether fenced or at its end; "" if there is none."""
    fenced = re.search(r"(?s)```\w*\n(.*?)```", request)
    start = re.search(r"(?m)^(?:def|class|from|import) ", request)
    code = fenced[1] if fenced else request[start.start() :] if start else ""
    return code if definitions(code) else ""
