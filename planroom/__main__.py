"""Runs main.py from the private folder of an installed copy, or from a checkout."""

import runpy
import sys
from pathlib import Path


def run() -> None:
    package = Path(__file__).parent
    folder = package / "_app" if (package / "_app").is_dir() else package.parent
    sys.path.insert(0, str(folder))
    runpy.run_path(str(folder / "main.py"), run_name="__main__")


if __name__ == "__main__":
    run()
