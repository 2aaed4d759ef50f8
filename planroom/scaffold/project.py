"""All the files of a scaffolded project."""

import json
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from planroom.outputs.exports import agents_md
from planroom.outputs.plan_document import title
from planroom.plan.filling import fill_in
from planroom.plan.model import Plan
from planroom.scaffold import logic, manifest, migrations, models, operations, scenarios, variables, ways_in
from planroom.scaffold.gaps import Gap, gaps, refuse_unenforceable
from planroom.scaffold.layout import why_no_code
from planroom.scaffold.packages import Packages, packages_of
from planroom.scaffold.python import Names, docstring
from planroom.scaffold.readme import readme
from planroom.scaffold.signatures import is_wrapped
from planroom.scaffold.stubs import LOGIC, TESTS, Stub, with_their_tests
from planroom.scaffold.tables import schema_of
from planroom.scaffold.tidying import tidied
from planroom.spec.signing import profile_paths, token_path

FIRST_REVISION = "0001"
_NOTICE = "# Generated from spec.py by `scaffold --update`. Change that, or your own files, and leave this one.\n"
_TEMPLATES = Environment(
    loader=PackageLoader("planroom.scaffold"), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
)
_TEMPLATES.filters |= {"python": repr, "toml": lambda value: json.dumps(value, ensure_ascii=False)}


@dataclass
class Project:
    files: dict[str, str]
    package: str = ""  # empty if there is no code
    generated: set[str] = field(default_factory=set)  # the files that only work if they are in step with the spec
    stubs: list[Stub] = field(default_factory=list)  # in the order in which to write them
    gaps: list[Gap] = field(default_factory=list)
    test_paths: dict[str, str] = field(default_factory=dict)  # by each scenario's ID
    packages: Packages = field(default_factory=Packages)


def with_tasks(plan: Plan) -> Plan:
    """A spec with no plan gets the standard tasks, on a copy."""
    if plan.is_bare_spec and not plan.tasks:
        plan = plan.model_copy(deep=True)
        fill_in(plan)
    return plan


def _render(name: str, values: dict[str, Any]) -> str:
    return _TEMPLATES.get_template(f"{name}.jinja").render(values)


def _facts(names: Names) -> dict[str, Any]:
    """What the templates know."""
    contract = names.contract
    login, register = contract.with_effect("login"), contract.with_effect("register")
    has_service, has_jobs = "http" in names.vias, ways_in.has_jobs(names)
    reached = [each for each in contract.endpoints if is_wrapped(contract, each)]
    return {
        "package": names.package,
        "description": names.plan.summary,
        "packages": packages_of(names),
        "has_tables": names.has_tables,
        "has_service": has_service,
        "has_jobs": has_jobs,
        "has_commands": bool(ways_in.commands_of(contract)) or not (has_service or has_jobs),
        "has_events": bool(contract.with_effect("notify")),
        "has_accounts": bool(contract.accounts),
        "has_settings": bool(variables.of_the_runtime(names)),
        "reads_settings": bool(variables.example_file(names)) or any(e.kind == "settings" for e in contract.entities),
        "is_plain_library": names.is_plain_library,
        "health": f"{ways_in.own_pages(names)}/health",
        "ways_in": {each.operation: scenarios.way_in(names, each) for each in reached},
        "register": register and register.operation,
        "login": login and login.operation,
        "token_path": token_path(contract),
        "profile_paths": contract.stand_ins and profile_paths(contract),
        "has_outside_tokens": contract.has_outside_tokens,
        "test_settings": variables.for_tests(names),
    }


def _runtime(names: Names, facts: dict[str, Any]) -> dict[str, str]:
    wanted = {
        "__init__ errors limits files kinds calls console": True,
        "settings": facts["reads_settings"],
        "altering changes columns copying database engines migrating operating records store": names.has_tables,
        "accounts": facts["has_accounts"],
        "callers": names.contract.has_outside_tokens,
        "middleware refusals requests responses streams web": facts["has_service"],
        "events feed": facts["has_events"],
        "jobs": facts["has_jobs"],
        "ledger": facts["has_jobs"] and names.has_tables,
    }
    folder = files("planroom.scaffold.runtime")
    own = (f"{name}.py" for group, is_wanted in wanted.items() if is_wanted for name in group.split())
    return {f"{names.package}/generated/runtime/{name}": (folder / name).read_text("utf-8") for name in own}


