"""Brings a project up to its spec. It writes nothing if any change would lose work or data."""

import os
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from planroom import limits
from planroom.errors import UsageError
from planroom.files import read_bytes, read_text, write_new, write_text, writing
from planroom.links import destination
from planroom.outputs.exports import agents_md, spec
from planroom.plan.model import Plan
from planroom.scaffold import manifest, migrations
from planroom.scaffold.history import history_in
from planroom.scaffold.manifest import Manifest, digest
from planroom.scaffold.packages import name_of
from planroom.scaffold.project import Project, migration_file, project_of, with_tasks
from planroom.scaffold.python import Names
from planroom.scaffold.succession import Orders, succession
from planroom.scaffold.tables import schema_of

_GUIDES = ("AGENTS.md", "TASKS.md", "plan.json", "scenarios.json", "openapi.json")
_OLDER_PROJECT = """{folder} was scaffolded by an earlier release, which mixed its code with yours.
It cannot be updated, and keeps running as it is. To move to a project that can be:
1. Run `planroom scaffold RUN --out NEW --yes`, with the run or with {folder}/plan.json.
2. Write your stubs again in NEW/PACKAGE/logic, where `db` is a SQLAlchemy session.
3. Stop the old program. In NEW, run `python -m PACKAGE.manage copy-from OLD.db`.
4. Give each user a password with `python -m PACKAGE.manage reset-password EMAIL`.
Its service has known faults, so read "Projects of earlier releases" in Planroom's CHANGELOG.md."""


@dataclass
class Update:
    project: Project
    written: list[Path] = field(default_factory=list)
    removed: list[Path] = field(default_factory=list)
    migration: str = ""
    new_stubs: list[str] = field(default_factory=list)
    changed_stubs: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def manifest_of(folder: Path) -> Manifest:
    if os.path.lexists(folder / manifest.NAME):
        return manifest.read(folder)
    if any(folder.glob("*/generated/operations.py")):
        raise UsageError(
            f"{folder} lacks its {manifest.NAME}. Restore it from version control, and commit it from now on."
        )
    if any((each.parent / "errors.py").exists() for each in folder.glob("*/__main__.py")):
        raise UsageError(_OLDER_PROJECT.format(folder=folder))
    if (folder / "AGENTS.md").exists():
        raise UsageError(f"{folder} has no generated code. Update its kit with `export --to agents --out {folder}`.")
    raise UsageError(f"{folder} holds no scaffolded project. Check --out, or leave out --update to write a new one.")


