"""A build that starts from a scaffold: its jobs, and how a model's function takes the place of a stub."""

import ast
import re
import sys

from planroom.crew import memory, source, sqlite_slips
from planroom.crew.state import Job
from planroom.crew.testing import Fault
from planroom.llm.fences import read_fences
from planroom.llm.replies import Unusable
from planroom.plan.datatypes import SCALARS
from planroom.plan.model import Plan
from planroom.plan.order import ordered_tasks
from planroom.scaffold.operations import IMPORTS
from planroom.scaffold.project import Project
from planroom.scaffold.stubs import NOT_ENFORCED, Stub
from planroom.scaffold.tidying import tidied

_STATEMENTS = ("SELECT ", "INSERT ", "UPDATE ")


def _query_of(stub: Stub) -> str:
    """Only if the scenarios would show a rule that the query leaves out."""
    is_derived = any(rule.origin for rule in stub.rules) and all(rule.steps for rule in stub.rules)
    return stub.operation.how if is_derived and stub.operation.how.startswith(_STATEMENTS) else ""


def _stub_job(plan: Plan, stub: Stub, job_id: str, title: str) -> Job:
    served = stub.rules[0].requirements if stub.is_check else stub.operation.requirements
    has_example = any(rule.steps for rule in stub.rules)
    return Job(
        id=job_id,
        title=title,
        sources=[stub.path] if has_example else [],  # with nothing to test it by, no model is asked
        examples_path=stub.test_path,
        requirements={r.id: r.text for r in plan.requirements if r.id in served},
        function=stub.name,
        query="" if stub.is_check else _query_of(stub),
        changes_data=stub.operation.changes_data,
        doubtful=all(rule.assumed and not rule.origin for rule in stub.rules),
    )


def jobs_for(plan: Plan, project: Project) -> list[Job]:
    """A task that the templates have done is a job too, so that its tests count."""
    jobs = []
    checked = {key for stub in project.stubs if stub.is_check for key in stub.rules[0].requirements}
    for task in ordered_tasks(plan):
        own = [stub for stub in project.stubs if stub.operation.operation in task.operations]
        if own and not own[0].is_check:
            jobs.append(_stub_job(plan, own[0], task.id, task.title))
            continue
        tests = next((path for path in task.files if source.is_test(path) and path in project.files), "")
        served = {r.id: r.text for r in plan.requirements if r.id in task.requirements and r.id not in checked}
        needs_tests = bool(task.requirements)
        jobs.append(
            Job(
                id=task.id,
                title=task.title,
                sources=[],
                examples_path=tests,
                requirements=served,
                needs_tests=needs_tests,
            )
        )
        jobs += [_stub_job(plan, stub, stub.rules[0].id, stub.rules[0].text) for stub in own]
    return jobs


def stub_text(module: str, name: str) -> str:
    """Its signature and its docstring."""
    node = source.definitions(module)[name]
    return "\n".join(module.split("\n")[node.lineno - 1 : node.body[0].end_lineno])


def return_type(module: str, name: str) -> str:
    node = source.definitions(module)[name]
    return ast.unparse(node.returns) if isinstance(node, ast.FunctionDef) and node.returns else "None"


def running_query(module: str, name: str, query: str) -> str:
    """A version of the stub that runs `query`. Given that query as a hint, a small model spoils it."""
    *before, last = (f"db.execute({statement!r})" for statement in re.split("; (?=SELECT )", query))
    returns = return_type(module, name)
    if returns == "None":
        ending = last
    elif returns.startswith("list"):
        ending = f"return {last}.fetchall()"
    elif returns.startswith("dict"):
        ending = f"return {{row[0]: row[1] for row in {last}}}"
    else:
        ending = f"return {last}.fetchone(){'[0]' if returns in SCALARS else ''}"
    return "\n    ".join([f"def {name}(db):", *before, ending])


def is_written(module: str, name: str) -> bool:
    return name not in source.placeholders(module) and NOT_ENFORCED not in source.function_text(module, name)


def wrong_result(fault: Fault) -> str:
    """What a function gave in place of its example's result, as the scenario's test reports it."""
    return memory.gist(fault).partition("AssertionError: got ")[2].partition(" assert ")[0]


def _bound(node: ast.AST) -> set[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name.partition(".")[0] for alias in node.names}
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return {node.name}
    return {name.id for name in ast.walk(node) if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store)}


def _names_in(nodes: list[ast.stmt]) -> set[str]:
    return {name.id for node in nodes for name in ast.walk(node) if isinstance(name, ast.Name)}


def _parameters(node: ast.FunctionDef) -> list[str]:
    return [each.arg for each in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs)]


