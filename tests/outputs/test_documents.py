import cProfile
import json
import pstats
import re
from html.parser import HTMLParser
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from planroom.outputs import diagrams, messages
from planroom.outputs.exports import FORMATS
from planroom.outputs.html import plan_html
from planroom.outputs.plan_document import history, plan_markdown
from planroom.outputs.sections import to_confirm_lines
from planroom.outputs.usage import usage
from planroom.plan.items import Decision, Flow, Hop, Review, Task
from planroom.plan.model import Plan
from planroom.plan.order import critical_path, ordered_tasks
from planroom.runs.events import Started
from planroom.runs.run import Run
from planroom.spec.base import error, warning
from planroom.text import one_line
from tests.support.plans import HOSTILE, case_spec, good_plan, hostile_plan, large_plan, tasks_plan

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data

    def values(self, name):
        return [value for key, value in self.attributes if key == name]


def headings(text):
    return re.findall(r"(?m)^## (.+)", text)


def part(text, heading):
    return text.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def design_only():
    plan = good_plan()
    work = dict.fromkeys(("files", "tasks", "snippets", "acceptance", "test_tools", "reviews"), ())
    return Plan.model_validate(plan.model_dump() | work | {"status": "incomplete", "spec": "", "test_strategy": ""})


def game():
    plan = design_only()
    plan.interface, plan.spec = "ui", 'def score(lines: int) -> int:\n    """100 for each line."""\n'
    return plan


SHAPES = {
    "whole": good_plan,
    "standard": tasks_plan,
    "design only": design_only,
    "game": game,
    "only an idea": lambda: Plan(idea="x"),
    "empty spec": lambda: Plan.of_spec(""),
    **{name: lambda name=name: Plan.of_spec(case_spec(name)) for name in ("gym", "feeds", "envdiff")},
}


def test_the_design_comes_first_and_the_review_last(plan):
    text = plan_markdown(plan, ["some-model"])
    assert text.startswith("# Notekeeper\n\nKeeps notes and finds them again.\n\n## Approach\n\nOne process")
    assert ", ".join(headings(text)) == (
        "Approach, To Confirm, Requirements, Scope, Tech Stack, Architecture, Data Flow, Decisions, Data Models, "
        "API Design, Details, File Structure, Implementation Plan, Key Code Snippets, Test Strategy, Key Test Cases, "
        "Acceptance Criteria, Recommended Tools, Deployment, Risks, Traceability, Review"
    )
    assert re.match(r"\n\*\*Status: Approved.*Written by some-model", part(text, "Review"))
    assert "| FR-002 | C-002, DC-001 | API-004 | T002 | TC-001" in text
    assert "| DC-001 | – | – | T002 | TC-002 |" in text
    for words in ("### Milestone 1: MVP", "Decisions: DC-001 · After: T001", "Done when: A saved note is read back."):
        assert words in part(text, "Implementation Plan")
    assert text.count("```mermaid") == 2
    assert part(text, "Tech Stack").startswith("\nLanguage: Python\n")


def test_all_that_was_written_is_said_once(plan):
    text = plan_markdown(plan)
    items = [*plan.requirements, *plan.risks, *plan.decisions, *plan.deployment, *plan.details, *plan.tasks]
    written = [plan.approach, "case is ignored.", "best match first", *(t for item in items for t in item.texts())]
    assert {words: text.count(words) for words in written} == dict.fromkeys(written, 1)


@pytest.mark.parametrize("shape", SHAPES)
def test_no_section_is_empty(shape):
    text = plan_markdown(SHAPES[shape]())
    assert not re.search(r"(?m)^None\.$|^(##+) .*\n\n(?!\1#)#|^##.*\n\Z", text)
    assert "None." not in Page(plan_html(SHAPES[shape]())).text


def test_a_bare_spec_has_only_data_operations_and_tests():
    text = plan_markdown(Plan.of_spec(case_spec("gym")))
    assert [name for name in headings(text) if name != "Warnings"] == ["Data Models", "API Design", "Key Test Cases"]
    assert "approved" not in text.lower()
    broken = plan_markdown(Plan.of_spec("def f(x: Nothing) -> int: ...\n"))
    assert "This spec has 1 error." in broken
    assert "spec.py:1" in part(broken, "Open Findings")


def test_a_game_has_its_one_function_and_no_conventions():
    text = plan_markdown(game())
    assert part(text, "Operations") == "\n- **API-005** `score(lines: int) -> int`\n  - 100 for each line.\n"
    assert "Data Models" not in text


@pytest.mark.parametrize(("exits", "opening"), [("", "- A"), ("Exit 1: it is refused as unsafe.", "their own, a")])
def test_the_usual_exit_code_of_a_refusal_gives_way_to_a_commands_own(exits, opening):
    spec = f'@command("fix")\ndef fix(path: Path) -> str:\n    """NotFound: there is no such file.\n    {exits}"""'
    assert f"{opening} command that refuses exits 2" in plan_markdown(Plan.of_spec(spec))


