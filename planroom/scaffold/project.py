"""All the files of a scaffolded project."""

import json
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from planroom.outputs.document import Block, Code, Heading, Paragraph, Span, Table, bullets, code
from planroom.outputs.exports import agents_md
from planroom.outputs.exports.shared import caution_blocks
from planroom.outputs.markdown import to_markdown
from planroom.outputs.plan_document import title
from planroom.plan import tables
from planroom.plan.derive.accounts import has_accounts
from planroom.plan.derive.routes import usage
from planroom.plan.model import Plan
from planroom.plan.technologies import named_in
from planroom.scaffold import commands, operations, scenarios, service
from planroom.scaffold.python import Names, docstring
from planroom.scaffold.stubs import Stub, stubs_of
from planroom.scaffold.tidying import tidied
from planroom.verify.program import TOKEN_VARIABLE

_TEMPLATES = Environment(
    loader=PackageLoader("planroom.scaffold"), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
)
_WRITTEN_FOR = {"server": "FastAPI", "database": "SQLite", "front end": "", "toolkit": ""}
_SET_UP = "python3 -m venv .venv && . .venv/bin/activate && pip install -e '.[test]'"


@dataclass
class Project:
    files: dict[str, str]
    package: str = ""  # empty if there is no code
    stubs: list[Stub] = field(default_factory=list)


def why_no_code(plan: Plan) -> str:
    """Why the templates do not fit this plan, or "" if they do."""
    if not plan.operations() or plan.in_prose():
        return "This plan was written before plans had a typed contract"
    if plan.codebase:
        return "This plan changes existing code"
    if plan.language != "Python":
        return f"This plan is for {plan.language}"
    if plan.interface == "ui":
        return "This plan is for an app with screens"
    for known in (known for technology in plan.stack for known in named_in(technology.name)):
        if known.name != _WRITTEN_FOR.get(known.category, known.name):
            return f"This plan is for {known.name}"
    return ""


def _runtime(names: Names) -> dict[str, str]:
    plan = names.plan
    wanted = {
        "errors": True,
        "encoding": True,
        "web": plan.interface == "http",
        "console": plan.interface != "http",
        "database": bool(plan.tables()),
        "credentials": has_accounts(plan),
        "broadcast": bool(plan.with_effect("notify")),
    }
    folder = files("planroom.scaffold.runtime")
    return {f"{name}.py": (folder / f"{name}.py").read_text("utf-8") for name in wanted if wanted[name]}


def _package(names: Names) -> dict[str, str]:
    plan = names.plan
    found = _runtime(names) | {f"{each.name}.py": operations.module_source(names, each) for each in names.modules}
    found["__init__.py"] = docstring(plan.summary or title(plan)) + "\n\n"
    if plan.interface == "library":
        found["__init__.py"] += commands.exports_source(names)
    if plan.interface == "http":
        found["api.py"] = service.routes_source(names)
        found["__main__.py"] = _TEMPLATES.get_template("serve.py.jinja").render()
    else:
        found["__main__.py"] = commands.commands_source(names)
    if plan.tables():
        statements = (tables.create_table(plan, entity) for entity in plan.tables())
        found["schema.sql"] = "\n".join(each.replace("TABLE", "TABLE IF NOT EXISTS", 1) + "\n" for each in statements)
        found["records.py"] = operations.records_source(names)
    return {f"{names.package}/{name}": text for name, text in found.items()}


def _conftest(names: Names) -> str:
    plan, login = names.plan, names.plan.with_effect("login")
    is_http = plan.interface == "http"
    ways_in = {e.operation: (e.method, e.name, e.status) if is_http else e.name for e in plan.operations()}
    return _TEMPLATES.get_template("conftest.py.jinja").render(
        package=names.package,
        is_http=is_http,
        ways_in=repr(ways_in),
        login=login and repr(login.operation),
        token_variable=TOKEN_VARIABLE,
        needs_product=not scenarios.calls_directly(names),
        has_tables=bool(plan.tables()),
        has_events=bool(plan.with_effect("notify")),
        has_files=any(case.files for case in plan.tests),
    )


def _readme(names: Names, stubs: list[Stub]) -> str:
    plan, package = names.plan, names.package
    is_http = plan.interface == "http"
    blocks: list[Block] = [Heading(title(plan), 1), Paragraph(plan.summary), *caution_blocks(plan)]
    blocks += [Paragraph("Set it up once, with Python 3.11 or later:"), Code(_SET_UP, "sh")]
    blocks += [Paragraph("Run it:"), Code(f"python -m {package}" if is_http else f"python -m {package} --help", "sh")]
    blocks += [Paragraph("Test it:"), Code("python -m pytest", "sh")]
    if is_http:
        blocks.append(
            Paragraph(
                ["It listens on 127.0.0.1, at the port in ", code("PORT"), " (8000). Try it at ", code("/docs"), "."]
            )
        )
    elif has_accounts(plan):
        blocks.append(Paragraph(["After logging in, put the token in ", code(TOKEN_VARIABLE), "."]))
    if plan.tables():
        where: list[str | Span] = [
            code(f"{package}.db"),
            " in the current folder, or in the file that ",
            code(f"{package.upper()}_DATABASE"),
        ]
        blocks.append(Paragraph(["The data is in ", *where, " names."]))
    rows = [(code(e.signature() if is_http else usage(e)), e.summary) for m in names.modules for e in m.operations]
    blocks += [Heading("Operations"), Table(("Call", "Does"), rows)]
    if stubs:
        blocks += [
            Heading("Rules of this product"),
            Paragraph("Each is one function, whose test fails until it is written."),
        ]
        blocks.append(bullets([code(s.name), " in ", code(s.path), ", tested by ", code(s.test_path)] for s in stubs))
    return to_markdown(blocks)


def scaffold(plan: Plan) -> Project:
    """The plan has to pass `require_sound`."""
    kit = agents_md.files(plan, Path())
    if why_no_code(plan):
        return Project(kit)
    names = Names(plan)
    stubs = [stub for module in names.modules for each in module.operations for stub in stubs_of(names, each)]
    manifest = _TEMPLATES.get_template("pyproject.toml.jinja").render(
        package=names.package,
        description=json.dumps(plan.summary, ensure_ascii=False),
        is_http=plan.interface == "http",
    )
    sources = _package(names) | scenarios.test_sources(names, stubs)
    sources |= {
        "pyproject.toml": manifest,
        "tests/__init__.py": "",
        "tests/conftest.py": _conftest(names),
        "tests/matching.py": (files("planroom.verify") / "matching.py").read_text("utf-8"),
    }
    kit.pop("schema.sql", None)  # the package has it
    notes = {"README.md": _readme(names, stubs), ".gitignore": ".venv/\n__pycache__/\n.*_cache/\n*.db\n"}
    return Project(tidied(sources) | notes | kit, names.package, stubs)
