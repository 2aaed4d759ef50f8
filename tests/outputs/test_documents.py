import json
import re
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from planroom.outputs import diagrams
from planroom.outputs.exports import FORMATS
from planroom.outputs.html import plan_html
from planroom.outputs.plan_document import plan_markdown
from planroom.plan.model import Plan, Task
from planroom.plan.order import critical_path, ordered_tasks
from planroom.text import one_line
from tests.support.command import ROOT
from tests.support.plans import HOSTILE, good_plan, hostile_plan, large_plan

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


def test_plan_md_opens_with_the_summary_and_traces_each_requirement(plan):
    text = plan_markdown(plan, ["some-model"])
    assert text.startswith("# Notekeeper\n\nKeeps notes and finds them again.\n\n**Status: Approved.**")
    assert "| FR-001 A user can save a note with a title. | C-001 | – | T001 | TC-001 |" in text
    for words in ("### Milestone 1: MVP", "## Risks", "## Data Models", "written by some-model"):
        assert words in text
    assert text.count("```mermaid") == 3


def test_tasks_come_after_what_they_need_and_the_critical_path_is_the_longest(plan):
    plan.add(Task, title="Side", depends_on=["T001"])
    plan.add(Task, title="Last", depends_on=["T002", "T001"])
    plan.tasks.reverse()
    assert [task.id for task in ordered_tasks(plan)] == ["T001", "T002", "T003", "T004"]
    assert critical_path(plan) == ["T001", "T002", "T004"]
    assert {node.id for node in diagrams.task_graphs(plan)[0].nodes if node.marked} == {"T001", "T002", "T004"}


def test_a_large_task_graph_is_split_and_names_links_to_earlier_parts():
    plan = large_plan(21)
    plan.tasks[-1].depends_on = ["T002"]
    first, second = diagrams.task_graphs(plan)
    assert (len(first.nodes), [node.title for node in second.nodes]) == (20, ["T021, after T002"])


@pytest.mark.parametrize(("shown", "pictures"), [(good_plan(), 3), (large_plan(200), 12)], ids=["small", "large"])
def test_the_page_is_one_file_and_every_link_lands(shown, pictures):
    html = plan_html(shown)
    page = Page(html)
    assert page.tags.count("svg") == pictures
    assert page.values("src") == []
    assert {link[1:] for link in page.values("href") if link != "data:,"} <= set(page.values("id"))
    table = Page(html.partition('id="traceability"')[2].partition("</table>")[0])
    assert table.values("href") == [f"#{key}" for key in re.findall(r"(?:FR-|TC-|C-|T)\d{3}", table.text)]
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


def test_the_published_schema_is_the_plans():
    assert json.loads((ROOT / "docs/plan.schema.json").read_text()) == Plan.model_json_schema()
