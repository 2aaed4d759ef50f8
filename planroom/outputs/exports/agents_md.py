"""The kit for a coding agent: a guide, a task checklist, and the contract in forms that suit any stack."""

import re
from pathlib import Path

from planroom.outputs import data_sections, design, operation_sections, sections, work_sections
from planroom.outputs.document import Block, Bullets, Code, Heading, Paragraph, Text, bullets, code, section, strong
from planroom.outputs.exports import openapi, spec
from planroom.outputs.exports.shared import WorkItem, as_json, caution_blocks, rules, task_keys, work_items
from planroom.outputs.exports.updating import Update, stamped, update_stamped
from planroom.outputs.markdown import to_markdown
from planroom.outputs.plan_document import title
from planroom.plan.checks import spec as spec_checks
from planroom.plan.checks.structure import ids_are_unique
from planroom.plan.model import Plan
from planroom.plan.parsing import plan_json
from planroom.runs.progress import NO_STATUSES, Statuses
from planroom.spec.schema import schema

_CHECKLIST = "TASKS.md"
# Coding agents run the commands in this file, so they come from this table and never from a model.
_COMMANDS = {
    "Python": ("pip install -e '.[test]' pytest", "pytest"),
    "JavaScript": ("npm install", "npm test"),
    "TypeScript": ("npm install", "npm test"),
    "Go": ("go mod tidy", "go test ./..."),
    "Rust": ("cargo build", "cargo test"),
    "Java": ("mvn compile", "mvn test"),
    "Kotlin": ("gradle build", "gradle test"),
    "C#": ("dotnet restore", "dotnet test"),
    "Ruby": ("bundle install", "bundle exec rake test"),
    "PHP": ("composer install", "composer test"),
    "Swift": ("swift build", "swift test"),
    "Dart": ("dart pub get", "dart test"),
    "Elixir": ("mix deps.get", "mix test"),
    "Scala": ("sbt compile", "sbt test"),
    "Haskell": ("stack build", "stack test"),
    "C++": ("cmake -B build && cmake --build build", "ctest --test-dir build"),
    "C": ("make", "make test"),
}
_OVER_HTTP: list[Text] = [
    "Bodies are JSON, or a multipart form where there is an upload. A success has exactly the status under API Design.",
    ["A refusal has its status, and a body such as ", code('{"error": "not_found", "message": "…"}'), "."],
    ["A token is sent as ", code("Authorization: Bearer TOKEN"), ". No answer holds a password or a hash."],
    ["A list is a JSON array. An event is a line such as ", code('data: {"event": "…", "id": 1}'), "."],
    "An operation that is not built yet answers 501.",
    [
        "A scenario that could change existing records is held back. To run it, start the service on a new, empty ",
        "database, and add ",
        code("--disposable"),
        ". Never add that on the user's own data.",
    ],
]
_AS_A_PROGRAM: list[Text] = [
    ["Each call is ", code("PROGRAM"), " and then the command as its usage shows it. A list repeats its option."],
    "A success prints a text as it is, and any other result as JSON. It exits 0, or with a code that it declares.",
    ["A refusal exits 2, and prints a line such as ", code('{"error": "invalid", "message": "…"}'), " on stderr."],
    ["Data is kept in the current folder or the home folder. A token is read from ", code("AUTH_TOKEN"), "."],
]
_AS_FUNCTIONS: Text = [
    "A library needs a small program that prints each function's result as JSON, when it is called as ",
    code("PROGRAM function_name --input VALUE"),
    ".",
]


def _commands(plan: Plan) -> Block:
    if plan.language not in _COMMANDS:
        return Paragraph("Add the set-up and test commands here as part of the first task.")
    install, test = _COMMANDS[plan.language]
    return bullets([["Set up: ", code(install)], ["Test: ", code(test)]])


def _detail(item: WorkItem) -> Text:
    """Its paths are set as code, where they need no escapes."""
    paths = "|".join(map(re.escape, sorted(item.task.files, key=len, reverse=True)))
    parts = re.split(f"({paths})", item.detail) if paths and "`" not in item.detail else [item.detail]
    return [code(part) if part in item.task.files else part for part in parts]


