import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

from planroom.crew import sandbox
from planroom.crew.packages import Environment
from planroom.llm.budget import estimate
from planroom.plan import items as m
from planroom.plan.model import Plan
from tests.support.contracts import booking_plan, converter_plan
from tests.support.plans import case_spec, saved
from tests.support.projects import own_spec, write_plan

pytestmark = pytest.mark.processes

STUB = "Write this one "
OVERLAP = """
from errors import Conflict

def check_booking(db, booking):
    others = select(Booking).where(Booking.room_id == booking.room_id, Booking.id != booking.id)
    if db.scalar(others.where(Booking.start < booking.end, Booking.end > booking.start)):
        raise Conflict("It is taken.")
"""
PRICE = """
import datetime

def nights(booking):
    return (booking.end - booking.start).days

def price(db, booking_id):
    booking = db.get_one(Booking, booking_id)
    return math.floor(booking.room.rate * nights(booking) * datetime.timedelta(days=1).days)

def create_booking():
    pass

print(price(None, 1))
"""
PUSH = "def push(db, text):\n    db.add(Entry(text=text))"
SIZE = "def size(db):\n    return db.scalar(select(func.count(Entry.id)))"
DIFF = """
def diff(old, new, show_values):
    before, after = (dict(line.split("=") for line in path.read_text().split()) for path in (old, new))
    lines = [f"~ {key} {after[key] * show_values}" for key in before if before[key] != after[key]]
    if lines:
        raise Exit(1, "\\n".join(lines))
    return ""
"""
LIMITER = """
class Limiter:
    def __init__(self, places, *, on_full=None):
        self._free = places

    def _take(self):
        if not self._free:
            raise TimeoutError
        self._free -= 1

    @property
    def free(self):
        return self._free

    async def acquire(self):
        self._take()

    async def __aenter__(self):
        self._take()
        return self

    async def __aexit__(self, *ending):
        self._free += 1
"""
STACK = '''"""Room Desk"""

class Entry(Table):
    text: str

@command()
def push(text: str) -> None:
    """Saves an entry."""

@command()
def size() -> int:
    """How many entries there are."""

def test_one():
    push("a")
    assert size() == 1
'''


@pytest.fixture
def build(server, planroom, monkeypatch):
    def lend(environment, names):
        """Links to our own packages, but for pytest's plugins. A sandbox would not show them."""
        [theirs] = environment.folder.glob("lib/*/site-packages")
        for own in Path(sysconfig.get_path("purelib")).iterdir():
            is_plugin = (own / "entry_points.txt").is_file() and "pytest11" in (own / "entry_points.txt").read_text()
            if not is_plugin and not (theirs / own.name).exists():
                (theirs / own.name).symlink_to(own)
        return ""

    def run(plan, *versions, attempts=4, agreed=False):
        source = write_plan(plan) if plan.is_bare_spec else saved(plan, Path("run"))
        if versions:
            server.on(STUB, *(f"```python\n{code}\n```" for code in versions))
        flags = ["--yes"] * agreed + ["--no-sandbox"] * (agreed or not sandbox.find_sandbox())
        return planroom("build", source, "--out", "work", "--json", "--attempts", attempts, *flags)

    monkeypatch.setattr(Environment, "install", lend)
    return run


def to_km(expression):
    return f"def to_km(miles):\n    return {expression}"


@pytest.mark.projects
def test_the_team_writes_only_the_stubs(server, build):
    result = build(booking_plan("cli", accounts=False), OVERLAP, PRICE, agreed=True)
    assert (result.code, set(result.json["requirements"].values()), len(server.calls)) == (0, {"passing"}, 2)
    assert "room_id: int  # a key; .room is its Room" in server.calls[1].prompt
    written = ["room_desk/logic/check_booking.py", "room_desk/logic/price.py"]
    assert "- `check_booking` in `{}`\n- `price` in `{}`".format(*written) in report_of(result)
    module = Path("work", written[1]).read_text()
    assert [words in module for words in ("print(", "def nights", "def create_booking")] == [False, True, False]
    command = ["git", "-C", "work", "diff", "--name-only", ":/Start the project"]
    assert subprocess.check_output(command, text=True).split() == written


def report_of(result):
    return Path(result.json["run"], "report.md").read_text()


def test_a_bare_spec_is_built_with_its_exit_codes(build):
    result = build(Plan.of_spec(case_spec("envdiff")), DIFF)
    assert (result.code, result.json["tasks"], result.json["requirements"]) == (0, {"T001": "passing"}, {})
    assert Path("work/spec.py").read_text() == case_spec("envdiff")


def test_a_class_is_written_whole_and_keeps_its_limits(server, build):
    lacking = LIMITER.replace("def acquire", "def get")
    result = build(own_spec("limiter"), lacking, LIMITER, "def list_(db, times):\n    return db.size * times")
    assert (result.code, "no function called acquire" in server.calls[1].prompt) == (0, True)
    assert "class FieldRecord" in server.calls[2].prompt


def test_stubs_that_share_a_test_are_written_together_and_a_slip_goes_back(server, build):
    result = build(Plan.of_spec(STACK), PUSH.replace("text=", "words="), SIZE, PUSH, SIZE, agreed=True)
    assert (result.code, set(result.json["tasks"].values())) == (0, {"passing"})
    assert "'words' is an invalid keyword argument for Entry" in server.calls[2].prompt
    assert "- `push` in `room_desk/logic/push.py`\n- `size` in" in report_of(result)


def test_a_task_whose_test_needs_a_later_stub_is_not_called_failing(build):
    spec = "def up(n: int) -> int: ...\ndef down(n: int) -> int: ...\n"
    spec += "def test_both():\n    assert up(n=1) == 2\n    assert down(n=2) == 1\n"
    result = build(Plan.of_spec(spec), "def up(n):\n    return n + 1", "def down(n):\n    return n - 1")
    transcript = Path(result.json["run"], "transcript.md").read_text()
    assert (result.code, "wait for a later stub" in transcript, "is failing" in transcript) == (0, True, False)


