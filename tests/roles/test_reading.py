"""What code makes of the PM's reading of a brief."""

import re
from pathlib import Path

import pytest

from tests.support.command import record
from tests.support.replies import DATA, DESIGN, OPERATIONS, REQUIREMENTS, TASKS
from tests.support.script import Step

FATES, HEADINGS = Step("* for A-*"), Step("* for H-*")  # each with its second reading
TECHNOLOGIES = Step("technologies of *")


def said(*fates):
    return {str(number): {"means": "So."} | fate for number, fate in enumerate(fates, 1)}


def stack():
    return [technology.name for technology in record().plan.stack]


def test_brief_shows_the_reading_and_leaves_no_run(server, planroom):
    fates = [{"fate": "mixed", "out": ["React", "Vue"]}, {"fate": "optional"}, {"fate": "later"}]
    server.on(FATES, said(*fates))
    result = planroom("brief", "A blog in Rust, but not React. Tags would be nice. Search can wait.", "--json")
    assert [(a["fate"], a["priority"], a["rules_out"]) for a in result.json["asks"]] == [
        ("wanted", "must", ["React"]),
        ("wanted", "could", []),
        ("later", "must", []),
    ]
    assert (result.code, result.json["stack"], Path("plans").exists()) == (0, ["Rust"], False)
    assert "  A-002  excluded  No ads" in planroom("brief", "A blog. No ads").out


def test_a_sentence_with_no_usable_answer_is_wanted(server, planroom):
    server.always(FATES, "I would rather not.")
    assert [ask["fate"] for ask in planroom("brief", "A blog. No ads", "--json").json["asks"]] == ["wanted"] * 2


def test_a_bare_name_cannot_rule_itself_out(server, planroom):
    server.on(FATES, said({"fate": "wanted"}, {"fate": "excluded", "out": ["wishlist"]}))
    assert [ask["fate"] for ask in planroom("brief", "A shop\n- Wishlist", "--json").json["asks"]] == ["wanted"] * 2


def test_an_idea_is_never_read_as_wanting_nothing(server, planroom):
    server.on(FATES, said({"fate": "later"}, {"fate": "excluded", "out": ["ads"]}))
    assert [ask["fate"] for ask in planroom("brief", "A blog. No ads", "--json").json["asks"]] == ["wanted", "excluded"]


def test_an_idea_is_never_read_as_only_a_bonus(server, planroom):
    server.on(FATES, said({"fate": "optional"}))
    assert readings(planroom("brief", "Load it only when required", "--json")) == [
        ("Load it only when required", "wanted", "must")
    ]


def test_in_a_long_brief_only_two_readings_set_a_sentence_aside(server, planroom):
    wanted, context = {"fate": "wanted"}, {"fate": "context"}
    first = said(*[wanted] * 4, context, context, {"fate": "later"})
    server.on(FATES, said(*[wanted] * 7), first, said(context), said(wanted), said(context))
    asks = planroom("brief", " ".join(f"Show page {n} in full." for n in range(14)), "--json").json["asks"]
    assert [ask["fate"] for ask in asks[10:]] == ["wanted", "context", "wanted", "wanted"]
    assert list(server.calls[1].schema["properties"]) == list("1234567")


def test_words_before_a_sample_are_a_caption_only_if_the_pm_agrees(server, planroom):
    server.on("1. It looks like this:", said({"fate": "context"}))
    pages = " ".join(f"Show page {n} in full." for n in range(12))
    idea = f"{pages}\n\nIt looks like this:\n```\na\n```\nImport this format:\n```\nb\n```"
    asks = planroom("brief", idea, "--json").json["asks"]
    assert [ask["fate"] for ask in asks[12:]] == ["context", "context", "wanted", "context"]


def readings(result):
    return [(ask["text"], ask["fate"], ask["priority"]) for ask in result.json["asks"]]


def test_an_unknown_heading_sets_the_fate_of_all_under_it(server, planroom):
    fates = [{"fate": fate} for fate in ("later", "optional", "excluded")]
    server.on(HEADINGS, said(*fates), *map(said, fates))
    idea = "A shop.\n## Not for launch\n### Features\n- Pay by Stripe\n## If bored\n- Maps\n## Binned\n- Chat"
    result = planroom("brief", idea, "--json")
    assert readings(result)[1:] == [
        ("Pay by Stripe", "later", "must"),
        ("Maps", "wanted", "could"),
        ("Chat", "excluded", "must"),
    ]
    assert (result.json["stack"], result.json["asks"][3]["rules_out"]) == ([], ["Chat"])
    assert '1. "Not for launch", over: Pay by Stripe' in server.calls[0].prompt


def test_a_section_is_set_aside_only_if_a_second_reading_agrees(server, planroom):
    server.on(HEADINGS, said({"fate": "excluded"}, {"fate": "wanted"}), said({"fate": "wanted"}))
    result = planroom("brief", "A shop.\n## Banned users\n- List them\n## Cart\n- Fill it", "--json")
    assert {fate for _, fate, _ in readings(result)} == {"wanted"}