def test_errors_come_first_and_warnings_alone_last(plan):
    plan.findings = [warning("doubt", "T001", "It is vague.", "Say more.")]
    assert "It is vague." in part(plan_markdown(plan), "Review")
    plan.status, plan.findings = "needs_attention", [*plan.findings, error("no-task", "FR-001", "No task.", "Add.")]
    text = plan_markdown(plan)
    assert (
        "again.\n\n**Status: Needs attention.** This plan is not approved: it has 1 open finding.\n\n## Open F" in text
    )
    assert re.search(r"(?s)No task.*It is vague", part(text, "Open Findings"))


def test_to_confirm_has_all_that_was_assumed(plan):
    plan.assumptions, plan.open_questions = ["One user."], ["Who pays?"]
    plan.add(Decision, question="Which port?", answer="8000", by="user")
    shown = part(plan_markdown(plan), "To Confirm")
    assert re.search(r"(?s)settle DC-001, so.*`search`: case is ignored.*One user.*Who pays", shown)
    assert to_confirm_lines(plan) == [
        "DC-001 What keeps the index in step? A trigger updates it in the note's transaction.",
        "search: case is ignored.",
        "One user.",
        "Who pays?",
    ]


def test_the_architecture_is_drawn_from_the_parts_whatever_their_case(plan):
    plan.components[1].talks_to = ["STORE", "backup HOST"]
    (drawn,) = diagrams.architecture(plan)
    assert [(node.lines[0], node.outside) for node in drawn.nodes] == [
        *[("the server", False)] * 2,
        ("(outside)", True),
    ]
    backup = drawn.nodes[2].id
    assert {(e.source, e.target) for e in drawn.edges} == {
        ("C-001", "C-002"),
        ("C-001", backup),
        ("C-002", "C-001"),
        ("C-002", backup),
    }
    assert "| Store, backup HOST (outside) |" in plan_markdown(plan)


def test_only_a_long_flow_that_doubles_back_is_drawn(plan):
    def drawn(names):
        hops = [Hop(source=source, target=target, data="x") for source, target in pairwise(names)]
        return diagrams.flow(Flow(id="DF-9", name="Flow", steps=hops), {})

    assert drawn("aba") == drawn("abcdefg") == []
    assert [edge.label for edge in drawn("abcbcda")[0].edges] == ["1", "2, 4", "3", "5", "6"]


def test_operations_say_who_may_call_and_implied_refusals_once():
    shown = part(plan_markdown(Plan.of_spec(case_spec("gym"))), "API Design")
    assert "`DELETE /bookings/{booking_id}` · `cancel` · Who: the owner or staff" in shown
    assert "`403 Forbidden`: the caller has signed no waiver." in shown
    assert "| `list_gym_classes` | anyone | `day?` | `200 list[GymClass]`, by `starts_at` |" in shown
    assert (shown.count("422 Invalid"), shown.count("401 Unauthenticated")) == (1, 1)


def test_a_library_shows_its_classes_and_a_rule_keeps_its_list():
    spec = '''class Limiter:
    """Lets calls through."""

    async def acquire(self, weight: int = 1) -> None:
        """Waits, and
        then:
        - takes a token
        - returns
        """
'''
    assert part(plan_markdown(Plan.of_spec(spec)), "API Design").split("\n")[1:7] == [
        "**E-001** **Limiter**: Lets calls through.",
        "",
        "- **API-001** `async Limiter.acquire(self, weight: int = 1) -> None`",
        "  - Waits, and then:",
        "  - takes a token",
        "  - returns",
    ]


@pytest.mark.parametrize(
    ("inputs", "shown"),
    [
        ("old: Path, new: Path, show_values: bool = False", "OLD NEW [--show-values]"),
        ("files: list[Path], *, out_dir: Path, color: bool = True", "FILES... --out-dir PATH [--no-color]"),
        ('kind: Literal["a", "b"] = Field("a", alias="class")', "[--class {a|b}]"),
        (
            "*, sure: bool, tag: list[int] = [], on: bool | None = None",
            "(--sure | --no-sure) [--tag INT]... [--on | --no-on]",
        ),
    ],
)
def test_a_commands_usage(inputs, shown):
    (command,) = Plan.of_spec(f'@command("do it")\ndef go({inputs}) -> None: ...\n').contract.endpoints
    assert usage(command) == f"do it {shown}"


def test_standard_scenarios_are_a_count_and_the_page_unfolds_them():
    plan = tasks_plan()
    first = plan.tests()[0]
    assert part(plan_markdown(plan), "Key Test Cases").strip() == (
        f"Planroom derives {len(plan.tests())} standard scenarios from the spec."
    )
    assert first.title in Page(plan_html(plan)).text


def test_paired_backticks_are_code_and_others_are_text(plan):
    plan.approach, plan.tasks[0].title, plan.test_strategy = "Call `a_b(<i>)`.", "Write `x|y`", "A lone ` tick"
    for html in (plan_html(plan), GITHUB.render(plan_markdown(plan))):
        for words in ("Call <code>a_b(&lt;i&gt;)</code>.", "<strong>Write <code>x|y</code></strong>", "A lone ` tick"):
            assert words in html


