"""Replies that SmolLM3-3B really gave, played back in order."""

import json

import pytest

from planroom.plan import notation
from tests.support.command import ROOT, record

RECORDED = json.loads((ROOT / "tests/roles/recorded.json").read_text("utf-8"))


@pytest.mark.parametrize("name", RECORDED)
def test_real_replies_give_the_same_contract(serve, planroom, name):
    run = RECORDED[name]
    serve(models=["recorded:3b"]).on("", *run["replies"])
    assert planroom("plan", run["idea"], "--out", "run").code == 0
    assert [notation.signature(operation) for operation in record().plan.operations()] == run["operations"]
