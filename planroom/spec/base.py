"""What the contract and the plan are both made of."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from planroom.text import clean, one_line

Line = Annotated[str, AfterValidator(one_line)]
Multiline = Annotated[str, AfterValidator(clean)]
Id = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9-]{0,23}$")]
WHOLE_PLAN = "plan"


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Item(Part):
    """Something that findings, reviews and links can name."""

    id: Id
    origin: Line = Field(default="", description="Set on an item that code filled in, and names what it follows from.")


class Finding(Part):
    rule: Line
    severity: Literal["error", "warning"]
    item: Line
    message: Line
    fix: Line
    line: int = Field(default=0, description="In spec.py, or 0 if the finding is not about the spec.")


def error(rule: str, item: str, message: str, fix: str, line: int = 0) -> Finding:
    return Finding(rule=rule, severity="error", item=item, message=message, fix=fix, line=line)


def warning(rule: str, item: str, message: str, fix: str, line: int = 0) -> Finding:
    return Finding(rule=rule, severity="warning", item=item, message=message, fix=fix, line=line)
