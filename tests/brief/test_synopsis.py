import pytest

from planroom.brief.synopsis import commands_in


def written(command):
    arguments = [each.name + "!" * each.is_flag + "?" * each.is_optional for each in command.arguments]
    return " ".join([f"{command.program}/{command.name}", *arguments])


@pytest.mark.parametrize(
    ("sample", "commands"),
    [
        ("python fetch.py\n--site [site]\n[--to_file out.csv]\n[--verbose]", ["fetch/ site to_file? verbose!?"]),
        ("$ notes add <text> [--tag=TAG]\nnotes list [-a|--all]", ["notes/add text tag?", "notes/list all!?"]),
        ("usage: trim [-h] [-n N] [--dry-run] FILE [OUT]", ["trim/ dry-run!? file out?"]),
        ("Usage:\n  ./bin/zap --force \\\n [--help] [--in DIR]\n\nOptions:\n  --other  More", ["zap/ force! in?"]),
        ("python -m tidy files sort [--by KEY]", ["tidy/files sort by?"]),
        ("pip install --user tool[extra]", []),
        ("docker run --rm <image>", []),
        ('{"flags": ["--fast"]}', []),
        ("", []),
    ],
)
def test_a_synopsis_gives_its_commands_and_other_code_gives_none(sample, commands):
    assert list(map(written, commands_in(sample))) == commands