def _generated_package(names: Names, stubs: list[Stub], facts: dict[str, Any]) -> dict[str, str]:
    plan, classes = names.plan, logic.class_imports(stubs, f"..{LOGIC}.")
    found = {
        "__init__.py": f"{docstring(plan.summary or title(plan))}\n\n{operations.exports_source(names, stubs)}",
        "__main__.py": _render("main.py", facts),
        "manage.py": _render("manage.py", facts) if names.has_tables else "",
        "generated/__init__.py": models.offering_source(names),
        "generated/runtime/defaults.py": variables.defaults_source(names) if facts["reads_settings"] else "",
        "generated/errors.py": models.errors_source(names),
        "generated/models.py": models.models_source(names, schema_of(names.contract), classes),
        "generated/operations.py": operations.operations_source(names, stubs),
        "generated/functions.py": operations.functions_source(names, stubs),
        "generated/api.py": ways_in.api_source(names) if facts["has_service"] else "",
        "generated/commands.py": ways_in.commands_source(names) if facts["has_commands"] else "",
        "generated/schedule.py": ways_in.jobs_source(names, stubs) if facts["has_jobs"] else "",
    }
    return {f"{names.package}/{name}": text for name, text in found.items() if text}


def _generated_tests(facts: dict[str, Any]) -> dict[str, str]:
    found = {name: _render(name, facts) for name in ("fixtures.py", "product.py", "checking.py")}
    found |= {"__init__.py": "", "matching.py": (files("planroom.verify") / "matching.py").read_text("utf-8")}
    return {f"{TESTS}/{name}": text for name, text in found.items()}


def _users_files(names: Names, facts: dict[str, Any]) -> dict[str, str]:
    """They are written again only for as long as nobody has changed them."""
    package, keeps_running = names.package, facts["has_service"] or facts["has_jobs"]
    wanted = {
        "pyproject.toml": ("pyproject.toml", True),
        ".gitignore": ("gitignore", True),
        ".github/workflows/ci.yml": ("ci.yml", True),
        "Dockerfile": ("Dockerfile", keeps_running),
        ".dockerignore": ("gitignore", keeps_running),
        "tests/conftest.py": ("conftest.py", True),
        f"{package}/extras.py": ("extras.py", facts["has_service"]),
        f"{package}/migrations/env.py": ("env.py", names.has_tables),
        f"{package}/migrations/script.py.mako": ("script.py.mako", names.has_tables),
        "alembic.ini": ("alembic.ini", names.has_tables),
    }
    found = {path: _render(template, facts) for path, (template, is_wanted) in wanted.items() if is_wanted}
    example = variables.example_file(names)
    return (
        found | {"tests/__init__.py": ""} | logic.folder_source(names) | ({".env.example": example} if example else {})
    )


def migration_file(package: str, lines: list[str], revision: str, previous: str | None) -> dict[str, str]:
    path = f"{package}/migrations/versions/{revision}_{'spec' if previous else 'tables'}.py"
    return {path: migrations.migration_source(package, lines, revision, previous)} if lines else {}


def project_of(names: Names, migration: dict[str, str]) -> Project:
    """Without its manifest."""
    refuse_unenforceable(names.contract)
    facts, (stubs, with_stubs) = _facts(names), with_their_tests(names)
    paths, left = scenarios.test_paths(names, with_stubs), gaps(names)
    generated = _generated_package(names, stubs, facts) | _generated_tests(facts)
    generated |= scenarios.test_sources(names, stubs, paths)
    own = _users_files(names, facts) | {stub.path: logic.stub_source(names, stub, stubs) for stub in stubs}
    found = tidied(generated | own | migration) | (runtime := _runtime(names, facts))
    found |= {path: _NOTICE + found[path] for path in generated | runtime}
    kit = agents_md.files(names.plan, Path())
    kit.pop("schema.sql", None)  # the migrations have it
    if facts["has_service"]:
        generated[f"{names.package}/generated/openapi.json"] = kit["openapi.json"]
    found = generated | found | kit | {"README.md": readme(names, stubs, left)}
    return Project(found, names.package, {*generated, *runtime}, stubs, left, paths, facts["packages"])


def scaffold(plan: Plan) -> Project:
    """The plan has to pass `require_sound`."""
    if why_no_code(plan):
        return Project(agents_md.files(plan, Path()))
    names = Names(with_tasks(plan))
    schema = schema_of(names.contract)
    first = migration_file(names.package, migrations.statements(migrations.Change({}, schema)), FIRST_REVISION, None)
    project = project_of(names, first)
    written = manifest.Manifest(
        package=names.package,
        files=manifest.digests({path: text for path, text in project.files.items() if path not in first}),
        stubs=manifest.stub_entries(names, project.stubs),
        schemas={FIRST_REVISION: schema} if schema else {},
    )
    project.files[manifest.NAME] = written.text()
    return project
