"""Plans to test with: a sound one, a very large one, and one full of markup."""

import random

from planroom.outputs.publish import publish
from planroom.plan import model as m
from planroom.runs.events import Ended, Started
from planroom.runs.run import Run

HOSTILE = (
    '<script>alert(1)</script><img src=x onerror="alert(2)"> a|b [x](javascript:alert(3)) `tick` ``` "q" \'s\' '
    "\x1b[31mred\x1b]0;title\x07 ]] --> {{ 7*7 }} %%{init}%% end; #35; @octocat \\ 日本語 שלום 🚀"
)


def good_plan():
    plan = m.Plan(
        idea="A FastAPI service for notes, with search. No mobile app.",
        status="approved",
        title="Notekeeper",
        summary="Keeps notes and finds them again.",
        language="Python",
        interface="http",
        out_of_scope=["mobile app"],
        test_strategy="Call each route against a temporary database.",
        acceptance=["Every case passes."],
        test_tools=["pytest"],
        reviews=[m.Review(approved=True, summary="Sound.")],
    )
    asks = ("A service for notes", "goal"), ("search", "feature"), ("FastAPI", "technology")
    for text, kind in (*asks, ("No mobile app", "exclusion")):
        plan.add(m.Ask, text=text, kind=kind)
    plan.add(m.Requirement, text="A user can save a note with a title.", asks=["A-001"])
    plan.add(m.Requirement, text="A user can search by keyword and see ranked matches.", asks=["A-002"])
    plan.add(m.Requirement, kind="constraint", text="Use FastAPI", asks=["A-003"])
    plan.add(m.Requirement, kind="non_functional", text="Answers take under 200 ms.", verify="Time 100 calls.")
    plan.add(m.Risk, text="The index grows stale.", mitigation="Update it in the same transaction.")
    plan.add(m.Technology, name="FastAPI", reason="It validates input.")
    plan.add(m.Technology, name="SQLite", reason="It needs no server.")
    plan.add(m.Component, name="Store", responsibility="Keeps notes.", requirements=["FR-001"])
    plan.add(m.Component, name="Finder", responsibility="Ranks notes.", requirements=["FR-002"])
    plan.add(m.Entity, name="Note", fields=["id: int", "title: str"])
    plan.add(m.Entity, name="Tag", fields=["name: str"])
    plan.add(m.Relation, source="E-001", target="E-002", kind="many-to-many")
    plan.add(m.Flow, source="user", target="C-001", data="A note")
    plan.add(m.Flow, source="C-001", target="C-002", data="Its words")
    plan.add(m.File, path="app/store.py", purpose="Storage", component="C-001")
    plan.add(m.File, path="app/finder.py", purpose="Ranking", component="C-002")
    store = {"requirements": ["FR-001"], "files": ["app/store.py"]}
    finder = {"requirements": ["FR-002"], "files": ["app/finder.py"], "depends_on": ["T001"]}
    plan.add(m.Task, title="Write save_note", detail="Insert a row into SQLite and return its id.", **store)
    plan.add(m.Task, title="Write search", detail="Query an FTS5 table, ordered by bm25.", **finder)
    plan.add(m.Snippet, task="T001", path="app/store.py", language="Python", code="def save(n):\n    return n\n")
    plan.add(m.Endpoint, method="POST", name="/notes", request="title: str", response="201 Note")
    plan.add(m.Endpoint, method="GET", name="/notes/{id}", response="200 Note")
    plan.add(m.Case, requirements=["FR-001"], action='Save a note titled "Milk".', expected="It gets id 1.")
    plan.add(m.Case, requirements=["FR-002"], action='Search for "milk".', expected="One match comes back.")
    return plan


def large_plan(size):
    plan, chance = good_plan(), random.Random(1)
    for number in range(3, size + 1):
        thing, key = f"w{number:x}q", f"FR-{number:03}"
        links = {"requirements": [key]}
        needs = [f"T{n:03}" for n in sorted({chance.randrange(max(1, number - 25), number) for _ in range(2)})]
        plan.requirements.append(m.Requirement(id=key, text=f"A user can archive each {thing} record."))
        plan.components[number % 2].requirements.append(key)
        work = {"title": f"Write the {thing} archive", "detail": "Flag its row.", "files": ["app/store.py"]}
        plan.tasks.append(m.Task(id=f"T{number:03}", depends_on=needs, **work, **links))
        plan.tests.append(m.Case(id=f"TC-{number:03}", action=f"Archive one {thing}.", expected="It hides.", **links))
    return plan


def hostile_plan():
    data = good_plan().model_dump()
    for item in good_plan().items():
        row = next(row for row in data[m.SECTIONS[type(item)]] if row["id"] == item.id)
        row |= {name: f"{row[name]} {HOSTILE}" for name in item.prose}
    data["entities"][0]["fields"].append(HOSTILE)
    data["snippets"][0]["code"] = f"```\n{HOSTILE}\n````\n</pre>"
    data["tasks"][1]["title"] = 'direction TB "]; click n0 "x'
    data |= dict.fromkeys(("idea", "title", "summary", "test_strategy"), HOSTILE)
    data |= {name: [HOSTILE, f"# {HOSTILE}"] for name in ("assumptions", "acceptance", "out_of_scope")}
    return m.Plan.model_validate(data)


def saved(plan, folder):
    """A finished run that holds the plan."""
    with Run.create([Started(idea=plan.idea)], "", folder) as run:
        run.add_turn("user", plan.idea, "idea")
        run.add_turn("qa", "Done.", plan=plan)
        run.append(Ended(status=plan.status))
        publish(run, print)
    return folder
