"""Reads a plan.json or a spec.py, perhaps edited by a user."""

from pathlib import Path

from pydantic import ValidationError

from planroom import limits
from planroom.errors import UsageError
from planroom.files import read_text
from planroom.plan.model import Plan
from planroom.plan.parsing import CompiledEdit, Unusable, explain, plan_of, refuse_newer
from planroom.runs.folders import SPEC_PY
from planroom.runs.journal import read_as_saved
from planroom.runs.migration.journals import old_versions
from planroom.runs.migration.plans import is_old, migrated_plan
from planroom.runs.record import Record
from planroom.text import clean, parse_json

# A bare plan.json may be the only copy.
_CORRECT_IT = "Correct it. Only in a run's folder can you instead delete it, and have `resume` write it again."


def read_spec_file(path: Path) -> str:
    return clean(read_text(path, limits.PLAN_FILE_BYTES))


def read_plan_file(path: Path, of_run: Record | None = None) -> Plan:
    text = read_text(path, limits.PLAN_FILE_BYTES)
    try:
        data = parse_json(text)
    except ValueError as error:
        raise UsageError(f"{path} is not valid JSON: {error}. {_CORRECT_IT}") from None
    refuse_newer(data.get("format") if isinstance(data, dict) else None, str(path))
    try:
        if is_old(data):
            return migrated_plan(data, list(old_versions(read_as_saved(of_run.folder))) if of_run else ())
        return plan_of(data)
    except CompiledEdit as edit:
        raise UsageError(f"{path}: {edit}. {_how_to_edit(edit, of_run)}") from None
    except Unusable as error:
        raise UsageError(f"{path}: {error}. {_CORRECT_IT}") from None
    except ValidationError as error:
        raise UsageError(f"{path}: {explain(error)}. {_CORRECT_IT}") from None


def _how_to_edit(edit: CompiledEdit, of_run: Record | None) -> str:
    spec = of_run.folder / SPEC_PY if of_run else SPEC_PY
    where = f"at {spec}:{edit.line}" if edit.line else f"in {spec}"
    if of_run:
        return f"Undo that, or delete plan.json and have `resume` write it again. Then make the change {where}."
    return f"Undo that, and make the change {where}, which `export --to spec` writes."
