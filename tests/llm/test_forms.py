import json

import jsonschema
import pytest

from planroom.llm.forms import Text, choice, form, keyed, some, steered
from planroom.llm.replies import Unusable, read_form
from planroom.llm.schema import schema_of, sketch

ROW = form("Row", kind=choice(["HTTP API", "yes"]), names=some(steered("^[a-z]+$"), 1, 2), never=(some(Text, 0, 0), []))
REPLY = keyed("Reply", {'Say "hi"': ROW, "Leave": ROW})
GOOD = {"kind": "HTTP API", "names": ["a"]}


def read(reply):
    return [(row.kind, row.names) for row in read_form(REPLY, json.dumps(reply)).values()]


def test_the_schema_and_the_validation_come_from_one_type():
    reply = {'Say "hi"': GOOD, "Leave": GOOD}
    jsonschema.validate(reply, schema_of(REPLY))
    assert read(reply) == [("HTTP API", ["a"])] * 2
    assert schema_of(ROW)["properties"] == {
        "kind": {"type": "string", "enum": ["HTTP API", "yes"]},
        "names": {"type": "array", "minItems": 1, "maxItems": 2, "items": {"type": "string", "pattern": "^[a-z]+$"}},
    }


def test_what_does_no_harm_is_forgiven():
    reply = {"leave.": {"kind": True, "names": "One"}, 'say "hi"': {"kind": "http_api", "names": ["a", "b", "c"]}}
    assert read(reply) == [("HTTP API", ["a", "b", "c"]), ("yes", ["One"])]


@pytest.mark.parametrize(
    "row", [{"kind": "no", "names": ["a"]}, {"kind": "yes", "names": []}, {"kind": "yes", "names": ["..."]}]
)
def test_what_does_harm_is_refused(row):
    with pytest.raises(Unusable):
        read({'Say "hi"': GOOD, "Leave": row})


@pytest.mark.parametrize(("said", "kept"), [("Reads CSV'},{", "Reads CSV"), ("Prints {'a'}", "Prints {'a'}")])
def test_the_start_of_an_entry_that_the_schema_forbade_is_no_part_of_a_text(said, kept):
    assert form("Job", job=Text)(job=said).job == kept


def test_an_answer_under_another_key_is_not_matched_by_its_place():
    with pytest.raises(Unusable):
        read({"Greet": GOOD, "Leave": GOOD})


def test_a_sketch_lists_the_choices_that_answers_share_once():
    answers = keyed("Answers", {"1": choice(["yes", "no"]), "2": choice(["a", "b"]), "3": choice(["yes", "no"])})
    assert sketch(schema_of(answers)).split("\n")[1:] == [
        '1, 3 are each one of ["yes", "no"]',
        '2 is one of ["a", "b"]',
    ]


def test_a_sketch_is_valid_json_and_a_copy_of_it_is_refused():
    shape, choices = sketch(schema_of(ROW)).split("\n")
    assert (json.loads(shape), choices) == ({"kind": "...", "names": ["..."]}, 'kind is one of ["HTTP API", "yes"]')
    with pytest.raises(Unusable):
        read_form(ROW, shape)
