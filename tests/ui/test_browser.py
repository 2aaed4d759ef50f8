"""Both pages in headless Chromium, and plan.md's diagrams in Mermaid itself. `make test-browser` runs these."""

import io
import os
import re
import shutil
from pathlib import Path

import pytest
from pypdf import PdfReader

from planroom.outputs.html import plan_html
from planroom.outputs.plan_document import plan_markdown
from planroom.plan.items import Component, Requirement
from tests.outputs.crowded import crowded_plan
from tests.support.command import ROOT, start, wait_until
from tests.support.plans import HOSTILE, good_plan, hostile_plan, large_plan, saved
from tests.support.replies import FAULTS, rejection
from tests.support.script import Act

pytestmark = pytest.mark.browser
MERMAID = ROOT / ".tools/node_modules/mermaid/dist/mermaid.min.js"
PLANS = {"good": good_plan, "hostile": hostile_plan, "large": lambda: large_plan(400)}
PHONE, LAPTOP = {"width": 390, "height": 844}, {"width": 1280, "height": 800}
SHOWN = "[...document.querySelectorAll('svg')].filter(svg => svg.checkVisibility())"
SMALLEST_TEXT = f"""Math.min(...{SHOWN}.flatMap(svg => [...svg.querySelectorAll('text')])
    .map(text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a))"""
