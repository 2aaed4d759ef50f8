import re

import pytest

from tests.spec.specs import compiled
from tests.spec.test_findings import SPECS
from tests.support.command import ROOT

MANUAL = (ROOT / "docs/spec.md").read_text("utf-8")
EXAMPLES = re.findall(r"(?s)```python\n(.*?)```", MANUAL)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.partition("\n")[0])
def test_each_example_compiles(example):
    assert compiled(example).endpoints


def test_every_rule_is_in_the_manual_and_has_a_test():
    code = "".join(path.read_text("utf-8") for path in (ROOT / "planroom/spec").rglob("*.py"))
    given = set(re.findall(r'(?:\b(?:error|warning)\(|Fault\([^,"]+,)\s*"([a-z-]+)"', code))
    rows = re.findall(r"(?m)^\| (`.*?) \|", MANUAL.partition("\n## Findings")[2])
    assert set(re.findall(r"[a-z-]+", " ".join(rows))) == given
    assert set(re.findall(r"#! ([a-z-]+)", "".join(SPECS.values()))) == given
