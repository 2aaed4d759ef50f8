"""Brings an earlier export of a plan up to date, and keeps its ticked boxes.

The checklist ends in a stamp, which names the plan and has a digest of each file. That tells our text from a user's.
"""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from planroom import limits
from planroom.files import read_text
from planroom.plan.model import Plan

_STAMP = re.compile(r"^<!-- planroom (\w+)((?: [\w.]+=\w+)*) -->$", re.MULTILINE)
_BOX = re.compile(r"^[ \t]*[-*+] \[(?P<mark>.)\] (?P<bold>\**)(?P<id>[A-Za-z][A-Za-z0-9-]*)", re.MULTILINE)


@dataclass
class Update:
    """What to do about the files that are there already. Any other that differs is replaced only with --force."""

    replaced: dict[str, str] = field(default_factory=dict)
    kept: set[str] = field(default_factory=set)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:12]


def plan_key(plan: Plan) -> str:
    """The idea is the one thing that no revision changes. A spec with no plan has only its title."""
    return digest(plan.idea or plan.title)


def present_text(path: Path) -> str | None:
    if not path.is_file():
        return None
    return read_text(path, limits.PLAN_FILE_BYTES)


def _without_stamp(text: str) -> str:
    return _STAMP.sub("", text).rstrip()


def _content_digest(text: str) -> str:
    """The same whichever boxes are ticked."""
    return digest(_BOX.sub(r"- [ ] \g<bold>\g<id>", _without_stamp(text)))


def stamped(plan: Plan, files: dict[str, str], checklist: str, task_keys: dict[str, str]) -> dict[str, str]:
    """`task_keys` has what a task is known by, where its ID may pass to another."""
    pairs = {PurePosixPath(name).name: _content_digest(text) for name, text in files.items()} | task_keys
    stamp = f"<!-- planroom {plan_key(plan)} {' '.join(map('='.join, pairs.items()))} -->"
    return files | {checklist: f"{files[checklist]}\n{stamp}\n"}


def _stamped_pairs(text: str) -> dict[str, str]:
    stamp = _STAMP.search(text)
    return dict(pair.split("=") for pair in stamp[2].split()) if stamp else {}


def stamped_key(text: str) -> str | None:
    """Which plan a checklist was exported from, if it says."""
    stamp = _STAMP.search(text)
    return stamp[1] if stamp else None


def _is_of_this_plan(plan: Plan, old: str, new: str) -> bool:
    """One with no stamp is known by its heading."""
    if key := stamped_key(old):
        return key == plan_key(plan)
    return old.partition("\n")[0] == new.partition("\n")[0]


def _with_ticks(text: str, old: str) -> str:
    was, now = _stamped_pairs(old), _stamped_pairs(text)
    marks = {was.get(box["id"], box["id"]): box["mark"] for box in _BOX.finditer(old) if box["mark"] != " "}
    return _BOX.sub(lambda box: box[0].replace("[ ]", f"[{marks.get(now.get(box['id'], box['id']), ' ')}]"), text)


def update_stamped(plan: Plan, folder: Path, files: dict[str, str], checklist: str, *, force: bool) -> Update:
    old_list, new_stamp = present_text(folder / checklist), files[checklist].splitlines()[-1]
    if old_list is None or not _is_of_this_plan(plan, old_list, files[checklist]):
        return Update()
    files = files | {checklist: _with_ticks(files[checklist], old_list)}
    if force:
        return Update(files)
    exported, update = _stamped_pairs(old_list), Update()
    for name, text in files.items():
        old = present_text(folder / name)
        if old is None:
            continue
        before, now = exported.get(PurePosixPath(name).name), _content_digest(text)
        if _content_digest(old) in (before, now):
            update.replaced[name] = text
        elif before == now and name == checklist:
            update.replaced[name] = f"{_without_stamp(old)}\n\n{new_stamp}\n"
        elif before == now:  # the user has changed it, and the plan has not
            update.kept.add(name)
    return update
