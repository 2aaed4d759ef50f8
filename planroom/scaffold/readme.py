"""A scaffolded project's README."""

from collections.abc import Iterator, Sequence

from planroom.outputs.document import Block, Code, Heading, Paragraph, Table, bullets, code
from planroom.outputs.exports.shared import caution_blocks
from planroom.outputs.markdown import to_markdown
from planroom.outputs.plan_document import title
from planroom.outputs.usage import way_in
from planroom.scaffold.gaps import Gap
from planroom.scaffold.python import Names
from planroom.scaffold.service import own_pages
from planroom.scaffold.stubs import Stub
from planroom.verify.program import TOKEN_VARIABLE

_SET_UP = "python3 -m venv .venv && . .venv/bin/activate && pip install -e '.[test]'"


def _running(names: Names) -> Iterator[Block]:
    contract, package = names.contract, names.package
    vias = {operation.via for operation in contract.endpoints}
    lines = [f"python -m {package}"] * ("http" in vias) + [f"python -m {package} --help"] * (vias != {"http"})
    yield from (Paragraph("Set it up once, with Python 3.11 or later:"), Code(_SET_UP, "sh"))
    yield from (Paragraph("Run it:"), Code("\n".join(lines), "sh"))
    yield from (Paragraph("Test it:"), Code("python -m pytest", "sh"))
    if "http" in vias:
        docs = code(f"{own_pages(names)}/docs")
        yield Paragraph(["It listens on 127.0.0.1, at the port in ", code("PORT"), " (8000). Try it at ", docs, "."])
    if contract.accounts and vias != {"http"}:
        yield Paragraph(["After logging in, put the token in ", code(TOKEN_VARIABLE), "."])
    if contract.tables():
        file, variable = code(f"{package}.db"), code(f"{package.upper()}_DATABASE")
        yield Paragraph(["The data is in ", file, " in the current folder, or in the file that ", variable, " names."])
    yield Paragraph(["It was made from ", code("spec.py"), "."])
    if not names.plan.is_bare_spec:
        yield Paragraph(["Its design is in ", code("AGENTS.md"), "."])


def readme(names: Names, stubs: Sequence[Stub], gaps: Sequence[Gap]) -> str:
    plan = names.plan
    blocks: list[Block] = [Heading(title(plan), 1), Paragraph(plan.summary), *caution_blocks(plan), *_running(names)]
    rows = [(code(way_in(each)), each.summary.partition("\n\n")[0]) for each in names.contract.endpoints]
    blocks += [Heading("Operations"), Table(("Call", "Does"), rows)]
    if stubs:
        blocks += [Heading("Still to write"), Paragraph("Each one's tests fail until it is written.")]
        blocks.append(bullets([code(s.name), " in ", code(s.path), ", tested by ", code(s.test_path)] for s in stubs))
    if gaps:
        blocks += [Heading("Not generated"), bullets(map(str, gaps))]
    return to_markdown(blocks)
