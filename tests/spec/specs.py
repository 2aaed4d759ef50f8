"""What the tests of the spec share."""

import dataclasses
import textwrap
from pathlib import Path

from planroom.spec.compiler import compile_spec
from planroom.spec.printing import spec_text

CASES = {path.name.split(".")[0]: path.read_text("utf-8") for path in sorted(Path(__file__).parent.glob("cases/*.py"))}
GAPS = ("no-test", "no-example", "weak-test", "weak-rule")


def plain(text):
    return textwrap.dedent(text).lstrip("\n")


def faults(text):
    """Its findings, but for gaps in its tests."""
    return [each for each in compile_spec(plain(text)).findings if each.rule not in GAPS]


def compiled(text):
    """The contract of a spec that must have no fault, and must survive being printed."""
    assert faults(text) == []
    contract = compile_spec(plain(text)).contract
    assert_round_trip(contract)
    return contract


def _without_lines(value):
    if hasattr(value, "model_dump"):
        return {name: _without_lines(entry) for name, entry in value if name != "line"}
    return [_without_lines(entry) for entry in value] if isinstance(value, list) else value


def meaning(contract):
    return {f.name: _without_lines(getattr(contract, f.name)) for f in dataclasses.fields(contract) if f.compare}


def assert_round_trip(contract):
    printed = spec_text(contract)
    again = compile_spec(printed)
    assert [each for each in again.findings if each.severity == "error"] == [], printed
    assert meaning(again.contract) == meaning(contract), printed
    assert spec_text(again.contract) == printed
