"""What a build was started with. It is kept in the journal's first line."""

from pydantic import BaseModel

from planroom.plan.model import Plan


class Options(BaseModel):
    workspace: str  # where it was at the start
    workspace_from_project: str = ""
    plan: Plan | None = None
    routing: str = "planner"
    attempts: int = 4
    minutes: int = 120
    from_scaffold: bool = False
