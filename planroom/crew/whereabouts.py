"""Finds a build's workspace. A project may be copied or moved, so a saved path only says where to look."""

import os
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from planroom.crew.git import AUTHOR, git
from planroom.crew.options import Options
from planroom.errors import StorageError, UsageError
from planroom.files import new_folder, read_bytes, write_text
from planroom.limits import SMALL_FILE_BYTES
from planroom.runs.folders import ROOT, is_run
from planroom.runs.record import Record
from planroom.text import slug

BUILDS = Path("builds")
_CLAIM = Path(".git", "planroom-build.json")  # where no clone brings it along
_FIRST_COMMIT_SECONDS = 60  # how long it may come after the journal's last line


class _Claim(BaseModel):
    """Which run a workspace belongs to."""

    started: float
    run: str  # its folder, from the workspace


def path_from(start: Path, target: Path) -> str:
    try:
        return Path(os.path.relpath(target.resolve(), start.resolve())).as_posix()
    except ValueError:  # on another drive
        return str(target.resolve())


def claim(workspace: Path, run: Record) -> None:
    write_text(workspace / _CLAIM, _Claim(started=run.start.at, run=path_from(workspace, run.folder)).model_dump_json())


def _project_of(run: Record) -> Path:
    """The folder that `build` was called in, wherever that is now."""
    runs = Path(os.path.abspath(run.folder)).parent
    return (runs.parent if runs.name == ROOT.name else Path.cwd()).resolve()


def _resolved(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links


def usual_place(run: Record) -> Path:
    options = Options.model_validate(run.start.options)
    return _resolved(_project_of(run) / (options.workspace_from_project or options.workspace))


def _places(run: Record) -> list[Path]:
    """Those in the project come first. An older journal has only a whole path, whose end may be the part in it."""
    project, saved = _project_of(run), Path(Options.model_validate(run.start.options).workspace)
    endings = [project.joinpath(*saved.parts[start:]) for start in range(1, len(saved.parts))]
    places = [usual_place(run), *endings, *sorted((project / BUILDS).glob("*")), project / saved]
    return sorted(dict.fromkeys(map(_resolved, places)), key=lambda place: not place.is_relative_to(project))


def _is_a_twin(folder: Path, run: Record) -> bool:
    """Whether the folder holds another copy of this run."""
    if not is_run(folder) or folder.samefile(run.folder):
        return False
    with suppress(UsageError):
        return Record.read(folder).start.at == run.start.at
    return True


def _has_history_of(workspace: Path, run: Record) -> bool:
    """Whether its first commit is from the run's time, and its latest step that wrote files is the journal's."""
    listed = git(workspace, "rev-list", f"--author={AUTHOR}", "--format=%H %at %s", "HEAD").splitlines()
    commits = [line.split(" ", 2) for line in listed if not line.startswith("commit ")]
    if not commits or not int(run.start.at) - 1 <= int(commits[-1][1]) <= run.events[-1].at + _FIRST_COMMIT_SECONDS:
        return False
    steps = {subject.partition(",")[0]: commit for commit, _, subject in commits if subject.startswith("Turn ")}
    for turn in reversed(run.turns):
        files = {path: text for path, text in turn.data.get("files", {}).items() if text is not None}
        if files and (commit := steps.get(f"Turn {turn.number}")):
            return all(
                git(workspace, "cat-file", "blob", f"{commit}:{path}").splitlines() == text.splitlines()
                for path, text in files.items()
            )
    return steps.keys() <= {f"Turn {turn.number}" for turn in run.turns}


def _belongs_to(run: Record, workspace: Path) -> bool:
    """A copy of a run does not get the workspace of the run that it was copied from."""
    if (workspace / _CLAIM).is_file():
        found = _Claim.model_validate_json(read_bytes(workspace / _CLAIM, SMALL_FILE_BYTES))
        return found.started == run.start.at and not _is_a_twin(workspace / found.run, run)
    if not (workspace / ".git" / "HEAD").is_file() or not _has_history_of(workspace, run):
        return False
    homes = [] if workspace.is_relative_to(_project_of(run)) else workspace.parents
    return not any(_is_a_twin(home / ROOT / run.folder.resolve().name, run) for home in homes)


def find_workspace(run: Record) -> Path | None:
    """The folder that is proved to be this run's. The search changes nothing."""
    for place in _places(run):
        with suppress(OSError, StorageError, UsageError, ValidationError):  # what cannot be read proves nothing
            if _belongs_to(run, place):
                return place
    return None


def vacant_place(run: Record) -> Path:
    """Where to write the workspace anew from the journal: always in the project, and never among other files."""
    project, usual = _project_of(run), usual_place(run)
    if usual.is_relative_to(project) and (not os.path.lexists(usual) or (usual.is_dir() and not any(usual.iterdir()))):
        return usual
    return new_folder(project / BUILDS, slug(usual.name, "project")).resolve()
