import os
import subprocess
import threading
from pathlib import Path

import pytest

from planroom import files
from planroom.errors import StorageError, UsageError
from planroom.files import decode, read_text, write_new, write_text


def made(name, text="old"):
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def linked(name, target):
    link = Path(name)
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(target)
    return link


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("A shop 🛒", "utf-8"),
        ("20°", "utf-8"),
        ("Fines of £5", "cp1252"),
        ("A till that takes £ and gives change", "cp1252"),
        ("It’s a “shop” – small", "cp1252"),
        ("Añadir niño", "cp1252"),
        ("Wypożyczalnia łodzi i rowerów", "cp1250"),
        ("재고 관리 시스템", "euc-kr"),
        ("a shop here", "utf-16-le"),
        ("", "ascii"),
        ("A \x1b[31mred\x1b[0m shop", "ascii"),
        pytest.param("x" * 300_000 + "é", "utf-8", id="late accent"),
    ],
)
def test_text_is_decoded_as_it_was_written(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o755, 0o444, 0o666])
def test_a_file_keeps_its_mode_and_its_draft_is_never_more_readable(mode, monkeypatch):
    path, drafts = made("plan.md"), []
    path.chmod(mode)
    monkeypatch.setattr(os, "fsync", lambda descriptor: drafts.append(os.fstat(descriptor).st_mode & 0o777))
    write_text(path, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777, os.listdir()) == ("new", mode, ["plan.md"])
    assert drafts == [mode & 0o600]


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("out/AGENTS.md", "out/CLAUDE.md"),
        ("out/AGENTS.md", "out/.github/instructions.md"),
        ("out/AGENTS.md", "notes/agents.md"),
        ("out/.taskmaster/tasks.json", "other/.taskmaster/tasks.json"),
    ],
)
def test_the_users_own_link_is_written_through(name, target):
    link = linked(name, made(target))
    write_text(link, "new")
    assert (link.is_symlink(), Path(target).read_text()) == (True, "new")


@pytest.mark.parametrize("target", ["home/.bashrc", "home/.claude/CLAUDE.md", "home/main.py", "run/.git/config"])
def test_a_link_to_settings_or_another_kind_of_file_is_refused(target):
    link = linked("run/plan.md", made(target))
    with pytest.raises(StorageError, match="Remove the link"):
        write_text(link, "new")
    assert (link.is_symlink(), Path(target).read_text()) == (True, "old")


@pytest.mark.parametrize("target", ["../elsewhere/new.md", "plan.md", "/dev/null"])
def test_a_link_to_no_ordinary_file_is_refused(target):
    with pytest.raises(StorageError, match="Remove the link"):
        write_text(linked("run/plan.md", target), "new")
    assert os.listdir() == ["run"]


def test_a_link_that_a_clone_brought_does_not_lead_out_of_it():
    outer, inner = linked("clone/run/plan.md", made("notes.md")), linked("clone/run/own.md", made("clone/docs/a.md"))
    subprocess.run(["git", "init", "-q", "clone"], check=True)
    write_text(outer, "mine")
    subprocess.run(["git", "-C", "clone", "add", "."], check=True)
    write_text(inner, "new")
    with pytest.raises(StorageError, match="repository"):
        write_text(outer, "new")
    assert (outer.read_text(), inner.read_text()) == ("mine", "new")


@pytest.mark.parametrize("obstacle", ["out/tests", "out/tests/unit", "out"])
def test_nothing_is_written_where_a_file_has_a_folders_name(obstacle):
    made(obstacle)
    with pytest.raises(UsageError, match=f"would replace {obstacle}. Move"):
        write_new(Path("out"), {"README.md": "", "tests/unit/a.py": "", "tests/unit/b.py": ""}, "Move.")
    assert not Path("out/README.md").exists()


def test_new_files_do_not_go_through_a_link_to_a_hidden_folder():
    linked("out/tests", made("home/.ssh/config").parent)
    with pytest.raises(StorageError, match="Remove the link"):
        write_new(Path("out"), {"README.md": "", "tests/a.py": ""}, "")
    assert (os.listdir("out"), os.listdir("home/.ssh")) == (["tests"], ["config"])


def test_new_files_are_taken_back_when_one_cannot_be_written():
    made("out/same.md")
    with pytest.raises(StorageError):
        write_new(Path("out"), {"same.md": "old", "app/a.py": "", f"docs/{'x' * 300}": ""}, "")
    assert os.listdir("out") == ["same.md"]


@pytest.mark.parametrize("target", ["/dev/zero", "pipe"])
def test_a_link_to_a_device_or_a_pipe_is_not_read(target):
    os.mkfifo("pipe")
    with pytest.raises(UsageError, match="a device or a pipe"):
        read_text(linked(".env", target))


def test_a_pipe_that_is_named_outright_is_read_to_its_end():
    reader, writer = os.pipe()
    threading.Timer(0.05, lambda: (os.write(writer, b"A shop"), os.close(writer))).start()
    assert read_text(Path(f"/dev/fd/{reader}")) == "A shop"
    os.close(reader)
    os.mkfifo("unused")
    assert (read_text(Path("unused")), read_text(Path(os.devnull))) == ("", "")


def test_a_group_that_cannot_be_kept_takes_its_rights_with_it():
    draft = made("draft")
    files._copy_access(os.stat_result((0o100664, 0, 0, 1, os.getuid(), -1, 0, 0, 0, 0)), draft)
    assert draft.stat().st_mode & 0o777 == 0o604
