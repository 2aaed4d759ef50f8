"""Reads a project's migrations without running them. Some may be the user's own."""

import ast
from dataclasses import dataclass
from pathlib import Path

from planroom.errors import UsageError
from planroom.files import read_text


@dataclass
class History:
    revisions: list[str]
    head: str | None

    def next_revision(self) -> str:
        numbers = [int(each) for each in self.revisions if each.isdecimal() and len(each) < 8]
        return f"{max(numbers, default=0) + 1:04}"


def _assigned(path: Path) -> dict[str, object]:
    try:
        nodes = [each for each in ast.parse(read_text(path)).body if isinstance(each, ast.Assign | ast.AnnAssign)]
        values = {ast.unparse(n.target if isinstance(n, ast.AnnAssign) else n.targets[0]): n.value for n in nodes}
        return {name: ast.literal_eval(node) for name, node in values.items() if node and name.endswith("revision")}
    except (SyntaxError, ValueError) as error:
        raise UsageError(f"The migration {path} cannot be read: {error}. Correct it.") from None


def history_in(folder: Path) -> History:
    revisions, parents = [], set[object]()
    for path in sorted(folder.glob("[!_.]*.py")):
        values = _assigned(path)
        if "revision" in values:
            revisions.append(str(values["revision"]))
            before = values.get("down_revision")
            parents.update(before if isinstance(before, tuple | list) else filter(None, [before]))
    if lost := sorted(map(str, parents - set(revisions))):
        raise UsageError(f"The migration {lost[0]} is missing from {folder}. Restore it from version control.")
    heads = [each for each in revisions if each not in parents]
    if heads[1:]:
        raise UsageError(
            f"The migrations in {folder} end in {' and '.join(heads)}. Join them with `alembic merge heads`."
        )
    return History(revisions, heads[0] if heads else None)
