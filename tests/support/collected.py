"""Fails if pytest passes over a test file, as it does in a folder named `build` or `dist`."""

import subprocess
import sys
from pathlib import Path


def uncollected(root):
    command = [sys.executable, "-m", "pytest", "--collect-only", "-q", "-m", "", "-p", "no:cacheprovider"]
    listing = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False).stdout
    collected = {line.partition("::")[0] for line in listing.splitlines() if "::" in line}
    written = {path.relative_to(root).as_posix() for path in root.glob("tests/**/test_*.py")}
    return sorted(written - collected)


if __name__ == "__main__":
    if missed := uncollected(Path.cwd()):
        sys.exit(f"pytest collects no test from: {', '.join(missed)}")