class _Updating:
    def __init__(self, folder: Path, old: Manifest, plan: Plan) -> None:
        self.folder, self.old, self.names = folder, old, Names(with_tasks(plan), old.package)
        self.new = Manifest(package=old.package)
        self.writes: dict[str, str] = {}
        self.removals: list[str] = []
        self.notes: list[str] = []

    def _present(self, path: str) -> str | None:
        """Its digest."""
        file = self.folder / path
        return digest(read_bytes(file, limits.PLAN_FILE_BYTES)) if os.path.lexists(file) else None

    def migration(self, orders: Orders) -> dict[str, str]:
        """If the last one that was written has been deleted, it is written anew."""
        history = history_in(self.folder / self.old.package / "migrations" / "versions")
        self.new.schemas = {key: schema for key, schema in self.old.schemas.items() if key in history.revisions}
        last, schema = max(self.new.schemas, default=""), schema_of(self.names.contract)
        change, notes = succession(self.names, self.new.schemas.get(last, {}), schema, orders)
        lines, revision = migrations.statements(change), history.next_revision()
        self.notes += notes
        if lines and self.old.schemas.keys() - self.new.schemas.keys():
            self.notes.append("A deleted migration is written anew. A database that had the old one will not get it.")
        if lines or last:
            self.new.schemas[revision if lines else last] = schema
        return migration_file(self.old.package, lines, revision, history.head)

    def _sort_file(self, path: str, text: str, project: Project) -> bool:
        """Whether it can be brought in step."""
        before, present, wanted = self.old.files.get(path), self._present(path), digest(text)
        is_needed = path in project.generated or path.endswith((".py", "pyproject.toml"))
        self.new.files[path] = wanted
        if present == wanted or (present is None and before and not is_needed):
            return True
        if present in (None, before):
            self.writes[path] = text
        elif path in project.generated and wanted != before:
            return False
        elif path in project.generated:
            self.notes.append(
                f"You edited {path}, which is generated. That will block the next update that changes it."
            )
        elif path not in self.old.stubs and before is None and path.endswith(".py"):
            self.notes.append(f"{path} was there already, and is kept. The generated code now imports from it.")
        elif wanted != before and path not in (*self.old.stubs, "pyproject.toml"):
            self.notes.append(f"{path} is kept as you edited it, so it may be out of date.")
        return True

    def sort_files(self, project: Project, files: dict[str, str]) -> None:
        blocked = [path for path, text in files.items() if not self._sort_file(path, text, project)]
        if blocked:
            raise UsageError(
                f"Nothing was written, because you edited generated files that must change: {', '.join(blocked)}. "
                "Move your changes to files of your own, delete those, and update again."
            )
        for path in (each for each in self.old.files if each not in project.files):
            present = self._present(path)
            if present == self.old.files[path] and "/migrations/" not in path:
                self.removals.append(path)
            elif present and path.endswith(".py") and "/migrations/" not in path:
                self.notes.append(f"The spec has no more use for {path}. It has your changes, so it is kept.")

    def sort_guides(self, guides: dict[str, str]) -> None:
        """An export keeps their ticked boxes, and may itself have written them since."""
        replaced = agents_md.update(self.names.plan, self.folder, guides, False).replaced
        for path, text in guides.items():
            if path not in replaced:
                self._sort_file(path, text, Project({}))
                continue
            self.new.files[path] = digest(text)
            if self._present(path) != digest(replaced[path]):
                self.writes[path] = replaced[path]

    def sort_spec(self, text: str, *, is_own: bool) -> None:
        """Its digest stays that of what was written, so a later update from elsewhere still knows of any edit."""
        before, present = self.old.files.get(spec.NAME, ""), self._present(spec.NAME)
        self.new.files[spec.NAME] = before if is_own else digest(text)
        if is_own or present == digest(text):
            return
        if present not in (None, before):
            raise UsageError(
                f"Nothing was written, because {self.folder / spec.NAME} was edited, and differs from the spec that "
                "you named. Name none to update from the project's own, or delete that one to replace it."
            )
        self.writes[spec.NAME] = text

    def note_packages(self, project: Project) -> None:
        if "pyproject.toml" in self.writes:
            return
        try:
            own = tomllib.loads(read_text(self.folder / "pyproject.toml")).get("project", {}).get("dependencies", [])
        except tomllib.TOMLDecodeError as error:
            raise UsageError(f"{self.folder / 'pyproject.toml'} is not valid TOML: {error}. Correct it.") from None
        if lacking := [each for each in project.packages.run if name_of(each) not in map(name_of, own)]:
            self.notes.append(f"pyproject.toml is yours. Add these to its dependencies: {', '.join(lacking)}.")

    def changed_stubs(self) -> dict[str, str]:
        """By name, what to say of it."""
        found = {}
        for path, now in self.new.stubs.items():
            before = self.old.stubs.get(path, now)
            changed = " and ".join(
                part for part in ("signature", "rule") if getattr(before, part) != getattr(now, part)
            )
            if changed:
                ending = "It is still to write." if path in self.writes else "Your code is kept, so bring it in step."
                found[now.name] = f"The {changed} of {now.name} in {path} changed. {ending}"
        return found

    def write(self) -> list[Path]:
        """The manifest is last. If this is cut short, the next update finds each file as it was or as it should be."""
        advice = "Move it away, and update again."
        written = write_new(self.folder, self.writes, advice, replacing=self.writes)
        for path in self.removals:
            with writing(self.folder / path):
                destination((self.folder / path).parent)
                (self.folder / path).unlink()
        self.new.files = dict(sorted(self.new.files.items()))
        if self.new.text() != self.old.text():
            write_text(self.folder / manifest.NAME, self.new.text())
        return written


def update(folder: Path, old: Manifest, plan: Plan, orders: Orders, *, is_own_spec: bool) -> Update:
    """The plan has to pass `require_sound`."""
    work = _Updating(folder, old, plan)
    migration = work.migration(orders)
    project = project_of(work.names, migration)
    apart = (*_GUIDES, spec.NAME, *migration)
    work.sort_spec(project.files[spec.NAME], is_own=is_own_spec)
    work.sort_files(project, {path: text for path, text in project.files.items() if path not in apart})
    work.sort_guides({path: project.files[path] for path in _GUIDES if path in project.files})
    work.note_packages(project)
    work.new.stubs = manifest.stub_entries(work.names, project.stubs)
    changed = work.changed_stubs()
    path = next(iter(migration), "")
    if path:
        # First the schema that it leads to, which counts only once its file is there.
        pending = old.model_copy(update={"schemas": work.new.schemas})
        write_text(folder / manifest.NAME, pending.text())
        work.writes[path] = project.files[path]
    return Update(
        project,
        written=work.write(),
        removed=[folder / each for each in work.removals],
        migration=path,
        new_stubs=[stub.name for stub in project.stubs if stub.path not in old.stubs],
        changed_stubs=list(changed),
        notes=[*changed.values(), *work.notes],
    )
