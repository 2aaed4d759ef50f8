"""Plans to test with: sound ones of each kind, a very large one, and one full of markup."""

import random
from pathlib import Path

from planroom.plan import items as m
from planroom.plan.filling import fill_in
from planroom.plan.model import SECTIONS, Plan
from planroom.runs.events import Ended, Started
from planroom.runs.run import Run

CASES = Path(__file__).parents[1] / "spec" / "cases"
HOSTILE = (
    '<script>alert(1)</script><img src=x onerror="alert(2)"> a|b [x](javascript:alert(3)) `tick` ``` "q" \'s\' '
    "\x1b[31mred\x1b]0;title\x07 ]] --> {{ 7*7 }} %%{init}%% end; #35; @octocat \\ 日本語 שלום 🚀"
)
NOTES_SPEC = '''"""Notekeeper

Keeps notes and finds them again.
"""


class Note(Table):
    title: str = Field(min_length=1)


class Tag(Table):
    note: Note = Field(on_delete="cascade")
    name: str


standard(Note, "create read", needs=["FR-001"])
standard(Tag, "create", needs=["FR-001"])


@route("GET /search", needs=["FR-002"])
def search(keyword: str) -> list[Note]:
    """The notes whose title holds the keyword, best match first.

    Assumed: case is ignored.
    """


def test_a_note_is_found_by_a_word():
    create_note(title="Buy milk")
    create_note(title="Call Ann")
    assert {"title": "Buy milk"} in search(keyword="milk")


@needs("DC-001")
def test_the_index_survives_a_crash():
    """Given a write that is killed half-way, when the service restarts, then search and the notes agree."""
'''
TASKS_SPEC = '''"""Tasker

Keeps each user's tasks, and tells them of changes.
"""

accounts(logout=False, needs=["FR-001"])


class Task(Table):
    owner: User = Field(filled="caller")
    title: str = Field(min_length=1)
    due: date | None = None
    state: Literal["open", "done"] = "open"


standard(Task, "create list read update delete", who="owner", needs=["FR-002"])
events(Task, who="owner", needs=["FR-003"])
'''


def case_spec(name):
    """gym, feeds or envdiff."""
    return (CASES / f"{name}.spec.py").read_text("utf-8")


def good_plan():
    plan = Plan(
        idea="A FastAPI service for notes, with search. No mobile app.",
        status="approved",
        title="Notekeeper",
        summary="Keeps notes and finds them again.",
        language="Python",
        interface="http",
        out_of_scope=["mobile app"],
        approach="One process serves the routes, and keeps notes and their index in one SQLite file.",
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
    store = {"responsibility": "Keeps notes.", "talks_to": ["Finder", "Backup host"], "requirements": ["FR-001"]}
    plan.add(m.Component, name="Store", runs_on="the server", **store)
    plan.add(m.Component, name="Finder", runs_on="the server", responsibility="Ranks notes.", requirements=["FR-002"])
    hops = [m.Hop(source="User", target="Store", data="A note"), m.Hop(source="Store", target="Finder", data="Words")]
    plan.add(m.Flow, name="Saving a note", steps=hops)
    stale = {"question": "What keeps the index in step?", "answer": "A trigger updates it in the note's transaction."}
    plan.add(m.Decision, assumed=True, concern="search", requirements=["FR-002"], **stale)
    plan.add(m.Deployment, text="systemd runs uvicorn, and NOTES_DATABASE names the file.")
    plan.add(m.Detail, name="Backup format", text="One JSON object for each line.", requirements=["FR-001"])
    plan.declare(NOTES_SPEC)
    plan.add(m.File, path="app/store.py", purpose="Storage", component="C-001")
    plan.add(m.File, path="app/finder.py", purpose="Ranking", component="C-002")
    store = {"requirements": ["FR-001"], "files": ["app/store.py"], "done_when": "A saved note is read back."}
    finder = {"requirements": ["FR-002"], "files": ["app/finder.py"], "depends_on": ["T001"]}
    plan.add(m.Task, title="Write save_note", detail="Insert a row into SQLite and return its id.", **store)
    plan.add(m.Task, title="Write search", detail="Query an FTS5 table, ordered by bm25.", **finder)
    plan.add(m.Snippet, task="T001", path="app/store.py", language="Python", code="def save(n):\n    return n\n")
    fill_in(plan)
    return plan


def plan_around(spec, *requirements):
    """A plan with just enough around a spec. Declarations with no needs= serve the first requirement."""
    bare = Plan.of_spec(spec)
    plan = Plan(idea=bare.summary or "An idea.", title=bare.title, summary=bare.summary, interface=bare.interface)
    plan.language, plan.status, plan.reviews = "Python", "approved", [m.Review(approved=True, summary="Sound.")]
    served = [plan.add(m.Requirement, text=text).id for text in requirements or ["It does what its spec says."]]
    plan.add(m.Component, name="Core", responsibility="Does the work.", requirements=served)
    plan.declare(spec)
    plan.links = {each.declaration: served[:1] for each in plan.contract.endpoints if not each.requirements}
    fill_in(plan)
    return plan


def tasks_plan():
    """The default idea, with its eight operations."""
    wishes = "sign up and log in", "create, list, read, update and delete tasks", "hear of changes at once"
    return plan_around(TASKS_SPEC, *(f"A user can {wish}." for wish in wishes))


def large_plan(size):
    plan, chance, tests = good_plan(), random.Random(1), []
    for number in range(3, size + 1):
        thing, key = f"w{number:x}q", f"FR-{number:03}"
        needs = [f"T{n:03}" for n in sorted({chance.randrange(max(1, number - 25), number) for _ in range(2)})]
        plan.requirements.append(m.Requirement(id=key, text=f"A user can archive each {thing} record."))
        plan.components[number % 2].requirements.append(key)
        work = {"title": f"Write the {thing} archive", "detail": "Flag its row.", "files": ["app/store.py"]}
        plan.tasks.append(m.Task(id=f"T{number:03}", depends_on=needs, requirements=[key], **work))
        tests.append(f'@needs("{key}")\ndef test_{thing}():\n    """Archive one {thing}, and it hides."""\n')
    plan.spec += "\n\n" + "\n\n".join(tests)
    plan.count_ids()
    return plan


def hostile_plan():
    data = good_plan().model_dump()
    for kind, section in SECTIONS.items():
        for row in data[section]:
            row |= {name: f"{row[name]} {HOSTILE}" for name in kind.prose}
    data["components"][0]["talks_to"].append(HOSTILE)
    data["flows"][0]["steps"].append(dict.fromkeys(("source", "target", "data"), HOSTILE))
    quoted = repr(HOSTILE)
    data["spec"] += f"\n\n# {HOSTILE}\n@on({quoted})\ndef react(mark: Literal[{quoted}]) -> None:\n    {quoted}\n"
    data["snippets"][0]["code"] = f"```\n{HOSTILE}\n````\n</pre>"
    data["tasks"][1]["title"] = 'direction TB "]; click n0 "x'
    data |= dict.fromkeys(("idea", "title", "summary", "approach", "test_strategy"), HOSTILE)
    data |= {name: [HOSTILE, f"# {HOSTILE}"] for name in ("assumptions", "acceptance", "out_of_scope")}
    return Plan.model_validate(data)


def saved(plan, folder):
    """A finished run that holds the plan."""
    from planroom.outputs.publish import publish

    with Run.create([Started(idea=plan.idea)], "", folder) as run:
        run.add_turn("user", plan.idea, "idea")
        run.add_turn("qa", "Done.", plan=plan)
        run.append(Ended(status=plan.status))
        publish(run, print)
    return folder
