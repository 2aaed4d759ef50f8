"""A scaffolded project's README."""

from collections.abc import Iterator, Sequence

from planroom.outputs.document import Block, Code, Heading, Paragraph, Table, Text, bullets, code, joined
from planroom.outputs.exports.shared import caution_blocks
from planroom.outputs.markdown import to_markdown
from planroom.outputs.plan_document import title
from planroom.outputs.usage import way_in
from planroom.scaffold import variables
from planroom.scaffold.gaps import Gap
from planroom.scaffold.python import Names
from planroom.scaffold.stubs import LOGIC, TESTS, Stub
from planroom.scaffold.ways_in import has_jobs, own_pages
from planroom.spec.access import roles_of
from planroom.verify.program import TOKEN_VARIABLE

_SET_UP = "python3 -m venv .venv && . .venv/bin/activate && pip install -e '.[test]'"


def _text(words: str) -> Text:
    """What stands between backticks is code. Only for our own words."""
    return [code(part) if place % 2 else part for place, part in enumerate(words.split("`"))]


def _running(names: Names) -> Iterator[Block]:
    package, is_service = names.package, "http" in names.vias
    lines = [f"python -m {package}"] * (is_service or has_jobs(names))
    lines += [f"python -m {package} --help"] * (names.vias != {"http"})
    yield from (Paragraph("Set it up once, with Python 3.11 or later:"), Code(_SET_UP, "sh"))
    yield from (Paragraph("Run it:"), Code("\n".join(lines), "sh"))
    yield from (Paragraph("Test it:"), Code("python -m pytest", "sh"))
    pages, own = own_pages(names), variables.defaults(names)
    address = f"{own.get('host', '127.0.0.1')}:{own.get('port', 8000)}"
    if is_service:
        docs, health = code(f"{pages}/docs"), code(f"{pages}/health")
        yield Paragraph([f"It listens on {address}. Try it at ", docs, ", and watch it at ", health, "."])
    notes = {
        "With no command it runs the jobs, until it is stopped. No two runs of a job overlap.": has_jobs(names),
        f"After logging in, put the token in `{TOKEN_VARIABLE}`.": names.contract.accounts and names.vias != {"http"},
        f"The data is in `{package}.db` in the current folder, or in the PostgreSQL that `DATABASE_URL` names. "
        "To run the tests there, in a schema of their own, set `TEST_DATABASE_URL`.": names.has_tables,
        "`.env.example` lists the settings.": variables.example_file(names),
    }
    yield from (Paragraph(_text(words)) for words, applies in notes.items() if applies)


def _operating(names: Names) -> Iterator[Block]:
    accounts = names.contract.accounts
    login = accounts.login.upper() if accounts else ""
    commands = {
        f"grant {login} ROLE": roles_of(names.contract) and "Gives a user a role, at once.",
        f"reset-password {login}": accounts and "Prints a new password, and ends the user's tokens.",
        "migrate": "Applies the migrations. The program also does so as it starts.",
        "copy-from FILE": "Copies the records of a SQLite file into an empty database.",
    }
    rows = [(code(f"python -m {names.package}.manage {words}"), does) for words, does in commands.items() if does]
    yield from (Heading("Operating"), Table(("Command", "Does"), rows))


def _whose(names: Names) -> Iterator[Block]:
    package = names.package
    yours = ["spec.py", f"{package}/{LOGIC}/", *[f"{package}/extras.py"] * ("http" in names.vias)]
    yours += [f"{package}/migrations/"] * names.has_tables + ["tests/", "pyproject.toml"]
    generated = [f"{package}/generated/", f"{TESTS}/", f"{package}/__init__.py", f"{package}/__main__.py"]
    generated += [f"{package}/manage.py"] * names.has_tables + [".scaffold.json"]
    rows = [
        ("Yours", [*joined(map(code, yours)), ", and any other file"], "Never changes one that you have edited."),
        ("Generated", joined(map(code, generated)), "Writes them again. Commit them, and do not edit them."),
    ]
    yield from (Heading("Changing it"), Paragraph(_text("Edit `spec.py`, and then run:")))
    yield from (Code("planroom scaffold --out . --update", "sh"), Table(("Files", "Are", "An update"), rows))
    if not names.plan.is_bare_spec:
        yield Paragraph(_text("The design is in `AGENTS.md`."))


def readme(names: Names, stubs: Sequence[Stub], gaps: Sequence[Gap]) -> str:
    plan = names.plan
    blocks: list[Block] = [Heading(title(plan), 1), Paragraph(plan.summary), *caution_blocks(plan), *_running(names)]
    blocks += [*_whose(names), *(_operating(names) if names.has_tables else ())]
    rows = [(code(way_in(each)), each.summary.partition("\n\n")[0]) for each in names.contract.endpoints]
    blocks += [Heading("Operations"), Table(("Call", "Does"), rows)]
    if stubs:
        about = "Until one is written, each call that needs it is refused, and its tests are skipped as not built. "
        blocks += [Heading("Your code"), Paragraph(_text(f"{about}`python -m pytest --require-built` fails them."))]
        blocks.append(bullets([code(s.name), " in ", code(s.path), ", tested by ", code(s.test_path)] for s in stubs))
    if gaps:
        blocks += [Heading("Not generated"), bullets(map(str, gaps))]
    return to_markdown(blocks)
