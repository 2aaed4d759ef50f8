"""Reads a team from a TOML file."""

import re
import tomllib
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from planroom.errors import UsageError
from planroom.files import read_text
from planroom.plan.parsing import explain
from planroom.settings import Tier
from planroom.spec.base import Multiline, Part
from planroom.text import did_you_mean


def member_name(text: object) -> object:
    return re.sub(r"[\s-]+", "_", text.strip().lower()) if isinstance(text, str) else text


def _tier(text: object) -> object:
    return text.strip().lower() or "reasoning" if isinstance(text, str) else text


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"\w{1,40}", name):
        raise ValueError("use up to 40 letters, digits and spaces")
    return name


Name = Annotated[str, BeforeValidator(member_name), AfterValidator(_plain_name)]


class TeamMember(Part):
    name: Name
    prompt: Annotated[Multiline, Field(pattern=r"\S")]
    tier: Annotated[Tier, BeforeValidator(_tier)] = "reasoning"


class TeamFile(Part):
    members: Annotated[list[TeamMember], Field(min_length=1, max_length=20)]
    transitions: dict[Name, list[Name]] = {}


def read_team(path: Path) -> TeamFile:
    try:
        team = TeamFile.model_validate(tomllib.loads(read_text(path).replace("\xa0", " ")))
    except ValidationError as error:
        raise UsageError(f"{path}: {explain(error)}. Each [[members]] table takes name, prompt and tier.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}. Text needs straight quotes around it.") from None
    names = [member.name for member in team.members]
    for place, name in enumerate(names):
        if name in (*names[:place], "user", "chat_manager"):
            raise UsageError(f"{path}: members[{place}].name = {name} is taken. Choose another name.")
    for source, targets in team.transitions.items():
        for name in (source, *targets):
            if name not in names:
                raise UsageError(
                    f"{path}: transitions.{source} names {name}, who is not a member.{did_you_mean(name, names)}"
                )
    return team
