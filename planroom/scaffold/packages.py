"""The packages that a project needs: those of the generated code, and those of its design."""

import re
import sys
from dataclasses import dataclass, field

from planroom.notes.library import with_own
from planroom.plan.technologies import named_in
from planroom.scaffold.python import Names
from planroom.spec.api import FORMS
from planroom.spec.given import request_media

# By what is imported. Models invent names, and anyone can publish under one, so no other is installed unasked.
WELL_KNOWN = {
    "yaml": "pyyaml",
    "jwt": "pyjwt",
    "PIL": "pillow",
    "bs4": "beautifulsoup4",
    "dotenv": "python-dotenv",
    "dateutil": "python-dateutil",
    "sklearn": "scikit-learn",
    "psycopg2": "psycopg2-binary",
    "flask_sqlalchemy": "flask-sqlalchemy",
    "argon2": "argon2-cffi",
} | {
    name: name
    for name in """aiohttp alembic bcrypt click colorama cryptography django fastapi flask httpx jinja2 lxml markdown
    matplotlib numpy openpyxl pandas passlib pydantic pymongo pytz redis requests rich scipy sqlalchemy
    starlette sympy tabulate tqdm typer uvicorn websockets werkzeug celery""".split()
}
_READING = ["pydantic>=2.12"]
_SETTINGS = ["pydantic-settings>=2.7", "tzdata; sys_platform == 'win32'"]
_TABLES = ["sqlalchemy>=2.0.36", "alembic>=1.14", "psycopg[binary]>=3.2"]
_SERVICE = ["fastapi>=0.115", "uvicorn>=0.37"]
_NAME = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)


@dataclass
class Packages:
    run: list[str] = field(default_factory=list)
    test: list[str] = field(default_factory=list)
    unconfirmed: list[str] = field(default_factory=list)  # the design names them, and they may be packages


def name_of(requirement: str) -> str:
    """As an index compares it."""
    found = _NAME.match(requirement.strip())
    return re.sub(r"[-_.]+", "-", found[0]).lower() if found else ""


def _known() -> dict[str, str]:
    listed = [name for note in with_own() for name in note.packages.get("python", ())]
    listed = [name for name in listed if name.partition(".")[0] not in sys.stdlib_module_names and name != "SQLite"]
    by_import = {name_of(name): own for name, own in WELL_KNOWN.items()}
    return by_import | {name_of(name): name for name in (*listed, *WELL_KNOWN.values())}


def _of_generated_code(names: Names) -> list[str]:
    contract, has_jobs = names.contract, bool(names.vias & {"schedule", "event"})
    has_settings = any(each.kind == "settings" for each in contract.entities)
    takes_forms = any(request_media(each) in FORMS for each in contract.endpoints)
    return [
        *_READING * (not names.is_plain_library),
        *_SETTINGS * (names.has_tables or has_jobs or has_settings or "http" in names.vias),
        *_TABLES * names.has_tables,
        *_SERVICE * ("http" in names.vias),
        *["argon2-cffi>=23.1"] * bool(contract.accounts),
        *["python-multipart>=0.0.18"] * takes_forms,
        *["filelock>=3.13"] * has_jobs,
    ]


def packages_of(names: Names) -> Packages:
    found = Packages(_of_generated_code(names), ["pytest>=8"])
    found.test += _READING * names.is_plain_library + ["httpx2"] * ("http" in names.vias)
    known = _known()
    for technology in names.plan.stack:
        own = technology.name.strip()
        is_one_name = bool(re.fullmatch(rf"{_NAME.pattern}(?: v?\d[\w.+]*)?", own, re.ASCII))
        key = name_of(own) if is_one_name else name_of(own.replace(" ", ""))
        if key in map(name_of, found.run) or key in ("pytest", "ruff", "mypy"):
            continue
        if key in known:
            found.run += [known[key]] * (name_of(known[key]) not in map(name_of, found.run))
        elif is_one_name and not named_in(own) and own.lower().partition(".")[0] not in sys.stdlib_module_names:
            found.unconfirmed.append(own.partition(" ")[0])
    return found


def with_dependencies(pyproject: str, names: list[str]) -> str:
    """For a pyproject.toml as `scaffold` wrote it."""
    opening = "\ndependencies = [\n"
    return pyproject.replace(opening, opening + "".join(f'    "{name}",\n' for name in names), 1)
