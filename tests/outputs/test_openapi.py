import json
import shutil
from pathlib import Path

import pytest
from openapi_spec_validator import OpenAPIV31SpecValidator

from planroom.errors import UsageError
from planroom.outputs.exports import FORMATS
from planroom.plan.model import Plan
from tests.support.command import ROOT
from tests.support.plans import case_spec, good_plan, hostile_plan, tasks_plan

DEPOT = '''"""Depot"""


class TooEarly(Refusal):
    status = 425


class Closed(Refusal):
    status = 409


class Parcel(Table):
    id: UUID
    kind: Literal["a", "b"] = Field("a", alias="class")
    locker_ref: str = Field(alias="lockerRef", pattern="^L", min_length=2, max_length=9, description="Where it is.")
    model_config: dict[str, int] = Field(max_length=3)
    price: Decimal = Field(1.5, gt=0)
    weight: float | None = Field(None, ge=1, lt=30)
    pin: str = Field(hidden=True)


class Route(Value):
    first_stop: str = Field(alias="firstStop")
    note: str | None = None
    then: list[Route] = []


class Count(Value):
    total: int


standard(Parcel, "create read")


@route("PUT /lockers/{lockerRef}", status=202)
def reserve(locker_ref: str = Field(alias="lockerRef"), route: Route = {"first_stop": "A"}) -> Count | None:
    """Holds a locker.

    It lapses after a day.

    TooEarly: it is not open yet.
    Conflict: it is taken.
    Closed: it is shut.
    """


@route("POST /photos")
def add_photo(photo: Upload, caption: str = "") -> File: ...


@route("GET /docs")
def go(to: Url, by: Email, day: date, tags: list[Literal[1, 2]] = Field([], max_length=2)) -> Redirect: ...


@route("GET /counts")
def counts() -> Stream[Count]: ...


@every("1 hour")
def sweep() -> None: ...
'''
TEXT = {"type": "string"}
COUNT = {"type": "object", "properties": {"total": {"type": "integer"}}, "required": ["total"]}


def document(plan):
    found = json.loads(FORMATS["openapi"](plan, Path())["openapi.json"])
    assert list(OpenAPIV31SpecValidator(found).iter_errors()) == []
    return found


def or_null(schema):
    return {"anyOf": [schema, {"type": "null"}]}


@pytest.fixture(scope="module")
def depot():
    return document(Plan.of_spec(DEPOT))


@pytest.mark.parametrize("make", [good_plan, hostile_plan, lambda: Plan.of_spec(case_spec("gym"))])
def test_every_route_is_there_and_nothing_else(make):
    plan = make()
    found = {
        (path, verb.upper(), own[verb]["operationId"]) for path, own in document(plan)["paths"].items() for verb in own
    }
    assert found == {(each.name, each.method, each.operation) for each in plan.contract.endpoints if each.method}


def test_accounts_and_events():
    found = document(tasks_plan())
    create = found["paths"]["/tasks"]["post"]
    assert (list(create["responses"]), create["security"]) == (["201", "422", "401"], [{"bearer": []}])
    assert create["requestBody"]["content"]["application/json"]["schema"]["required"] == ["title"]
    assert "security" not in found["paths"]["/auth/login"]["post"]
    assert set(found["components"]["schemas"]) == {"Task", "User", "Refusal"}
    assert list(found["components"]["schemas"]["User"]["properties"]) == ["id", "email"]
    assert list(found["paths"]["/events"]["get"]["responses"]["200"]["content"]) == ["text/event-stream"]


def test_fields_have_their_own_names_types_and_limits(depot):
    assert depot["components"]["schemas"]["Parcel"]["properties"] == {
        "id": TEXT | {"format": "uuid"},
        "class": TEXT | {"enum": ["a", "b"]},
        "lockerRef": TEXT | {"minLength": 2, "maxLength": 9, "pattern": "^L", "description": "Where it is."},
        "model_config": {"type": "object", "additionalProperties": {"type": "integer"}, "maxProperties": 3},
        "price": TEXT | {"format": "decimal", "x-exclusiveMinimum": 0},
        "weight": or_null({"type": "number", "minimum": 1, "exclusiveMaximum": 30}),
    }
    body = depot["paths"]["/parcels"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert (body["properties"]["class"]["default"], body["properties"]["price"]["default"]) == ("a", "1.5")
    assert body["required"] == ["lockerRef", "model_config", "pin"]
    assert [each["schema"] for each in depot["paths"]["/docs"]["get"]["parameters"]] == [
        *(TEXT | {"format": name} for name in ("uri", "email", "date")),
        {"type": "array", "items": {"type": "integer", "enum": [1, 2]}, "maxItems": 2, "default": []},
    ]


def test_values_statuses_and_refusals(depot):
    reserve, route = depot["paths"]["/lockers/{lockerRef}"]["put"], {"$ref": "#/components/schemas/Route"}
    assert reserve["parameters"] == [{"name": "lockerRef", "in": "path", "required": True, "schema": TEXT}]
    given = reserve["requestBody"]["content"]["application/json"]["schema"]["properties"]
    assert given == {"route": route | {"default": {"firstStop": "A"}}}
    named = depot["components"]["schemas"]
    assert (named["Route"]["required"], named["Route"]["properties"]["then"]["items"]) == (["firstStop"], route)
    assert (reserve["summary"], reserve["description"]) == ("Holds a locker.", "It lapses after a day.")
    assert list(reserve["responses"]) == ["202", "425", "409", "422"]
    assert reserve["responses"]["202"]["content"]["application/json"]["schema"] == or_null(COUNT)
    assert reserve["responses"]["409"]["description"] == "it is taken. it is shut."
    assert named["Refusal"]["properties"]["error"]["enum"][-2:] == ["closed", "too_early"]


def test_uploads_files_redirects_and_streams(depot):
    photo, binary = depot["paths"]["/photos"]["post"], TEXT | {"format": "binary"}
    assert photo["requestBody"]["content"]["multipart/form-data"]["schema"]["properties"]["photo"] == binary
    assert photo["responses"]["200"]["content"] == {"application/octet-stream": {"schema": binary}}
    assert list(depot["paths"]["/docs"]["get"]["responses"]["302"]["headers"]) == ["Location"]
    assert depot["paths"]["/counts"]["get"]["responses"]["200"]["content"] == {"text/event-stream": {"schema": COUNT}}


@pytest.mark.parametrize(
    ("spec", "words"),
    [(case_spec("feeds"), "no HTTP endpoints"), ('@route("GET /{a}")\ndef f() -> int: ...', "spec.py:")],
)
def test_it_needs_routes_and_a_sound_spec(spec, words):
    with pytest.raises(UsageError, match=words):
        document(Plan.of_spec(spec))


def test_a_format_2_plan_keeps_its_document(planroom):
    shutil.copy(ROOT / "tests/runs/format-2/plan/plan.json", ".")
    assert planroom("export", "plan.json", "--to", "openapi", "--out", "out").code == 0
    before = Path(__file__).with_name("format-2.openapi.json")
    assert json.loads(Path("out/openapi.json").read_text("utf-8")) == json.loads(before.read_text("utf-8"))
