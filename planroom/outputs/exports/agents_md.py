"""The kit for a coding agent: a guide, a task checklist, and the contract in forms that suit any stack."""

import re
from pathlib import Path

from planroom.outputs import contract_sections, sections
from planroom.outputs.document import Block, Bullets, Code, Heading, Paragraph, Text, bullets, code, joined, strong
from planroom.outputs.exports import openapi
from planroom.outputs.exports.shared import WorkItem, as_json, caution_blocks, work_items
from planroom.outputs.exports.updating import Update, stamped, update_stamped
from planroom.outputs.markdown import to_markdown
from planroom.outputs.plan_document import title
from planroom.plan import tables
from planroom.plan.derive.scenarios import context_of, shown_calls
from planroom.plan.model import Case, Plan, Task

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
    "Bodies are JSON. Each success has exactly the status under API Design.",
    ["A refusal has its status, and a body such as ", code('{"error": "not_found", "message": "…"}'), "."],
    ["A token is sent as ", code("Authorization: Bearer TOKEN"), ". No answer holds a password or a hash."],
    ["A list is a JSON array, newest first. An event is a line such as ", code('data: {"event": "…", "id": 1}'), "."],
    "An operation that is not built yet answers 501.",
    [
        "A scenario that could change existing records is held back. To run it, start the service on a new, empty ",
        "database, and add ",
        code("--disposable"),
        ". Never add that on the user's own data.",
    ],
]
_AS_A_PROGRAM: list[Text] = [
    ["Each call is ", code("PROGRAM COMMAND --name VALUE"), ", with hyphens for underscores in an option's name."],
    ["A flag is ", code("--name"), " or ", code("--no-name"), ", and a list repeats its option."],
    "A success prints its result as JSON, and exits 0.",
    ["A refusal exits 2, and prints a line such as ", code('{"error": "invalid", "message": "…"}'), " on stderr."],
    ["Data is kept in the current folder or the home folder. A token is read from ", code("AUTH_TOKEN"), "."],
    "A library needs a small program that offers each function as a command.",
]


def _commands(plan: Plan) -> Block:
    if plan.language not in _COMMANDS:
        return Paragraph("Add the set-up and test commands here as part of the first task.")
    install, test = _COMMANDS[plan.language]
    return bullets([["Set up: ", code(install)], ["Test: ", code(test)]])


def _detail(task: Task) -> Text:
    """Its paths are set as code, where they need no escapes."""
    paths = "|".join(map(re.escape, sorted(task.files, key=len, reverse=True)))
    parts = re.split(f"({paths})", task.detail) if paths else [task.detail]
    return [code(part) if part in task.files else part for part in parts]


def _entry(plan: Plan, item: WorkItem) -> list[Text]:
    return [
        [strong(item.task.id), " ", item.task.title, " (MVP)" if item.priority == "must" else ""],
        _detail(item.task),
        ["Files: ", *sections.task_files(plan, item.task)],
        f"After: {', '.join(item.needs)}" if item.needs else "",
        *(f"Meets {r.id}: {r.text}" for r in item.requirements),
        *(_acceptance(plan, case) for case in item.tests),
    ]


def _acceptance(plan: Plan, case: Case) -> Text:
    if not case.steps:
        return f"Acceptance test {case.id}: {case.action} Expected: {case.expected}"
    return [f"Acceptance test {case.id}: ", *joined(map(code, [*context_of(plan, case), *shown_calls(plan, case)]))]


def _how_to_work(plan: Plan) -> list[Block]:
    if not any(case.steps for case in plan.tests) or plan.interface == "ui":
        steps = ". Write its acceptance tests and its code, run all the tests, then tick it."
        return [Paragraph(["Take the first open task in ", code("TASKS.md"), steps])]
    is_http = plan.interface == "http"
    target = "--url http://127.0.0.1:8000" if is_http else '--command "PROGRAM"'
    loop: list[Text] = [
        ["Start the service, and run " if is_http else "Run ", code(f"planroom verify plan.json {target}"), "."],
        ["Build the task that it names as next. ", code("TASKS.md"), " describes it."],
        "Verify again. For each scenario that fails, it shows the call, and the expected and the actual result.",
        "Repeat until it exits 0. Change no scenario to make it pass; if one looks wrong, tell the user.",
    ]
    return [bullets(loop, "1."), Heading("What verify expects", 3), bullets(_OVER_HTTP if is_http else _AS_A_PROGRAM)]


def _contract_files(plan: Plan, folder: Path) -> dict[str, str]:
    found = {"plan.json": plan.model_dump_json(indent=2) + "\n"}
    if any(endpoint.method for endpoint in plan.endpoints):
        found |= openapi.files(plan, folder)
    if plan.tables():
        found["schema.sql"] = tables.schema(plan)
    shown = {"id", "title", "requirements", "given", "files", "steps"}
    if scenarios := [case.model_dump(include=shown, exclude_defaults=True) for case in plan.tests if case.steps]:
        found["scenarios.json"] = as_json(scenarios)
    return found


def files(plan: Plan, folder: Path) -> dict[str, str]:
    rules = [
        f"{r.text} {f'Verify: {r.verify}' if r.verify else ''}" for r in plan.requirements if r.kind != "functional"
    ]
    guide: list[Block] = [
        *(Heading(title(plan), 1), Paragraph(plan.summary), *caution_blocks(plan)),
        *(Heading("The idea"), Code("\n\n".join([plan.idea, *plan.requests]))),
        *(Heading("How to work"), *_how_to_work(plan)),
        *(Heading("Commands"), _commands(plan)),
        *(Heading("Rules"), bullets([*rules, *(f"Do not build: {entry}" for entry in plan.out_of_scope)])),
        *sections.to_confirm(plan),
        *sections.tech_stack(plan),
        *sections.architecture(plan),
        *sections.file_structure(plan),
        *contract_sections.data_models(plan),
        *contract_sections.api_design(plan),
        *(Heading("Done when"), bullets(plan.acceptance)),
    ]
    tasks: list[Block] = [
        Heading(f"Tasks: {title(plan)}", 1),
        *caution_blocks(plan),
        Bullets([_entry(plan, i) for i in work_items(plan)], "- [ ]"),
    ]
    kit = {"AGENTS.md": to_markdown(guide), _CHECKLIST: to_markdown(tasks)} | _contract_files(plan, folder)
    return stamped(plan, kit, _CHECKLIST)


def update(plan: Plan, folder: Path, new: dict[str, str], force: bool) -> Update:
    return update_stamped(plan, folder, new, _CHECKLIST, force=force)
