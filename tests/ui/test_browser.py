"""Both pages in headless Chromium, and plan.md's diagrams in Mermaid itself. `make test-browser` runs these."""

import os
import re
import shutil
from pathlib import Path

import pytest

from planroom.outputs.plan_document import plan_markdown
from tests.support.command import ROOT, start, wait_until
from tests.support.plans import HOSTILE, good_plan, hostile_plan, large_plan, saved
from tests.support.replies import FAULTS, rejection
from tests.support.script import Act

pytestmark = pytest.mark.browser
MERMAID = ROOT / ".tools/node_modules/mermaid/dist/mermaid.min.js"
PLANS = {"good": good_plan, "hostile": hostile_plan, "large": lambda: large_plan(400)}


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("google-chrome")
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=program, args=flags, chromium_sandbox=os.geteuid() != 0)
        opened, problems = browser.new_page(), []
        opened.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        opened.on("pageerror", problems.append)
        opened.on(
            "request", lambda r: r.url.startswith(("file:", "data:", "http://127.0.0.1")) or problems.append(r.url)
        )
        yield opened
        browser.close()
    assert problems == []


@pytest.mark.parametrize("name", PLANS)
def test_the_plan_fits_a_phone_and_its_diagrams_stay_readable(page, name):
    page.goto((saved(PLANS[name](), Path("run")) / "plan.html").resolve().as_uri())
    page.set_viewport_size({"width": 375, "height": 800})
    assert page.evaluate("document.documentElement.scrollHeight") < 2400
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert page.evaluate("[...document.querySelectorAll('figure')].every(f => f.scrollWidth <= f.clientWidth)")
    for width in (375, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("Math.min(...[...document.querySelectorAll('svg')].map(s => s.getScreenCTM().a))") >= 0.7
    overlaps = """[...document.querySelectorAll('svg')].flatMap(svg => {
        const boxes = [...svg.querySelectorAll('rect')].map(rect => rect.getBBox());
        return boxes.filter((a, n) => boxes.slice(0, n).some(b =>
            a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height));
    }).length"""
    assert page.evaluate(overlaps) == 0


def test_dark_mode_print_and_links(page, plan):
    page.goto((saved(plan, Path("run")) / "plan.html").resolve().as_uri())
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
    page.get_by_text("A timer").click()
    page.wait_for_selector(".node.marked[data-node=reviewer]")
    assert page.locator(".turn").count() == 6
    page.set_viewport_size({"width": 375, "height": 667})
    active = page.locator(".node.marked").bounding_box()
    assert (active["x"] + active["width"] < 375, page.locator("#turns").bounding_box()["y"] < 500) == (True, True)
    assert "1 revision" in page.locator("#summary").inner_text()
    assert "<script>alert(1)</script>" in page.locator("#turns").inner_text()
    server.released.set()
    process.communicate(timeout=60)
    page.wait_for_selector(".status.approved")
    assert page.locator(".turn").count() == 8
    page.get_by_text("Open the plan").click()
    assert page.locator("h1").inner_text() == "Tasker"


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
