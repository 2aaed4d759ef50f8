"""Real commits as cases: the message is the idea, the parent is the project, and the files that changed are the answer.

`python -m bench.commit_cases OWNER/NAME ...` prints the newest commits of each clone that `is_a_case` accepts.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

_SOURCE = re.compile(r"\.(?:py|[cm]?js|jsx|tsx?|go|rs|java|kt|cs|rb|php|c|cc|cpp|h|hpp)$")
_NOT_THE_PRODUCT = re.compile(r"(?:^|/)(?:tests?|__tests__|docs?|examples?|bench\w*)/|[._]test\.|(?:^|/)test_")
_HOUSEKEEPING = re.compile(
    r"(?i)^(?:chore|docs?|ci|build|tests?|style|refactor|deps)\b"
    r"|\b(?:revert|release|version|bump|upgrade|typos?|lint\w*|clippy|\w*fmt|javadoc|comments?|error ?prone)\b"
)
_TRAILER = re.compile(r"(?im)^(?:[\w-]+-by|change-id):.*\n?")


def is_source(path: str) -> bool:
    return bool(_SOURCE.search(path)) and not _NOT_THE_PRODUCT.search(path)


def add_clones_flag(parser: argparse.ArgumentParser) -> None:
    default = "bench/results/clones/{owner}/{name}"
    parser.add_argument("--clones", default=default, help="where each repository is cloned (default: %(default)s)")


@dataclass(frozen=True)
class Commit:
    repository: str
    hash: str
    clones: str

    @property
    def id(self) -> str:
        return f"{self.repository.partition('/')[2]}-{self.hash[:7]}"

    def git(self, *arguments: str, **variables: str) -> str:
        owner, name = self.repository.split("/")
        command = ["git", "-C", self.clones.format(owner=owner, name=name), *arguments]
        return subprocess.check_output(command, env=os.environ | variables, encoding="utf-8", errors="replace")

    def message(self) -> str:
        return _TRAILER.sub("", self.git("log", "-1", "--format=%B", self.hash)).strip()

    def sources(self, statuses: str = "MD") -> list[str]:
        """The product's source files that it changed or deleted; with "A", those that it added. Tests do not count."""
        options = ["--no-renames", "--name-only", f"--diff-filter={statuses}"]
        paths = self.git("diff", *options, f"{self.hash}^", self.hash).splitlines()
        return [path for path in paths if is_source(path)]

    def parent_in(self, folder: Path) -> Path:
        """With no history, which would hold the answer."""
        if not (folder / ".git").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            index = {"GIT_INDEX_FILE": f"{folder}.index"}
            self.git("read-tree", f"{self.hash}^", **index)
            self.git(f"--work-tree={folder}", "checkout-index", "--all", **index)
            subprocess.run(["git", "init", "--quiet", folder], check=True)
        return folder


def is_a_case(commit: Commit) -> bool:
    """A change to the product, said in 10 to 150 words, that changes 2 to 6 of its source files."""
    message = commit.message()
    if _HOUSEKEEPING.search(message.partition("\n")[0]) or not 10 <= len(message.split()) <= 150:
        return False
    return 2 <= len(commit.sources()) <= 6


def cases_of(repository: str, clones: str) -> Iterator[Commit]:
    history = Commit(repository, "HEAD", clones).git("rev-list", "--no-merges", "--min-parents=1", "HEAD").split()
    return filter(is_a_case, (Commit(repository, each, clones) for each in history))


def read_cases(path: Path, clones: str) -> dict[str, Commit]:
    rows = map(json.loads, path.read_text("utf-8").splitlines())
    commits = [Commit(row["repository"], row["commit"], clones) for row in rows]
    return {commit.id: commit for commit in commits}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+")
    parser.add_argument("--each", type=int, default=2, help="commits of each repository")
    add_clones_flag(parser)
    args = parser.parse_args()
    for repository in args.repositories:
        for commit in islice(cases_of(repository, args.clones), args.each):
            print(json.dumps({"repository": repository, "commit": commit.hash}))


if __name__ == "__main__":
    main()
