"""The fields and inputs of something that a request has cut from a requirement."""

from pathlib import Path

import pytest

from planroom.roles.user import agrees_to_removals
from tests.support.command import record
from tests.support.plans import plan_around, saved
from tests.support.replies import EDITS, EXTENT, edits
from tests.support.script import Step
from tests.support.stubs import fenced

ADD = '''@command("add", needs=["FR-001"])
def add(title: str, tags: list[str]) -> Note:
    """Saves a Note with its title and tags."""'''
SPEC = f'''"""Notes

Keeps notes.
"""

class Note(Table):
    title: str
    tags: list[str]

class Shelf(Value):
    tag: str

{ADD}

@command("find", needs=["FR-002"])
def find(title: str, tag: str) -> list[Note]:
    """Lists the matches."""
'''
EVERYWHERE = {"Note.tags", "add.tags", "find.tag"}


def slots_of(plan):
    contract = plan.contract
    fields = {f"{each.name}.{column.name}" for each in contract.entities for column in each.columns}
    return fields | {f"{each.operation}.{one.name}" for each in contract.endpoints for one in each.inputs}


@pytest.fixture
def lost(server, planroom):
    """Cuts the tag from the search, and gives the fields and inputs that went."""
    before = plan_around(SPEC, "A user can add a note.", "A user can search by title or tag.")
    saved(before, Path("run"))
    server.on(EDITS, edits({"do": "remove", "ids": ["FR-002"]}))
    server.on(EXTENT, {"cut": "or tag", "left": "A user can search by title."})
    server.always(Step("need for Shelf.tag"), "Keep.")
    server.always(Step("need for *"), "Drop.")

    def run(field="tag", reach="data", thing="labels"):
        server.on(Step("leftovers"), {"lost": [{"thing": thing, "field": field}]})
        server.always(Step("reach"), reach)
        planroom("revise", "run", "drop tags")
        return slots_of(before) - slots_of(record().plan)

    return run


@pytest.mark.parametrize(("reach", "gone"), [("data", EVERYWHERE), ("use", {"find.tag"}), ("Hm.", {"find.tag"})])
def test_data_goes_everywhere_and_one_use_of_it_only_from_that_operation(lost, reach, gone):
    assert lost(reach=reach) == gone


@pytest.mark.parametrize("field", ["none", "label"])
def test_nothing_goes_unless_the_model_names_a_field_that_is_there(lost, field):
    assert lost(field) == set()


def test_a_field_may_be_named_as_the_thing_that_is_lost(lost):
    assert lost("none", thing="Tags") == EVERYWHERE


def test_a_rule_that_names_it_is_mended_and_cannot_bring_it_back(lost, server):
    server.on(Step("repair of API-001"), fenced(ADD.replace(" and tags", "")))
    assert lost() == EVERYWHERE
    assert record().plan.contract.operation("add").summary == "Saves a Note with its title."


def test_the_user_is_shown_each_that_goes(lost):
    class Refusing:
        def say(self, text):
            self.shown = set(text.split())

        def ask(self, _):
            return "n"

    before, user = record().plan, Refusing()
    lost()
    assert not agrees_to_removals(user, before, record().plan)
    assert user.shown == {"This", "removes:", *EVERYWHERE}
