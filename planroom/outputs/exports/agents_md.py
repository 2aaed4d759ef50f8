"""An AGENTS.md and a task checklist for a coding agent."""

from pathlib import Path

from planroom.outputs import contract_sections, sections
from planroom.outputs.document import Block, Bullets, Heading, Paragraph, Text, bullets, code, strong
from planroom.outputs.exports.shared import WorkItem, caution_blocks, work_items
from planroom.outputs.markdown import to_markdown
from planroom.outputs.plan_document import title
from planroom.plan.model import Plan

# Coding agents run the commands in this file, so they come from this table and never from a model.
_COMMANDS = {
    "Python": ("pip install -e . pytest", "pytest"),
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


def _commands(plan: Plan) -> Block:
    if plan.language not in _COMMANDS:
        return Paragraph("Add the set-up and test commands here as part of the first task.")
    install, test = _COMMANDS[plan.language]
    return bullets([["Set up: ", code(install)], ["Test: ", code(test)]])


def _entry(plan: Plan, item: WorkItem) -> list[Text]:
    return [
        [strong(item.task.id), " ", item.task.title, " (MVP)" if item.priority == "must" else ""],
        item.task.detail,
        ["Files: ", *sections.task_files(plan, item.task)],
        f"After: {', '.join(item.needs)}" if item.needs else "",
        *(f"Meets {r.id}: {r.text}" for r in item.requirements),
        *(f"Acceptance test {line}" for line in item.acceptance()),
    ]


def files(plan: Plan, folder: Path) -> dict[str, str]:
    rules = [
        f"{r.text} {f'Verify: {r.verify}' if r.verify else ''}" for r in plan.requirements if r.kind != "functional"
    ]
    guide: list[Block] = [
        *(Heading(title(plan), 1), Paragraph(plan.summary), *caution_blocks(plan)),
        Heading("How to work"),
        Paragraph(
            [
                "Take the first open task in ",
                code("TASKS.md"),
                ". Write its acceptance tests and its code, run all the tests, then tick it.",
            ]
        ),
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
    return {"AGENTS.md": to_markdown(guide), "TASKS.md": to_markdown(tasks)}