SPILT_TEXT = f"""{SHOWN}.flatMap(svg => [...svg.querySelectorAll('.node text')]).filter(text => {{
    const [own, box] = [text, text.parentNode.querySelector('rect')].map(each => each.getBBox());
    return own.x + own.width > box.x + box.width - 3;
}}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("google-chrome")
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        with playwright.chromium.launch(executable_path=program, args=flags, chromium_sandbox=os.geteuid() != 0) as own:
            yield own


@pytest.fixture
def page(browser):
    with browser.new_page(viewport=LAPTOP) as opened:
        problems = []
        opened.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        opened.on("pageerror", problems.append)
        opened.on(
            "request", lambda r: r.url.startswith(("file:", "data:", "http://127.0.0.1")) or problems.append(r.url)
        )
        yield opened
    assert problems == []


def show(page, plan):
    Path("plan.html").write_text(plan_html(plan), "utf-8")
    page.goto(Path("plan.html").resolve().as_uri())


@pytest.mark.parametrize("make", [hostile_plan, crowded_plan])
def test_the_plan_fits_a_phone_and_its_diagrams_stay_readable(page, make):
    show(page, make())
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    for width in (390, 800, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(f"{SHOWN}.length") == page.locator("figure").count()
        assert (page.evaluate(SMALLEST_TEXT) >= 10, page.evaluate(SPILT_TEXT)) == (True, [])


def test_the_first_screen_has_the_approach_its_diagram_and_what_to_confirm(page):
    show(page, crowded_plan())
    for part in ("#approach p", "#approach svg:visible", "#to-confirm summary"):
        box = page.locator(part).first.bounding_box()
        assert box["y"] + box["height"] < LAPTOP["height"], part
    page.locator("#to-confirm").get_by_text("What keeps the index in step?").click()
    assert "A trigger updates it" in page.locator("#to-confirm").inner_text()
    page.set_viewport_size(PHONE)
    assert page.get_by_text("2 to confirm").bounding_box()["y"] < 400


def test_a_short_list_to_confirm_stays_in_one_column(page):
    plan = crowded_plan()
    plan.open_questions = [f"Question {number}: {'is this a long one? ' * 8}" for number in range(6)]
    show(page, plan)
    diagram, last = (page.locator(part).last.bounding_box() for part in ("#approach figure", "#to-confirm li"))
    assert last["x"] > diagram["x"] + diagram["width"]


def test_a_long_list_to_confirm_goes_on_under_the_diagram(page):
    plan = crowded_plan()
    plan.assumptions = [
        f"Guess {number} is one that takes more than a line of a narrow column." for number in range(30)
    ]
    show(page, plan)
    diagram, last = (page.locator(part).last.bounding_box() for part in ("#approach figure", "#to-confirm li"))
    assert (last["x"] < diagram["x"] + 50, last["y"] > diagram["y"] + diagram["height"]) == (True, True)
    assert page.locator("#requirements").bounding_box()["y"] >= last["y"] + last["height"]


@pytest.mark.parametrize("size", [PHONE, LAPTOP], ids=["phone", "laptop"])
def test_a_requirement_links_to_its_work_and_back_returns_to_the_row(page, plan, size):
    page.set_viewport_size(size)
    show(page, plan)
    for section in ("requirements", "traceability"):
        for key in ("API-004", "T002", "TC-001", "ST-004"):
            link = page.locator(f"#{section} tr", has_text="FR-002").get_by_text(key)
            link.evaluate("link => link.scrollIntoView({block: 'center'})")
            place = link.bounding_box()["y"]
            link.click()
            assert page.locator(":target").inner_text() == key
            assert 0 < page.locator(":target").bounding_box()["y"] < size["height"]
            page.go_back()
            wait_until(lambda link=link, place=place: abs(link.bounding_box()["y"] - place) < 2)


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_in_print_no_page_is_blank_no_graph_is_cut_and_no_heading_is_stranded(page, paper):
    show(page, crowded_plan())
    headings = set(page.locator("h2, h3, #data-models p:has(+ table)").all_inner_texts())
    graphs = page.evaluate("""[...document.querySelectorAll('#implementation-plan figure')]
        .map(figure => [...figure.querySelectorAll('svg:first-child .node')].map(node => node.dataset.node))""")
    printed = [each.extract_text().strip() for each in PdfReader(io.BytesIO(page.pdf(format=paper))).pages]
    assert min(map(len, printed[:-1])) > 50
    assert headings.isdisjoint(text.splitlines()[-1].strip() for text in printed)
    for ids in graphs:  # a task's own entry has its title on the same line
        boxes = [set(re.findall(r"(?m)^(T\d+)(?:, after.*)?$", text)) for text in printed]
        assert any(own.issuperset(ids) for own in boxes)
    assert len(graphs) == 3


def test_a_tables_longest_text_gets_its_widest_column(page):
    plan, words = crowded_plan(), "It takes a sentence of many words to say what this one is for. " * 2
    plan.add(Component, name="Guard", runs_on=words[:70], responsibility=words, talks_to=["Web pages", "Work orders"])
    plan.add(Requirement, text=words, kind="non_functional", verify=words)
    show(page, plan)
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 800})
    for label in ("Job", "How to verify"):
        cell = page.locator(f"td[data-label='{label}']").last
        widths = cell.evaluate("cell => [...cell.parentNode.cells].map(each => each.offsetWidth)")
        assert cell.bounding_box()["width"] > 0.9 * max(widths), label


def test_dark_mode_print_and_links(page, plan):
    show(page, plan)
    page.locator("nav").get_by_text("Traceability").click()
    page.locator("#traceability table").get_by_text("TC-002").first.click()
    assert page.locator("li:has(:target)").inner_text().startswith("TC-002")
    background = "getComputedStyle(document.body).backgroundColor"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) == "rgb(18, 22, 29)"
    page.emulate_media(media="print")
    assert (page.evaluate(background), page.locator("nav").is_visible()) == ("rgb(255, 255, 255)", False)
    assert page.evaluate("document.querySelector('#data-models table').checkVisibility()")


def test_the_live_page_follows_a_run_to_its_plan(page, site, server):
    server.on(FAULTS, rejection(HOSTILE), Act(delay=600))
    process = start("plan", "A timer")
    wait_until(lambda: len(server.asked(FAULTS)) == 2)
    page.goto(site)
    page.get_by_text("a-timer").click()
    page.wait_for_selector(".node.marked[data-node=reviewer]:visible")
    assert page.locator(".turn").count() == 6
    page.set_viewport_size({"width": 375, "height": 667})
    active = page.locator(".node.marked:visible").bounding_box()
    assert (active["x"] + active["width"] < 375, page.locator("#turns").bounding_box()["y"] < 600) == (True, True)
    assert "1 revision" in page.locator("#summary").inner_text()
    assert "<script>alert(1)</script>" in page.locator("#turns").inner_text()
    assert page.evaluate(SMALLEST_TEXT) >= 10
    paths = page.locator(".turn td[data-label=Path] code")
    assert set(paths.evaluate_all("all => all.map(path => path.getClientRects().length)")) == {1}
    server.released.set()
    process.communicate(timeout=60)
    page.wait_for_selector(".status.approved")
    assert page.locator(".turn").count() == 8
    page.get_by_text("Open the plan").click()
    assert page.locator("h1").inner_text() == "Tasker"
    page.get_by_role("link", name="a-timer").click()
    page.wait_for_selector(".turn")


def test_the_list_keeps_the_keyboards_focus_when_a_run_appears(page, site, plan):
    saved(plan, Path("plans/first"))
    page.goto(site)
    page.keyboard.press("Tab")
    saved(plan, Path("plans/second"))
    page.wait_for_selector("text=second")
    assert page.evaluate("document.activeElement.textContent") == "first"


@pytest.mark.parametrize("name", PLANS)
def test_mermaid_accepts_every_diagram(page, name):
    page.add_script_tag(path=MERMAID)
    parses = "text => mermaid.parse(text, {suppressErrors: true}).then(Boolean)"
    sources = re.findall(r"(?ms)^```mermaid\n(.*?)^```", plan_markdown(PLANS[name]()))
    assert len(sources) >= 2
    assert all(len(source) < 50_000 and page.evaluate(parses, source) for source in sources)
    assert not page.evaluate(parses, 'flowchart LR\n a["x"y"]]')
    if name == "hostile":
        page.evaluate("async text => document.body.innerHTML = (await mermaid.render('d', text)).svg", sources[0])
        assert "Store <script>alert(1)</script>" in page.locator("svg").text_content()
