"""Brings an earlier export of a plan up to date, and keeps its ticked boxes.

The checklist ends in a stamp, which names the plan and has a digest of each file. That tells our text from a user's.
"""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from planroom import limits
from planroom.files import read_text
from planroom.plan.model import Plan
from planroom.runs.progress import NO_STATUSES, Statuses

_STAMP = re.compile(r"^<!-- planroom (\w+)((?: [\w.-]+=\w+)*) -->$", re.MULTILINE)
_BEGUN, _STATUS_KEY = " (in progress)", ".status"
_BOX = re.compile(
    r"^(?P<bullet>[ \t]*[-*+]) \[(?P<mark>.)\] (?P<text>\**(?P<id>[A-Za-z][A-Za-z0-9-]*).*?)"
    rf"(?P<begun>{re.escape(_BEGUN)})?$",
    re.MULTILINE,
)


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
    return digest(_BOX.sub(r"- [ ] \g<text>", _without_stamp(text)))


def _with_statuses(text: str, now: Mapping[str, str], exported: Mapping[str, str]) -> str:
    """A box follows the journal only where that has changed since the last export, so a user's own tick stays."""

    def shown(box: re.Match[str]) -> str:
        status, mark = now.get(box["id"] + _STATUS_KEY), box["mark"]
        if not status:
            return box[0]
        if (status == "done") != (exported.get(box["id"] + _STATUS_KEY) == "done"):
            mark = "x" if status == "done" else " "
        return f"{box['bullet']} [{mark}] {box['text']}{_BEGUN if (status, mark) == ('in_progress', ' ') else ''}"

    return _BOX.sub(shown, text)


def stamped(
    plan: Plan, files: dict[str, str], checklist: str, task_keys: dict[str, str], statuses: Statuses = NO_STATUSES
) -> dict[str, str]:
    """`task_keys` has what a task is known by, where its ID may pass to another."""
    pairs = {PurePosixPath(name).name: _content_digest(text) for name, text in files.items()} | task_keys
    pairs |= {task_id + _STATUS_KEY: status for task_id, status in statuses.items()}
    stamp = f"<!-- planroom {plan_key(plan)} {' '.join(map('='.join, pairs.items()))} -->"
    return files | {checklist: f"{_with_statuses(files[checklist], pairs, {})}\n{stamp}\n"}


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

    def as_before(box: re.Match[str]) -> str:
        return f"{box['bullet']} [{marks.get(now.get(box['id'], box['id']), ' ')}] {box['text']}{box['begun'] or ''}"

    return _with_statuses(_BOX.sub(as_before, text), now, was)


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
            followed = _with_statuses(_without_stamp(old), _stamped_pairs(new_stamp), exported)
            update.replaced[name] = f"{followed}\n\n{new_stamp}\n"
        elif before == now:  # the user has changed it, and the plan has not
            update.kept.add(name)
    return update
