import os
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from planroom.context import ignores
from planroom.context.index import CodeIndex
from planroom.errors import UsageError


@pytest.fixture(autouse=True)
def home(tmp_path, env, monkeypatch):
    env(HOME=tmp_path, XDG_CONFIG_HOME=tmp_path / ".config", GIT_CONFIG_NOSYSTEM=1)
    monkeypatch.delenv("GIT_CONFIG_GLOBAL", raising=False)
    write("project/app.py")


def write(*names, text="a = 1\n"):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def git(*arguments, folder="project"):
    subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True)


def read(folder="project"):
    with closing(CodeIndex([Path(folder)], Path("project").resolve())) as index:
        return index.codebase().files, index.skipped


@pytest.mark.parametrize("rules", [".config/git/ignore", "named-in-config", "project/.git/info/exclude"])
def test_what_git_ignores_is_not_read(rules):
    git("init")
    if rules == "named-in-config":
        write(".gitconfig", text="[core]\nexcludesFile = ~/named-in-config\n")
    write(rules, text="*.local.py\nscratch/\n")
    write("project/:(é) *.local.py", "project/src/scratch/a.py", "project/src/b.py")
    assert read() == (["app.py", "src/b.py"], ["Skipped as ignored by git: :(é) *.local.py, src/scratch/."])
    assert read("project/src")[0] == ["src/b.py"]


def test_git_is_asked_in_a_repository_under_the_folder_even_from_a_hook(env):
    write(".config/git/ignore", text="mine.py\n")
    write("project/inner/mine.py")
    git("init", folder="project/inner")
    env(GIT_DIR="elsewhere")
    assert read()[0] == ["app.py"]


def test_a_repositorys_configuration_runs_nothing(tmp_path):
    git("init")
    git("add", "app.py")
    for name in ("core.fsmonitor", "core.pager", "pager.check-ignore", "filter.a.clean", "alias.check-ignore"):
        git("config", name, f"touch {tmp_path}/ran; true")
    write("project/.gitattributes", text="* filter=a\n")
    assert read()[0] == [".gitattributes", "app.py"]
    assert not Path("ran").exists()
    git("status")
    assert Path("ran").exists()


@pytest.mark.parametrize("has_git", [True, False])
def test_gitignore_holds_with_no_working_repository(has_git, monkeypatch):
    write("project/.git", text="gitdir: /gone\n")
    write("project/.gitignore", text="mine.py\n")
    write("project/mine.py")
    if not has_git:
        monkeypatch.setattr(shutil, "which", lambda name: None)
    assert read()[0] == [".gitignore", "app.py"]


def test_nothing_is_read_if_git_fails():
    git("init")
    write("project/.git/config", text="[broken")
    with pytest.raises(UsageError, match=r"git cannot say which files it ignores.*bad config"):
        read()


def test_git_is_not_waited_for_without_end(monkeypatch):
    git("init")
    os.mkfifo("pipe")
    git("config", "core.excludesFile", str(Path("pipe").resolve()))
    monkeypatch.setattr(ignores, "_GIT_SECONDS", 0.2)
    with pytest.raises(UsageError, match="git did not say"):
        read()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.symlink_to("/dev/zero"), "is a device or a pipe"),
        (os.mkfifo, "is a device or a pipe"),
        (lambda path: path.write_text("a\n" * 200_000), "is larger than the limit"),
    ],
)
def test_a_gitignore_with_no_end_is_refused(make, cause):
    git("init")
    make(Path("project/.gitignore"))
    with pytest.raises(UsageError, match=rf"\.gitignore {cause}"):
        read()


def test_folders_1100_deep_give_a_result():
    project = Path("project").resolve()
    os.chdir(project)
    for _ in range(1100):
        os.mkdir("d")
        os.chdir("d")
    try:
        with closing(CodeIndex([project], project)) as index:
            files, (sentence,) = index.codebase().files, index.skipped
    finally:
        for _ in range(1100):  # pytest's own clean-up recurses
            os.chdir("..")
            os.rmdir("d")
    assert files == ["app.py"]
    assert sentence.startswith("Skipped as more than 100 folders deep: d/d/")


def test_source_is_read_whatever_it_is_called_or_stands_beside():
    names = ["audit/log.py", "credentials/store.py", "id_rsa_tools.py", "vite.env.ts"]
    write(*(f"project/{name}" for name in names))
    write("project/audit/events.jsonl", text='{"type": "started"}\n')
    write("project/pem.py", text='START = "-----BEGIN PRIVATE KEY-----"\nA = {"private_key": b}\n')
    assert read() == (sorted(["app.py", "audit/events.jsonl", "pem.py", *names]), [])


def test_all_that_is_skipped_is_told():
    write(*(f"project/{name}" for name in (".env-staging", ".env.pl", "a.env.old", "credentials", ".ssh/config")))
    write("project/node_modules/a.js", "project/env/pyvenv.cfg", "project/bad.ipynb")
    write("project/big.py", text="a = 1\n" * 200_000)
    write("project/logo.png", text="\0\0\0")
    write("project/run/events.jsonl", text='{"type": "started", "format": 2, "idea": "A timer"}\n')
    Path("project/link.py").symlink_to("app.py")
    assert read() == (
        ["app.py", "big.py"],
        [
            "Skipped as keys or secrets: .env-staging, .env.pl, .ssh/, a.env.old, and 1 more.",
            "Skipped as installed or generated: env/, node_modules/.",
            "Skipped as Planroom's own runs: run/.",
            "Skipped as links, pipes or devices: link.py.",
            "Skipped as not text: logo.png.",
            "Skipped as unreadable: bad.ipynb.",
            "Listed but not read, as over 1 MB: big.py.",
        ],
    )


def test_a_folder_with_nothing_to_read_says_why():
    write("project/.gitignore", text=".gitignore\n*.py\n")
    with pytest.raises(UsageError, match=r"no text that may be read. Skipped as ignored by git: \.gitignore, app\.py"):
        read()