def _entry(plan: Plan, item: WorkItem) -> list[Text | Code]:
    is_mvp = item.priority == "must" and not plan.is_bare_spec
    return [
        [strong(item.task.id), " ", item.task.title, " (MVP)" if is_mvp else ""],
        _detail(item),
        item.files,
        f"After: {', '.join(item.needs)}" if item.needs else "",
        *(f"Meets {r.id}: {r.text}" for r in item.requirements),
        *item.guidance(),
    ]


def _how_to_work(plan: Plan) -> list[Block]:
    contract = plan.contract
    called = {step.call for case in plan.tests() for step in case.flat_steps()}
    ways_in = {each.via for each in contract.endpoints if each.operation in called and not each.binding}
    is_http = "http" in ways_in
    if not (is_http or "command" in ways_in or ("function" in ways_in and plan.interface == "library")):
        steps = ". Write its acceptance tests and its code, run all the tests, then tick it."
        return [Paragraph(["Take the first open task in ", code(_CHECKLIST), steps])]
    target = "--url http://127.0.0.1:8000" if is_http else '--command "PROGRAM"'
    command = code(f"planroom verify {spec.NAME if plan.is_bare_spec else 'plan.json'} {target}")
    loop: list[Text] = [
        ["Take the first open task in ", code(_CHECKLIST), ", and build it."],
        [
            "Start the service, and run " if is_http else "Run ",
            command,
            ". It shows why each scenario fails.",
        ],
        "Write a test of your own for each of the task's scenarios that it cannot run, such as those in words.",
        "Tick the task once its tests pass, and repeat. Change no scenario; if one looks wrong, tell the user.",
    ]
    expected = [*(_OVER_HTTP if is_http else _AS_A_PROGRAM)]
    expected += [_AS_FUNCTIONS] if ways_in == {"function"} else []
    return [bullets(loop, "1."), Heading("What verify expects", 3), bullets(expected)]


def _contract_files(plan: Plan, folder: Path) -> dict[str, str]:
    found = {} if plan.is_bare_spec else {"plan.json": plan_json(plan)}
    found |= spec.files(plan, folder) if plan.spec.strip() else {}
    if any(finding.severity == "error" for finding in (*ids_are_unique(plan), *spec_checks.faults(plan))):
        return found  # what is made from a faulty spec would mislead
    contract = plan.contract
    if any(endpoint.via == "http" for endpoint in contract.endpoints):
        found |= openapi.files(plan, folder)
    if contract.tables():
        found["schema.sql"] = schema(contract)
    shown = {"id", "title", "requirements", "given", "steps"}
    if scenarios := [case.model_dump(include=shown, exclude_defaults=True) for case in plan.tests() if case.steps]:
        found["scenarios.json"] = as_json(scenarios)
    return found


def files(plan: Plan, folder: Path, statuses: Statuses = NO_STATUSES) -> dict[str, str]:
    guide: list[Block] = [
        *(Heading(title(plan), 1), Paragraph(plan.summary), *caution_blocks(plan)),
        *(section("The idea", Code("\n\n".join([plan.idea, *plan.requests]))) if plan.idea else []),
        *section("How to work", *_how_to_work(plan)),
        *section("Commands", _commands(plan)),
        *rules(plan),
        *sections.to_confirm(plan),
        *design.design_blocks(plan),
        *work_sections.file_structure(plan),
        *data_sections.data_models(plan.contract),
        *operation_sections.api_design(plan),
        *work_sections.snippets(plan),
        *section("Done when", bullets(plan.acceptance)),
    ]
    items = work_items(plan)
    tasks: list[Block] = [
        Heading(f"Tasks: {title(plan)}", 1),
        *caution_blocks(plan),
        Bullets([_entry(plan, item) for item in items], "- [ ]"),
    ]
    kit = {"AGENTS.md": to_markdown(guide), _CHECKLIST: to_markdown(tasks)} | _contract_files(plan, folder)
    return stamped(plan, kit, _CHECKLIST, task_keys(items), statuses)


def update(plan: Plan, folder: Path, new: dict[str, str], force: bool) -> Update:
    return update_stamped(plan, folder, new, _CHECKLIST, force=force)
