"""All the files of a scaffolded project."""

import json
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from planroom.outputs.exports import agents_md
from planroom.outputs.plan_document import title
from planroom.plan.filling import fill_in
from planroom.plan.model import Plan
from planroom.scaffold import commands, operations, records, scenarios, service
from planroom.scaffold.gaps import Gap, gaps, refuse_unenforceable
from planroom.scaffold.harness import harness_values
from planroom.scaffold.layout import why_no_code
from planroom.scaffold.python import Names, docstring
from planroom.scaffold.readme import readme
from planroom.scaffold.stubs import RULES, Stub, stubs_and_tests
from planroom.scaffold.tables import schema_source
from planroom.scaffold.tidying import tidied

_TEMPLATES = Environment(
    loader=PackageLoader("planroom.scaffold"), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
)


@dataclass
class Project:
    files: dict[str, str]
    package: str = ""  # empty if there is no code
    stubs: list[Stub] = field(default_factory=list)  # in the order in which to write them
    gaps: list[Gap] = field(default_factory=list)
    test_paths: dict[str, str] = field(default_factory=dict)  # by each scenario's ID


def with_tasks(plan: Plan) -> Plan:
    """A spec with no plan gets the standard tasks, on a copy."""
    if plan.is_bare_spec and not plan.tasks:
        plan = plan.model_copy(deep=True)
        fill_in(plan)
    return plan


def _runtime(names: Names, vias: set[str]) -> dict[str, str]:
    contract = names.contract
    wanted = {
        "errors": True,
        "values": True,
        "encoding": True,
        "web": "http" in vias,
        "console": vias != {"http"},
        "database": bool(contract.tables()),
        "credentials": bool(contract.accounts),
        "broadcast": bool(contract.with_effect("notify")),
    }
    folder = files("planroom.scaffold.runtime")
    return {f"{name}.py": (folder / f"{name}.py").read_text("utf-8") for name in wanted if wanted[name]}


def _package(names: Names, vias: set[str]) -> dict[str, str]:
    plan, contract = names.plan, names.contract
    found = _runtime(names, vias) | {f"{each.name}.py": operations.module_source(names, each) for each in names.modules}
    found["errors.py"] += records.refusals_source(names)
    found["__init__.py"] = f"{docstring(plan.summary or title(plan))}\n\n{records.exports_source(names)}"
    is_service = vias == {"http"}
    found["__main__.py"] = _render("serve.py") if is_service else commands.commands_source(names)
    if "http" in vias:
        found["api.py"] = service.routes_source(names)
    if any(entity.kind != "class" for entity in contract.entities):
        found["records.py"] = records.records_source(names)
    if contract.tables():
        found["schema.sql"] = schema_source(contract)
    if any(table.rules for table in contract.tables()):
        found[f"{RULES}.py"] = operations.rules_source(names)
    return {f"{names.package}/{name}": text for name, text in found.items()}


def _render(name: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{name}.jinja").render(**values)


def scaffold(plan: Plan) -> Project:
    """The plan has to pass `require_sound`."""
    kit = agents_md.files(plan, Path())
    if why_no_code(plan):
        return Project(kit)
    names = Names(with_tasks(plan))
    refuse_unenforceable(names.contract)
    stubs, with_stubs = stubs_and_tests(names)
    paths, vias = scenarios.test_paths(names, with_stubs), {str(each.via) for each in names.contract.endpoints}
    description, harness = json.dumps(plan.summary, ensure_ascii=False), harness_values(names)
    sources = _package(names, vias) | scenarios.test_sources(names, stubs, paths)
    sources |= {
        "pyproject.toml": _render(
            "pyproject.toml", package=names.package, description=description, is_http="http" in vias
        ),
        "tests/__init__.py": "",
        "tests/conftest.py": _render("conftest.py", **harness),
        "tests/product.py": _render("product.py", **harness),
        "tests/matching.py": (files("planroom.verify") / "matching.py").read_text("utf-8"),
    }
    kit.pop("schema.sql", None)  # the package has it
    left = gaps(names)
    notes = {"README.md": readme(names, stubs, left), ".gitignore": ".venv/\n__pycache__/\n.*_cache/\n*.db\n"}
    return Project(tidied(sources) | notes | kit, names.package, stubs, left, paths)
