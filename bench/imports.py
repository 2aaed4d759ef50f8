"""Imports OpenAPI files, exports each again, and counts what was kept, what was listed as not held, and what was lost.

python -m bench.imports FILE…

With no file, it makes up one of 1,000 operations, as YAML and as JSON.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from bench.api_comparison import KINDS, Comparison
from bench.results import ROOT, Results, Row, absolute, print_table
from planroom.text import parse_json

_RESOURCES, _MOST_NAMED = 200, 50  # each resource has five operations


def _reference(name: str) -> dict:
    return {"$ref": f"#/components/schemas/{name}"}


def _body(schema: dict) -> dict:
    return {"description": "As it now is.", "content": {"application/json": {"schema": schema}}}


def _operation(name: str, status: str, result: dict, **more: object) -> dict:
    refusals = {each: _body(_reference("Problem")) for each in ("400", "401", "404")}
    about = f"What {name} does, in a sentence of the usual length for an API's manual."
    return {"operationId": name, "description": about, "responses": {status: result} | refusals, **more}


def _resource(number: int) -> tuple[dict, dict]:
    """Its paths and its schemas."""
    name, text = f"Thing{number}", {"type": "string", "maxLength": 80, "description": "A text that a person typed."}
    fields = {f"text{each}": text for each in range(8)} | {"size": {"type": "integer", "minimum": 1}}
    fields |= {"state": {"enum": ["new", "done"]}, "parent": _reference(f"Thing{number // 2}")}
    key = {"properties": {"id": {"type": "string", "format": "uuid"}}, "required": ["id"]}
    schemas = {f"New{name}": {"properties": fields}, name: {"allOf": [_reference(f"New{name}"), key]}}
    one, new = _body(_reference(name)), _body(_reference(f"New{name}"))
    filters = [{"name": each, "in": "query", "schema": text} for each in ("after", "word", "owner")]
    listing = _body({"type": "array", "items": _reference(name)})
    paths = {
        f"/things{number}": {
            "get": _operation(f"list{name}", "200", listing, parameters=filters),
            "post": _operation(f"create{name}", "201", one, requestBody=new),
        },
        f"/things{number}/{{id}}": {
            "parameters": [{"name": "id", "in": "path", "required": True, "schema": text}],
            "get": _operation(f"read{name}", "200", one),
            "put": _operation(f"replace{name}", "200", one, requestBody=new),
            "delete": _operation(f"delete{name}", "204", {"description": "Gone"}),
        },
    }
    return paths, schemas


def made_up(folder: Path) -> list[Path]:
    paths, schemas = {}, {"Problem": {"properties": {"message": {"type": "string"}}}}
    for own_paths, own_schemas in map(_resource, range(_RESOURCES)):
        paths, schemas = paths | own_paths, schemas | own_schemas
    text = json.dumps({"openapi": "3.1.0", "paths": paths, "components": {"schemas": schemas}}, indent=2)
    texts = {"made-up.json": text, "made-up.yaml": yaml.dump(json.loads(text), Dumper=yaml.CDumper, sort_keys=False)}
    for name, own in texts.items():
        (folder / name).write_text(own, "utf-8")
    return [folder / name for name in texts]


def _planroom(*arguments: object) -> tuple[int, dict, float]:
    """With its processor time, so that other programs do not count."""
    command, began = [sys.executable, str(ROOT / "main.py"), *map(str, arguments), "--json"], sum(os.times()[2:4])
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.returncode, parse_json(done.stdout or "{}"), round(sum(os.times()[2:4]) - began, 1)


def measure(api: Path, folder: Path) -> Row:
    """It leaves the spec and its export in the folder."""
    shutil.rmtree(folder, ignore_errors=True)
    code, said, seconds = _planroom("import", api, "--out", folder / "spec.py")
    row = {"code": code, "seconds": seconds, "operations": said.get("operations", 0), "error": said.get("error")}
    if code or not row["operations"]:
        return row
    _planroom("export", folder / "spec.py", "--to", "openapi", "--out", folder)
    tally = Comparison(api, folder / "openapi.json", {each["place"] for each in said["not_held"]}).run()
    row |= {"notes": len(said["not_held"]), "kept": tally.kept, "listed": tally.listed}
    row |= {"lost": len(tally.lost), "added": len(tally.added)}
    return row | {"places": [*dict.fromkeys(" ".join(each) for each in tally.lost), *tally.added][:_MOST_NAMED]}


def _cells(row: Row) -> list[object]:
    kept, listed = row.get("kept", {}), row.get("listed", {})
    counts = [f"{kept.get(kind, 0):,}" + f" (+{listed.get(kind, 0):,})" * (kind in listed) for kind in KINDS]
    return [row["id"], row["code"], row["seconds"], *counts, *(row.get(key, "") for key in ("lost", "added", "notes"))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=absolute)
    parser.add_argument("--out", type=absolute, default="bench/results/imports", help="the folder of results")
    args = parser.parse_args()
    results = Results(args.out / "imports.jsonl")
    files = {each.name: each for each in args.files or made_up(args.out)}
    results.fill(files, lambda name: measure(files[name], args.out / name.replace(".", "-") / "imported"))
    head = ["File", "Exit", "Seconds", *(f"{kind} kept (+listed)" for kind in KINDS), "Lost", "Added", "Notes"]
    print_table(head, (_cells(results.rows[name]) for name in files))


if __name__ == "__main__":
    main()
