import re

import pytest

from planroom.cli.parser import command_parsers
from planroom.settings import PARSERS
from tests.support.command import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")]


def test_the_reference_has_every_command_with_exactly_its_flags():
    parts = re.split(r"(?m)^## (.+)\n", (ROOT / "docs/commands.md").read_text())
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    commands = command_parsers()[1]
    assert [name for name in sections if name.islower()] == list(commands)
    for name, parser in commands.items():
        usage = re.search(r"(?s)```\n(.*?)```", sections[name])[1]
        expected = parser.format_usage().removeprefix("usage: ").replace("[-h]", "")
        assert usage.split() == expected.split()
        assert set(re.findall(r"--[a-z-]+", usage)) - {"--env-file", "--json", "--yes"} <= set(
            re.findall(r"`(--[a-z-]+)", sections[name])
        ), f"a flag of {name} is not explained"


def test_the_reference_has_every_setting():
    listed = re.findall(r"(?m)^\| `([A-Z_]+)`", (ROOT / "docs/settings.md").read_text())
    assert set(listed) == {*PARSERS, "HF_ENDPOINT", "HF_TOKEN", "NO_COLOR"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_lands(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
