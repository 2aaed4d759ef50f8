"""Tries a copy that is installed in FOLDER/venv: python -m tests.support.installed FOLDER"""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.server import ScriptedServer


def try_installed(folder):
    (packages,) = folder.glob("venv/lib/python*/site-packages")
    assert not any((packages / f"{name}.py").exists() for name in ("main", "config", "agents", "orchestrator"))
    (folder / "config.py").write_text("raise SystemExit('the config.py of the working folder was imported')")
    with ScriptedServer() as server:
        server.always("the whole of", "```python\ndef add(a, b):\n    return a + b\n```")
        server.always("Write tests/", "```python\ndef test_add():\n    assert add(1, 2) == 3\n```")
        for arguments in (["plan", "A timer"], ["chat", "Why so?"], ["export", "--to", "agents"], ["build", "add up"]):
            variables = os.environ | {"LLM_BASE_URL": server.url}
            command = [folder / "venv/bin/planroom", *arguments]
            done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=False)
            assert done.returncode == 0, done.stderr
    assert "<svg" in (folder / "plans/a-timer/plan.html").read_text()
    print("The installed copy plans, chats, exports and builds.")


if __name__ == "__main__":
    try_installed(Path(sys.argv[1]))
