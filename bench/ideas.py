"""The ideas that a benchmark plans, and how they are chosen from a file."""

import json
from dataclasses import dataclass
from pathlib import Path

OWN_IDEAS = Path(__file__).with_name("ideas.jsonl")


@dataclass(frozen=True)
class Idea:
    id: str
    brief: str
    stories: list[str]
    stories_given: bool


def choose(path: Path, count: int) -> list[Idea]:
    """Ideas at even steps through the file; every other one has its stories in the brief."""
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]
    chosen = []
    for place, row in enumerate(rows[:: max(1, len(rows) // count)][:count]):
        given = place % 2 == 0
        brief = f"{row['title']}\n\n{row['idea']}"
        if given:
            brief += "\n\n" + "\n".join(f"- {story}" for story in row["stories"])
        chosen.append(Idea(row["id"], brief, row["stories"], given))
    return chosen