def test_the_review_tells_each_round_and_what_changed(plan):
    with Run.create([Started(idea=plan.idea)], "", Path("run")) as run:
        fault = error("review", "T001", "It loses data.", "Keep it.")
        plan.reviews = [Review(approved=False, summary="One fault.", findings=[fault])]
        run.add_turn("reviewer", "No.", plan=plan)
        plan.tasks[0].detail = "Keep every row."
        run.add_turn("developer", "Mended.", plan=plan)
        rounds = history(run)
    assert "revision needed: One fault.\n\nRaised on T001.\n\nChanged by Developer: T001." in plan_markdown(
        plan, [], rounds
    )
    assert re.search("(?s)It loses data.*Insert a row", Page(plan_html(plan, [], rounds)).text.partition("Round 1")[2])


def test_the_work_of_rendering_grows_with_the_plan(tmp_path):
    def calls(size):
        plan, profile = large_plan(size), cProfile.Profile()
        profile.runcall(lambda: [plan_markdown(plan), *(FORMATS[name](plan, tmp_path) for name in FORMATS)])
        return pstats.Stats(profile).total_calls

    assert calls(400) < 4.2 * calls(100)


def test_tasks_come_after_what_they_need_and_the_critical_path_is_the_longest(plan):
    plan.add(Task, title="Side", depends_on=["T001"])
    plan.add(Task, title="Last", depends_on=["T002", "T001"])
    plan.tasks.reverse()
    assert [task.id for task in ordered_tasks(plan)] == ["T001", "T002", "T003", "T004"]
    assert critical_path(plan) == ["T001", "T002", "T004"]
    assert {node.id for node in diagrams.task_graphs(plan)[0].nodes if node.marked} == {"T001", "T002", "T004"}


def test_a_large_task_graph_is_split_and_names_links_to_earlier_parts():
    plan = large_plan(13)
    plan.tasks[-1].depends_on = ["T002"]
    first, second = diagrams.task_graphs(plan)
    assert (len(first.nodes), [node.title for node in second.nodes]) == (12, ["T013, after T002"])


@pytest.mark.parametrize(("shown", "pictures"), [(good_plan(), 2), (large_plan(200), 19)], ids=["small", "large"])
def test_the_page_is_one_file_and_every_link_lands(shown, pictures):
    html = plan_html(shown)
    page = Page(html)
    assert page.tags.count("figure") == pictures
    assert page.values("src") == []
    assert {link[1:] for link in page.values("href") if link != "data:,"} <= set(page.values("id"))
    table = Page(html.partition('id="traceability"')[2].partition("</table>")[0])
    assert table.values("href") == [
        f"#{key}" for key in re.findall(r"(?:FR-|ST-|TC-|DC-|DT-|API-|C-|T)\d{3}", table.text)
    ]
    assert '<span class="k">def</span>' in html


def test_an_unfinished_or_broken_plan_still_renders(plan):
    plan.tasks[0].depends_on = ["T002", "T404"]
    plan.tasks.append(plan.tasks[0])
    assert "Write search" in plan_html(plan)
    assert "has not finished it" in plan_html(Plan(idea="x"))


def test_markup_stays_text_in_the_page():
    page = Page(plan_html(hostile_plan()))
    assert not {"script", "img"} & set(page.tags)
    assert page.values("onerror") == []
    assert page.text.count(one_line(HOSTILE)) > 30
    assert "\x1b" not in page.text


def markdown_outputs(tmp_path):
    plan = hostile_plan()
    yield plan_markdown(plan)
    for name in ("speckit", "agents"):
        yield from (text for path, text in FORMATS[name](plan, tmp_path).items() if path.endswith(".md"))
    yield from (text for path, text in FORMATS["taskmaster"](plan, tmp_path).items() if path.endswith(".md"))
    yield from (
        messages.of_turn(name, Plan(idea="x"), plan, first=True) for name in ("pm", "architect", "developer", "qa")
    )
    yield from (json.loads(line)["body"] for line in FORMATS["github"](plan, tmp_path)["issues.jsonl"].splitlines())


def test_markup_stays_text_in_all_markdown(tmp_path):
    for text in markdown_outputs(tmp_path):
        page = Page(GITHUB.render(text))
        assert not {"script", "img", "a"} & set(page.tags)
        assert one_line(HOSTILE) in page.text.replace("\u2060", "")
        assert "\x1b" not in text


def test_a_pipe_does_not_split_a_table_cell():
    rendered = GITHUB.render(plan_markdown(hostile_plan()))
    assert Page(rendered).text.count("a|b") == Page(rendered).text.count("שלום 🚀")


def test_an_unverified_technology_is_explained(plan):
    assert "Only a model vouches" not in plan_markdown(plan)
    plan.stack[0].verified = False
    assert "Only a model vouches" in plan_markdown(plan)
