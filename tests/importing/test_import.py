import json
import random
import shutil
from pathlib import Path

import pytest
from openapi_spec_validator import OpenAPIV31SpecValidator

from bench.api_comparison import Comparison
from planroom.errors import UsageError
from planroom.outputs.exports import FORMATS
from planroom.plan.model import Plan
from planroom.spec.compiler import compile_spec
from planroom.spec.importing.parsing import parsed
from planroom.spec.importing.writing import imported
from tests.spec.specs import compiled, faults

HERE = Path(__file__).parent
DAMAGED_COPIES = 40


def no_file(name):
    raise UsageError(f"There is no {name}.")


def of_file(name):
    return imported((HERE / name).read_text(), name, no_file)


def answering(schema, **schemas):
    """An API with one route, which answers with that schema."""
    responses = {"200": {"description": "OK", "content": {"application/json": {"schema": schema}}}}
    paths = {"/a": {"get": {"responses": responses}}}
    return json.dumps({"openapi": "3.1.0", "paths": paths, "components": {"schemas": schemas}})


SCHEMA = "paths./a.get.responses.200.content.application/json.schema"


def unheld(found):
    return {each.place.replace(SCHEMA, "…"): each.why for each in found.unheld if not each.remark}


def compared(name, change=lambda document: None):
    found = of_file(name)
    document = json.loads(FORMATS["openapi"](Plan.of_spec(found.text), Path())["openapi.json"])
    OpenAPIV31SpecValidator(document).validate()
    change(document)
    Path("openapi.json").write_text(json.dumps(document))
    return Comparison(HERE / name, Path("openapi.json").absolute(), set(unheld(found))).run(), document


@pytest.mark.parametrize(("name", "routes", "base"), [("depot.yaml", 5, "/v2"), ("shop.json", 3, "/api")])
def test_all_is_kept_through_an_export_and_nothing_is_added(name, routes, base):
    compiled(of_file(name).text)
    tally, document = compared(name)
    assert (tally.kept["routes"], tally.lost, tally.added, tally.listed) == (routes, [], [], {})
    assert document["servers"] == [{"url": base}]


def test_the_comparison_notices_what_is_lost_or_added():
    def spoil(document):
        del document["components"]["schemas"]["Parcel"]["properties"]["kg"]["multipleOf"]
        del document["components"]["schemas"]["Parcel"]["properties"]["inside"]
        document["paths"]["/parcels"]["get"]["parameters"][1]["schema"]["type"] = "integer"
        document["paths"]["/labels"]["post"]["responses"]["422"] = {}

    tally, _ = compared("depot.yaml", spoil)
    assert (sorted(kind for kind, _ in tally.lost), len(tally.added)) == (["fields", "limits", "types"], 1)


def test_it_reads_as_a_person_would_write_it():
    text = of_file("depot.yaml").text
    for line in (
        'api(fixed=True, base="/v2", version="2", token="X-Key: {token}", errors=Problem, errors_as="application/pro',
        "class Invalid(Refusal):\n    status = 400",
        'State = Literal["on", "no", "2030-01-07"]',
        "class Parcel(Value):\n    id: Int64 = Field(read_only=True)\n    kg: float = Field(gt=0, multiple_of=0.5)\n",
        "    to: Email | ApiUser | None = None\n",
        'class ApiUser(Value, extra="forbid"):',
        '@route("GET /parcels", who=["anyone", "user"])\ndef list_parcels(',
        'from_: date = Field(default=None, alias="from")',
        "till: Int32 = Cookie(default=1, ge=1)",
        "    304 (None): Unchanged\n    429 (str as text/plain): Slow down\n",
        "def put_parcels(body: list[Parcel] = Body(min_length=1)) -> None:",
        'token="Cookie: sid={token}")\ndef user_(',
    ):
        assert line in text
    assert 'ids: list[Annotated[int, Field(lt=9)]] = Field(default=None, style="csv")' in of_file("shop.json").text


def test_what_is_said_of_a_body_stays_when_its_fields_become_inputs():
    body = {"description": "Give one.", "content": {"application/json": {"schema": {"properties": {"a": {}}}}}}
    text = json.dumps({"openapi": "3.1.0", "paths": {"/a": {"put": {"summary": "Sets.", "requestBody": body}}}})
    assert compiled(imported(text, "a.json", no_file).text).endpoints[0].summary == "Sets.\n\nIts body: Give one."


def test_prose_declares_nothing():
    operation = compiled(of_file("depot.yaml").text).operation("list_parcels")
    assert ([each.status for each in operation.listed], operation.assumed) == (["200", "304", "429"], [])
    hostile = '"""\nimport os\n\\" \x1b[31m\u202e Exit 1: \'\'\' ValueError: \\'
    schema = {"description": hostile, "properties": {hostile[:3]: {"enum": [hostile], "description": hostile}}}
    record = compiled(imported(answering(schema), "a.json", no_file).text).entities[0]
    assert (record.rules, record.columns[0].wire_name, record.columns[0].values) == ([], '"""', [hostile])


