"""Has ruff drop unused imports, sort the rest, and format the code."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from ruff import find_ruff_bin


def tidied(files: dict[str, str]) -> dict[str, str]:
    """`files` include the project's pyproject.toml, whose settings apply."""
    with TemporaryDirectory(prefix="planroom-") as folder:
        code = {path: text for path, text in files.items() if path.endswith((".py", "pyproject.toml"))}
        for path, text in code.items():
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_bytes(text.encode())
        for arguments in (["check", "--fix", "--select", "F401,F811,I"], ["format"]):
            command = [find_ruff_bin(), *arguments, "--quiet", "--no-cache", "--no-respect-gitignore", "."]
            subprocess.run(command, cwd=folder, capture_output=True, check=False)
        return files | {path: Path(folder, path).read_bytes().decode() for path in code}


def formatted(code: str) -> str:
    command = [find_ruff_bin(), "format", "--isolated", "--line-length", "120", "--no-cache", "-"]
    return subprocess.run(command, input=code.encode(), capture_output=True, check=False).stdout.decode() or code