def _puts_values_in_sql(tree: ast.Module) -> bool:
    """Whether a query is made by formatting or joining, at the call or in the variable that it is given."""
    nodes = list(ast.walk(tree))
    calls = [n for n in nodes if isinstance(n, ast.Call) and getattr(n.func, "attr", "").startswith("execute")]
    queries = [call.args[0] for call in calls if call.args]
    names = {query.id for query in queries if isinstance(query, ast.Name)}
    queries += [n.value for n in nodes if isinstance(n, ast.Assign | ast.AugAssign) and _bound(n) & names]
    parts = [part for query in queries if not isinstance(query, ast.Name) for part in ast.walk(query)]
    return any(isinstance(part, ast.Name) for part in parts)


def _returns_several(function: ast.FunctionDef) -> bool:
    inner = [node for node in ast.walk(function) if isinstance(node, ast.FunctionDef) and node is not function]
    elsewhere = {node for each in inner for node in ast.walk(each)}
    results = [node.value for node in ast.walk(function) if isinstance(node, ast.Return) and node not in elsewhere]
    return any(isinstance(result, ast.Tuple | ast.List | ast.Dict) for result in results)


def _written(reply: str, stub: ast.FunctionDef) -> tuple[ast.Module, list[ast.stmt]]:
    """The reply's code, and its function's body."""
    codes = [fence.code for fence in read_fences(reply)] or [reply]
    code = next((each for each in codes if f"def {stub.name}(" in each), codes[0])
    try:
        tree = source.parse(code)
    except SyntaxError as error:
        raise Unusable(f"line {error.lineno} is not valid Python ({error.msg})") from None
    function = source.definitions(code).get(stub.name)
    if not isinstance(function, ast.FunctionDef):
        raise Unusable(f"it held no function called {stub.name}")
    own = _parameters(stub)
    sqlite_slips.mend(function, own)
    body = function.body[bool(ast.get_docstring(function)) :]
    if (set(_parameters(function)) - set(own)) & _names_in(body):
        raise Unusable(f"its parameters must be exactly {', '.join(own)}")
    if stub.name in source.placeholders(code) or (own and _names_in(body).isdisjoint(own)):
        raise Unusable("its body must work from its parameters")
    if stub.returns and (returns := ast.unparse(stub.returns)) in SCALARS and _returns_several(function):
        raise Unusable(f"it must return one {returns}, and nothing else")
    if _puts_values_in_sql(tree):
        raise Unusable("a query must be fixed text, with ? for each value")
    return tree, body


def _support(tree: ast.Module, body: list[ast.stmt], ours: set[str]) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """The imports and helpers that the body needs: those for the module, and those that must stay inside it."""
    kinds = ast.FunctionDef | ast.ClassDef | ast.Assign | ast.AnnAssign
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
    forgotten = (_names_in([*body, *helpers]) & sys.stdlib_module_names) - ours
    forgotten -= {name for node in [*body, *helpers, *outside] for name in _bound(node)}
    return [*(ast.Import([ast.alias(name)]) for name in sorted(forgotten)), *outside, *helpers], inside


def with_function(files: dict[str, str], path: str, module: str, name: str, reply: str) -> str:
    """`module` with the stub's body from the reply. Its signature, its docstring and all around it stay ours."""
    stub, lines = source.definitions(module)[name], module.split("\n")
    assert isinstance(stub, ast.FunctionDef)
    tree, body = _written(reply, stub)
    package = path.partition("/")[0]
    # Our imports come back too, since those that the stub did not use were dropped.
    usual = [line for line in IMPORTS.splitlines() if not line.startswith("from . import")]
    usual.append("from datetime import timedelta")
    if f"{package}/database.py" in files:
        usual.append("from . import database")
    own = source.parse("\n".join([module, *usual])).body
    ours = {each for node in own for each in _bound(node)} | set(_parameters(stub))
    outside, inside = _support(tree, body, ours)
    imports = [ast.unparse(node) for node in outside if isinstance(node, ast.Import | ast.ImportFrom)]
    helpers = [ast.unparse(node) for node in outside if not isinstance(node, ast.Import | ast.ImportFrom)]
    written = ast.FunctionDef(name, stub.args, [*inside, *body], [], stub.returns, lineno=0)
    title_end = own[0].end_lineno
    text = [*lines[:title_end], *usual, *imports, *lines[title_end : stub.lineno - 1], *helpers]
    text += [stub_text(module, name), ast.unparse(written).partition("\n")[2], *lines[stub.end_lineno :]]
    return tidied({"pyproject.toml": files["pyproject.toml"], path: "\n".join(text)})[path]