@pytest.mark.parametrize(
    ("schema", "place", "why"),
    [
        ({"type": "string", "pattern": r"\p{L}"}, "….pattern", "Python cannot read the pattern"),
        ({"type": "number", "maximum": 1e308}, "….maximum", "cannot hold that value"),
        ({"type": "integer", "maximum": "9"}, "….maximum", "another type"),
        ({"type": "integer", "minimum": 2, "maximum": 1}, "….maximum", "No value could keep"),
        ({"type": "boolean", "enum": [True]}, "….enum", "only texts or integers"),
        ({"type": "string", "not": {"const": "a"}}, "….not", "cannot say it"),
        ({"type": "string", "madeUp": 1}, "….madeUp", "cannot say it"),
        ({"properties": {"a": {}}, "additionalProperties": {"type": "string"}}, "….additionalProperties", "only the"),
        ({"properties": {"a": {"type": "integer", "default": "x"}}}, "….properties.a.default", "that default"),
        ({"$ref": "#/components/schemas/Gone"}, "….$ref", "Nothing is at"),
        ({"$ref": "https://example.com/a.json"}, "….$ref", "a URL is not followed"),
        ({"$ref": "../a.json"}, "….$ref", "outside the folder"),
        ({"$ref": "#/components/schemas/Tree"}, "components.schemas.Tree.items", "holds itself"),
    ],
)
def test_what_cannot_be_held_is_listed_by_its_place_and_stands_in_a_comment(schema, place, why):
    tree = {"type": "array", "items": {"$ref": "#/components/schemas/Tree"}}
    found = imported(answering(schema, Tree=tree), "a.json", no_file)
    assert list(unheld(found)) == [place]
    assert why in unheld(found)[place]
    assert f"# Not held: {place.replace('…', SCHEMA)}" in found.text
    assert faults(found.text) == []


def test_a_base_that_lists_its_own_kinds_is_no_endless_circle():
    kinds = [{"$ref": f"#/components/schemas/{name}"} for name in ("Cat", "Dog")]
    pet = {"properties": {"name": {"type": "string"}}, "oneOf": kinds}
    cat, dog = ({"allOf": [{"$ref": "#/components/schemas/Pet"}, {"properties": {own: {}}}]} for own in "cd")
    text = imported(answering({"$ref": "#/components/schemas/Pet"}, Pet=pet, Cat=cat, Dog=dog), "a.json", no_file).text
    contract = compiled(text)
    assert [[column.name for column in each.columns] for each in contract.entities] == [["name", "c"], ["name", "d"]]
    assert contract.endpoints[0].returns == "one_of[Cat, Dog]"


def test_a_choice_that_is_narrowed_keeps_only_what_both_allow():
    kind = {"$ref": "#/components/schemas/Kind"}
    kinds = {"type": "integer", "format": "int32", "oneOf": [{"const": each} for each in (1, 2, 3)]}
    found = imported(
        answering({"properties": {"a": {"enum": [2], "allOf": [kind]}, "b": kind}}, Kind=kinds), "a", no_file
    )
    assert ([each.values for each in compiled(found.text).entities[0].columns], unheld(found)) == ([[2], [1, 2, 3]], {})
    assert "Kind = Literal[1, 2, 3]" in found.text


def test_an_operation_or_a_whole_section_may_be_in_another_file():
    files = {
        "paths.yaml": "/a: {get: {$ref: v1.0/read.yaml}}",
        "v1.0/read.yaml": "parameters: {$ref: '../shared.yaml#/paging'}\nresponses: {'204': {headers: {A: 1}}}",
        "shared.yaml": "paging: [{name: page, in: query}]",
    }
    found = imported("openapi: 3.0.0\npaths: {$ref: paths.yaml}", "a.yaml", files.__getitem__)
    (route,) = compiled(found.text).endpoints
    assert (route.signature(), route.status, route.inputs[0].name) == ("GET /a", 204, "page")
    assert list(unheld(found)) == ["v1.0/read.yaml#responses.204.headers"]
    assert found.text.index("# Not held") < found.text.index("@route")


def test_a_long_pattern_is_kept():
    pattern = "[0-9a-f]{4}-" * 12
    text = imported(answering({"properties": {"a": {"type": "string", "pattern": pattern}}}), "a", no_file).text
    assert compiled(text).entities[0].columns[0].pattern == pattern


