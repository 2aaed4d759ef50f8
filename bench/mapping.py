"""Times the map of a large repository: at first, again, and again for another change.

Each figure is for a new process, from before Planroom's imports until the ranked map has been written. With no --tree,
the repository is made of Python's own library, copied with other names until it has 20,000 files.
"""

import argparse
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from bench.results import ROOT, absolute, print_table

_CHANGES = ("Retry a request when the connection times out", "Let the log handler rotate files by their size")
_MOST_FILE_BYTES = 20_000  # for a mean of about 6 kB, as source files have
_MAP = """
import gc, sys
from pathlib import Path
gc.set_threshold(100_000)  # as main.run does
from planroom.context.index import CodeIndex
from planroom.llm.budget import estimate
index = CodeIndex([Path(sys.argv[1])], Path(sys.argv[1]))
print(len(index.codebase().files), len(index.survey(sys.argv[2], estimate).map(2340)))
"""


def repository(folder: Path, files: int) -> Path:
    library = Path(sysconfig.get_path("stdlib"))
    paths = [path for path in sorted(library.rglob("*.py")) if "site-packages" not in path.parts]
    paths = [path for path in paths if path.stat().st_size < _MOST_FILE_BYTES]
    for number, path in enumerate(islice(cycle(paths), files)):
        copy = number // len(paths)
        target = folder / f"package{copy}" / path.relative_to(library)
        target.parent.mkdir(parents=True, exist_ok=True)
        # Copies with the same names would make the index smaller than a real one.
        target.write_bytes(
            re.sub(rb"\b([a-z]+_[a-z_]+)", rb"\1_%c%c" % (97 + copy % 26, 97 + copy // 26), path.read_bytes())
        )
    (folder / ".gitignore").write_text("".join(f"*.out{number}\nbuild{number}/\n" for number in range(50)))
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    return folder


def mapped(tree: Path, change: str, cache: Path) -> tuple[str, ...]:
    started = time.monotonic()
    variables = os.environ | {"XDG_CACHE_HOME": str(cache)}
    process = subprocess.Popen(
        [sys.executable, "-c", _MAP, tree, change], cwd=ROOT, env=variables, stdout=subprocess.PIPE
    )
    assert process.stdout
    files, _ = process.stdout.read().split()
    _, _, usage = os.wait4(process.pid, 0)
    seconds = (time.monotonic() - started, usage.ru_utime + usage.ru_stime)
    return f"{int(files):,}", *(f"{each:.1f} s" for each in seconds), f"{usage.ru_maxrss / 1024:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tree", type=absolute, help="a repository of your own")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        tree, cache = args.tree or repository(Path(name).resolve() / "tree", 20_000), Path(name) / "cache"
        runs = [
            ("With an empty cache", "30 s, 500 MB", _CHANGES[0]),
            ("Again", "3 s", _CHANGES[0]),
            ("Again, for another change", "3 s", _CHANGES[1]),
        ]
        rows = [(what, target, *mapped(tree, change, cache)) for what, target, change in runs]
    print_table(["Mapping", "Target", "Files", "Elapsed", "Processor", "Peak memory"], rows)


if __name__ == "__main__":
    main()