def test_a_plain_line_that_the_pm_finds_to_be_a_heading_is_no_wish(server, planroom):
    server.on(HEADINGS, said({"fate": "later"}))
    result = planroom("brief", "A shop.\nNot for launch\n- Maps", "--json")
    assert [fate for _, fate, _ in readings(result)] == ["wanted", "context", "later"]


def test_headings_cannot_leave_nothing_to_plan(server, planroom):
    server.on(HEADINGS, said({"fate": "later"}))
    result = planroom("brief", "# Someday shop\n- A cart\n# Out of scope\n- Maps", "--json")
    assert [fate for _, fate, _ in readings(result)] == ["wanted", "excluded"]


def test_only_a_chosen_technology_enters_the_stack(server, planroom):
    server.on(
        TECHNOLOGIES,
        {"product": "A planner for a Go club", "about": "a Go club", "built_with": []},
        {"built_with": ["MySQL", "PostgreSQL", "Perl"]},
    )
    idea = "A planner for a Go club. Use MySQL or PostgreSQL.\n\n```bash\nrun\n```\n## Later\n- Pay by Stripe"
    assert planroom("plan", idea, "--out", "run").code == 0
    assert stack() == ["SQLite", "MySQL", "PostgreSQL"]


def test_a_model_may_name_what_we_do_not_know_and_is_not_held_to_a_word_that_looks_like_a_name(server, planroom):
    server.on(TECHNOLOGIES, {"product": "An app", "built_with": ["Bluetooth", "postgres 16"]})
    assert planroom("brief", "An app that logs to Postgres as we go", "--json").json["stack"] == ["PostgreSQL"]
    assert "enum" not in server.asked(TECHNOLOGIES)[0].form["properties"]["built_with"]["items"]


def test_a_language_that_only_the_products_description_holds_is_chosen(server, planroom):
    server.on(TECHNOLOGIES, {"product": "A Rust library", "about": "dates", "built_with": []})
    assert planroom("brief", "A Rust library for dates", "--json").json["stack"] == ["Rust"]


def test_the_plan_shows_every_fate_and_keeps_questions_and_samples(server, planroom):
    idea = 'CRUD for notes\n\n```\n{"title": "Milk"}\n```\n## Non-goals\n- Maps\n## Later\n- Tags\n'
    idea += "## Questions\n- Who pays?"
    result = planroom("plan", idea, "--out", "run")
    assert result.err.index("A-004  later     Tags") < result.err.index("requirements for")
    plan, page = record().plan, Path("run/plan.md").read_text()
    scope = page.partition("## Scope")[2].partition("\n## ")[0]
    assert re.findall(r"A-\d+", scope) == [ask.id for ask in plan.asks if ask.fate in ("excluded", "later")]
    assert "Who pays?" in [*plan.open_questions, *(each.question for each in plan.decisions if each.assumed)]
    assert not re.search("Maps|Tags", " ".join(item.gist() for item in (*plan.requirements, *plan.tasks)))
    assert '{"title": "Milk"}' in server.asked(DESIGN)[0].prompt


def test_the_pm_sees_the_heading_over_a_sentence(server, planroom):
    assert planroom("plan", "A list.\n## Counter\nShows what is left.\n## Sound\nIt rings.").code == 0
    assert re.search(
        r"(?s)Counter.*Shows what is left.*Sound.*It rings", "".join(c.prompt for c in server.asked(REQUIREMENTS))
    )


@pytest.mark.parametrize(("window", "is_whole"), [(16384, False), (65536, True)])
def test_a_large_window_shows_a_large_model_a_long_brief_whole(server, env, planroom, window, is_whole):
    server.billions, server.window = 30, window
    env(LLM_NUM_CTX=str(window))
    assert planroom("plan", f"Keep notes.\n\n> {'Some quoted words. ' * 700}The end.").code == 0
    assert ("The end." in server.asked(DATA)[0].text) == is_whole


def test_a_summarised_briefs_samples_still_reach_the_architect(server, planroom):
    server.billions = 3
    idea = f'Keep notes.\n\n> {"Some quoted words. " * 90}\n\n```\n{{"title": "Milk"}}\n```'
    assert planroom("plan", idea).code == 0
    assert '{"title": "Milk"}' in server.asked(DATA)[0].text


@pytest.mark.sweep
def test_a_long_brief_takes_few_calls_and_its_sections_are_the_milestones(server, env, planroom):
    server.billions = 30
    env(LLM_NUM_CTX=32768)
    wish = "- The crew can order the w{:x}q parts a day or two before they run low, and put the order on file"
    parts = ["\n".join([f"## Area {area}", *(wish.format(area * 50 + n) for n in range(50))]) for area in range(4)]
    idea = "\n".join(["# Stockroom", *parts, "## Later", "- Drones"])
    assert len(idea.split()) > 4000
    assert planroom("plan", idea, "--out", "run").code == 0
    assert len(server.calls) <= 130
    assert min(len(server.asked(step)) for step in (OPERATIONS, TASKS)) > 4
    milestones = re.findall(r"### Milestone \d: (.+)", Path("run/plan.md").read_text())
    assert milestones[-4:] == [f"MVP, Area {area}" for area in range(4)]