def test_references_that_multiply_make_a_small_spec():
    def level(below):
        inner = {"$ref": f"#/components/schemas/L{below}"}
        return {"anyOf": [{"type": "array", "items": inner, "maxItems": size} for size in range(1, 10)]}

    levels = {f"L{each}": level(each + 1) for each in range(40)} | {"L40": {"type": "string"}}
    found = imported(answering({"$ref": "#/components/schemas/L0"}, **levels), "a.json", no_file)
    assert (len(found.text) < 50_000, bool(unheld(found)), faults(found.text)) == (True, True, [])


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


@pytest.mark.parametrize("name", ["depot.yaml", "shop.json"])
def test_no_damage_makes_it_crash_or_write_a_spec_with_faults(name):
    junk = [
        None,
        True,
        -1,
        1e99,
        "",
        " a\n{b}",
        "class",
        "null",
        "array",
        [],
        [None],
        ["a", 1],
        {},
        {"": {}},
        {"$ref": "#"},
    ]
    dice, text = random.Random(name), json.dumps(parsed((HERE / name).read_text(), name))
    for _ in range(DAMAGED_COPIES):
        document = json.loads(text)
        places = list(_places(document))[1:]
        for holder, key in dice.sample(places, 8):
            other, its_key = dice.choice(places)
            holder[key] = json.loads(json.dumps(dice.choice([dice.choice(junk), other[its_key]])))
        spec = imported(json.dumps(document), name, no_file).text
        assert [each for each in compile_spec(spec).findings if each.severity == "error"] == [], spec


BOMB = "openapi: 3.0.0\nl0: &l0 [x]\n" + "".join(f"l{n + 1}: &l{n + 1} [{f'*l{n},' * 9}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (BOMB, "aliases multiply"),
        ("a: &a [*a]", "before the end of its anchor"),
        ("a: " + "[" * 100_000, "nest"),
        ("[" * 100_000, "nested more than"),
        ('{"openapi": "3.0.0" "paths": {}}', "not valid JSON: Expecting ',' delimiter on line 1, which reads"),
        ("openapi: 3.0.0\npaths:\n\t/a: {}", "not valid YAML: .* on line 3, which is indented with a tab"),
        ("openapi:\xa03.0.0\npaths: {}", "no-break space"),
        ("```yaml\nopenapi: 3.0.0\n```", "line 1, which reads '```yaml'"),
        ("openapi: 3.0.0\n---\nopenapi: 3.0.0", "2 YAML documents"),
        ("", "is empty"),
        ("a: 1", "no OpenAPI file"),
        ("swagger: 1.2", "version 1.2"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(text, cause):
    with pytest.raises(UsageError, match=cause):
        imported(text, "a.yaml", no_file)


def test_yaml_tags_run_nothing_and_a_key_that_stands_twice_is_listed():
    text = "openapi: 3.0.0\ninfo: {title: !!python/name:os.system A, version: 1, version: 2}"
    found = imported(text, "a.yaml", no_file)
    assert (found.text.split("\n")[0], list(unheld(found))) == ('"""A"""', ["info.version"])


def test_the_command_follows_files_beside_it_and_no_others(planroom):
    Path("api/parts").mkdir(parents=True)
    Path("private.yaml").write_text("properties: {outside: {}}")
    Path("api/link.yaml").symlink_to("../private.yaml")
    Path("api/parts/box.yaml").write_text(
        "properties: {lid: {$ref: '../main.json#/components/schemas/Lid'}, away: {$ref: ../link.yaml}, "
        "up: {$ref: ../../private.yaml}}"
    )
    lid = {"properties": {"box": {"$ref": "parts/box.yaml"}}}
    Path("api/main.json").write_text(answering({"$ref": "./parts/box.yaml"}, Lid=lid))
    result = planroom("import", "api/main.json", "--json")
    assert (result.code, result.json["operations"]) == (0, 1)
    assert [each["place"] for each in result.json["not_held"]] == [
        f"parts/box.yaml#properties.{name}.$ref" for name in ("away", "up")
    ]
    assert "Not held: parts/box.yaml#properties.up.$ref" in result.err
    records = compiled(Path("spec.py").read_text()).entities
    assert {each.name: [own.type for own in each.columns] for each in records} == {
        "Box": ["Lid", "any", "any"],
        "Lid": ["Box"],
    }


def test_the_command_replaces_no_file_and_its_spec_checks(planroom):
    shutil.copy(HERE / "depot.yaml", "depot.yaml")
    assert [planroom("import", "depot.yaml", "--out", "out/depot.py").code for _ in range(2)] == [0, 0]
    assert planroom("check", "out/depot.py").code == 0
    Path("out/depot.py").write_text("mine")
    result = planroom("import", "depot.yaml", "--out", "out/depot.py")
    assert (result.code, Path("out/depot.py").read_text()) == (2, "mine")
