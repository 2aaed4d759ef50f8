"""A Python library is imported and called, with no wrapper."""

import subprocess
from pathlib import Path

import pytest

from tests.verify.services import WRITTEN, write_spec

pytestmark = pytest.mark.processes

SPEC = '''"""Slot Box"""
class Full(Refusal): ...
class Stamp(Value):
    day: date
    cost: Decimal
class Box:
    def __init__(self, size: int):
        """ValueError: size is below 1."""
    async def take(self, stamp: Stamp) -> Stamp:
        """Full: no slot is free."""
    @property
    def free(self) -> int: ...
    def __len__(self) -> int: ...
    async def __aenter__(self) -> Self: ...
    async def __aexit__(self, kind, error, trace) -> None: ...
    @classmethod
    def small(cls) -> Self: ...
def pieces(data: bytes) -> Stream[tuple[int, bytes]]: ...

async def test_a_box():
    async with Box(2) as box:
        stamp = await box.take(Stamp(day="2030-01-07", cost="1.5"))
        assert stamp.day == "2030-01-08" and stamp.cost == 3
        assert box.free == 1 and len(box) == 1
    assert box.free == 2
    with raises(ValueError):
        Box(0)

async def test_a_race():
    box, stamp = Box.small(), Stamp(day="2030-01-07", cost="1")
    assert len(together(box.take(stamp), box.take(stamp))) == 1

def test_pieces():
    assert pieces(b"ab")[1] == (1, b"b")
'''
LIBRARY = """
import asyncio, dataclasses, datetime, decimal
print("chatter")
class Full(Exception): ...
@dataclasses.dataclass
class Stamp:
    day: datetime.date
    cost: decimal.Decimal
class Box:
    def __init__(self, size):
        if size < 1:
            raise ValueError(size)
        self.size, self.used = size, 0
    async def take(self, stamp):
        if not self.free:
            raise Full
        self.used += 1
        return Stamp(stamp.day + datetime.timedelta(1), stamp.cost * 2)
    @property
    def free(self): return self.size - self.used
    def __len__(self): return self.used
    async def __aenter__(self): return self
    async def __aexit__(self, *_): self.used = 0
    @classmethod
    def small(cls): return cls(1)
def pieces(data):
    yield from ((place, bytes([byte])) for place, byte in enumerate(data))
"""


@pytest.fixture
def verify(planroom):
    def run(old="", new=""):
        assert old in LIBRARY
        Path("src/slot_box").mkdir(parents=True)
        Path("src/slot_box/__init__.py").write_text(LIBRARY.replace(old, new))
        write_spec(SPEC)
        return planroom("verify", "--json", *WRITTEN)

    return run


def test_a_bare_verify_finds_the_spec_and_the_library(verify):
    result = verify()
    assert (result.code, result.json["passed"]) == (0, 3), result.out


@pytest.mark.parametrize(
    ("old", "new", "statuses"),
    [
        ("self.used += 1", "await asyncio.sleep(0); self.used += 1", "passing failing passing"),
        ("async def take", "def take", "failing failing passing"),
        ("raise ValueError(size)", "raise KeyError(size)", "failing passing passing"),
        ("self.used = 0\n    @class", "pass\n    @class", "failing passing passing"),
        ("def pieces", "def other", "passing passing not built"),
        ('print("chatter")', "import no_such_module", "failing failing failing"),
        ("return cls(1)", "__import__('os')._exit(9)", "passing failing passing"),
    ],
)
def test_a_wrong_library_is_caught(verify, old, new, statuses):
    result = verify(old, new)
    assert (result.code, " ".join(each["status"] for each in result.json["scenarios"])) == (3, statuses)


@pytest.mark.parametrize("name", ["slotbox", "slotbox.core", "slot_box.core"])
def test_a_module_that_is_not_there_is_no_failure_of_the_library(verify, planroom, name):
    verify()
    result = planroom("verify", "--module", name)
    assert (result.code, f"finds no module {name}." in " ".join(result.err.split())) == (2, True)


def test_a_call_that_the_library_never_got_is_shown_with_its_arguments(verify):
    assert verify('print("chatter")', "import no_such_module").json["scenarios"][0]["request"] == "Box(size=2)"


def test_a_failures_shell_line_repeats_it(verify):
    line = verify("self.size - self.used", "self.size").json["scenarios"][0]["repeat"]
    assert subprocess.run(["sh", "-c", line], capture_output=True, text=True).stdout.split() == ["chatter", "2"]


@pytest.mark.parametrize(("declared", "status"), [("RuntimeError", "not built"), ("NotImplementedError", "passing")])
def test_a_stub_is_no_refusal_unless_the_spec_names_its_very_error(planroom, declared, status):
    Path("src/lid").mkdir(parents=True)
    Path("src/lid/__init__.py").write_text("def shut(): raise NotImplementedError")
    spec = f'"""Lid"""\ndef shut() -> None:\n    """{declared}: it is stuck."""\n'
    write_spec(spec + f"def test_stuck():\n    with raises({declared}):\n        shut()\n")
    assert [each["status"] for each in planroom("verify", "--json", *WRITTEN).json["scenarios"]] == [status]