def test_what_no_test_shows_is_written_but_is_no_success(build):
    spec = (
        f'{converter_plan().spec}\ndef to_feet(miles: int) -> int: ...\ndef test_far():\n    """A light year fits."""\n'
    )
    result = build(Plan.of_spec(spec), to_km("miles * 1.6"), "def to_feet(miles):\n    return miles * 5280")
    assert (result.code, [*result.json["tasks"].values()]) == (3, ["passing", "untested"])
    for words in ("before you rely on them: to_feet", "in words, so they were not run: TC-002"):
        assert words in report_of(result)


@pytest.mark.parametrize(("parts", "has_parts"), [(0, True), (200, False)])
def test_the_engineer_gets_the_design_and_its_tasks_decisions_within_the_window(server, env, build, parts, has_parts):
    env(LLM_NUM_CTX=4096)
    plan = converter_plan()
    plan.approach = "One pure function."
    plan.add(m.Technology, name="pytest", reason="It runs the tests.")
    for number in range(parts):
        plan.add(m.Component, name=f"Part {number}", responsibility="It has a long list of duties. " * 3)
    plan.tasks[0].decisions = [plan.add(m.Decision, question="Is it rounded?", answer="Never.").id]
    plan.add(m.Decision, question="Where is it hosted?", answer="Nowhere.")
    plan.spec += '\n\ndef test_far():\n    """A light year does not overflow."""\n'
    assert build(plan, to_km("miles * 1.6")).code == 0
    [call] = server.calls
    for words in (plan.approach, "pytest", "Is it rounded? Never.", "to_km(miles=10)"):
        assert words in call.prompt
    assert ("Core: Does the work." in call.prompt, "hosted" in call.prompt) == (has_parts, False)
    assert estimate(call.prompt) + call.options["num_predict"] <= 4096


@pytest.mark.parametrize(("claim", "code"), [("rounded(1.26) == 1.3", 0), ("True", 3)])
def test_a_task_with_a_module_of_its_own_is_written_and_tested_by_the_team(server, build, claim, code):
    plan = converter_plan()
    plan.add(m.Task, title="Round", requirements=["FR-001"], files=["room_desk/rounding.py"])
    server.on("the whole of room_desk/rounding.py", "```python\ndef rounded(x):\n    return round(x, 1)\n```")
    server.on("Write tests/test_t002.py", f"```python\ndef test_it():\n    assert {claim}\n```")
    result = build(plan, to_km("miles * 1.6"), attempts=1)
    assert (result.code, "- `room_desk/rounding.py`" in report_of(result)) == (code, True)


def test_versions_written_apart_that_agree_put_the_example_in_doubt(server, build):
    plan = converter_plan()
    plan.spec = plan.spec.replace("== 16", "== 15")
    result = build(plan, to_km("miles * 1.6"), to_km("miles * 8 / 5"))
    assert (result.code, len(server.calls)) == (3, 2)
    assert server.calls[0].prompt == server.calls[1].prompt
    assert "Two versions of to_km, written apart, both give 16.0" in Path(result.json["run"], "report.md").read_text()
    assert "1.6" in Path("work/room_desk/logic/to_km.py").read_text().rpartition('"""')[2]


def test_versions_that_both_come_to_nothing_put_no_example_in_doubt(server, build):
    result = build(converter_plan(), to_km("miles * 0"), to_km("miles - miles"), to_km("miles * 1.6"))
    assert (result.code, "written apart" in result.err) == (0, False)


def test_a_version_that_was_told_an_earlier_result_is_no_second_opinion(server, build):
    versions = [to_km(expression) for expression in ("miles * 2", "miles * 3", "miles + miles", "miles * 1.6")]
    result = build(converter_plan(), *versions)
    assert (result.code, "written apart" in result.err) == (0, False)
    assert ["got " in call.prompt for call in server.calls] == [False, False, True, True]


def test_a_function_that_no_model_wrote_is_not_credited_to_one(server, build):
    result = build(converter_plan(), "pass", "pass", attempts=1)
    assert (result.code, "No model wrote any" in result.err) == (3, True)


def test_the_users_own_example_is_never_in_doubt(server, build):
    plan = Plan.of_spec(converter_plan().spec)
    result = build(plan, to_km("miles * 2"), to_km("miles + miles"), to_km("miles * 1.6"))
    assert (result.code, "written apart" in result.err) == (0, False)
    assert "got 20" in server.calls[1].prompt


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        (to_km('db.execute(f"SELECT {miles}")'), "must be fixed text"),
        ("def to_km(miles):\n    query = 'SELECT ' + miles\n    return db.execute(query)", "must be fixed text"),
        (to_km("16"), "must work from its parameters"),
        ("def to_km(miles):\n    pass", "must work from its parameters"),
        ("def to_km(distance):\n    return distance * 1.6", "parameters must be exactly miles"),
        (to_km("miles * 1.6, 'km'"), "must return one float, and nothing else"),
        (f"async {to_km('miles * 1.6')}", "must not be async"),
        ("def convert(miles):\n    return miles * 1.6", "no function called to_km"),
    ],
)
def test_a_function_that_does_not_fit_its_stub_goes_back(server, build, code, complaint):
    assert build(converter_plan(), code, to_km("miles * 1.6")).code == 0
    assert complaint in server.calls[1].prompt


def test_a_service_is_not_built_without_its_packages(server, build):
    result = build(booking_plan())
    assert (result.code, server.calls) == (2, [])
    assert re.search("cannot run without .*fastapi", result.err)
