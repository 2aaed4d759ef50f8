"""The runs that earlier releases saved. They are never written again."""

import json
import shutil
from pathlib import Path

from tests.support.command import ROOT

SAVED = ROOT / "tests/runs"
FINISHED = [
    "format-1/plan",
    "format-1/revised",
    "format-2/plan",
    "format-2/service",
    "format-2/tool",
    "format-2/library",
]
INTERRUPTED = ["format-1/interrupted", "format-2/interrupted"]


def copied(name):
    return Path(shutil.copytree(SAVED / name, "run"))


def saved_json(name, file="plan.json"):
    return json.loads((SAVED / name / file).read_text("utf-8"))


def texts(data, path=()):
    """Each string in some JSON, with the keys that lead to it."""
    if isinstance(data, str):
        yield path, data
    elif isinstance(data, dict):
        for key, value in data.items():
            yield from texts(value, (*path, key))
    elif isinstance(data, list):
        for value in data:
            yield from texts(value, path)
