"""Reads an OpenAPI file as a spec: for the import command, and for `plan --spec`."""

import argparse
import os
from pathlib import Path

from planroom import limits
from planroom.cli.process import print_json, say
from planroom.errors import Exit, UsageError
from planroom.files import read_text, write_new
from planroom.plan import given
from planroom.plan.checks import require_sound
from planroom.plan.model import Plan
from planroom.runs.plan_files import read_spec_file
from planroom.scaffold.tidying import formatted
from planroom.spec.compiler import compile_spec
from planroom.spec.importing.writing import Imported, imported
from planroom.spec.source import MOST_CHARS
from planroom.text import count

_MOST_SHOWN = 40


def read_description(path: Path) -> Imported:
    folder, room = path.absolute().parent.resolve(), limits.PLAN_FILE_BYTES

    def beside_it(name: str) -> str:
        nonlocal room
        file = folder / name
        if "\0" in name or not Path(os.path.realpath(file)).is_relative_to(folder):
            raise UsageError("A reference to a file outside the folder is not followed.")
        if not os.path.isfile(file) or file.suffix.lower() not in (".yaml", ".yml", ".json"):
            raise UsageError(f"There is no YAML or JSON file {name} in the folder.")
        text = read_text(file, room)
        room -= len(text)
        return text

    found = imported(read_text(path, limits.PLAN_FILE_BYTES), path.as_posix(), beside_it)
    found.text = formatted(found.text)
    if len(found.text) > MOST_CHARS:
        raise UsageError(
            f"{path} would make a spec of over {MOST_CHARS:,} characters. Split its paths into several files."
        )
    return found


def say_what_is_unheld(found: Imported, where: str) -> None:
    unheld = [each for each in found.unheld if not each.remark]
    for each in unheld[:_MOST_SHOWN]:
        say(f"Not held: {each}")
    if unheld[_MOST_SHOWN:]:
        say(f"… and {len(unheld) - _MOST_SHOWN:,} more. Each is in {where}.")
    if remarks := dict.fromkeys(each.remark for each in found.unheld if each.remark):
        say(f"Left out, since they change no request or answer: {', '.join(remarks)}.")


def import_api(args: argparse.Namespace) -> int:
    found = read_description(args.api)
    out = args.out / "spec.py" if args.out.is_dir() else args.out
    if out.suffix != ".py":
        raise UsageError(f"{out} would not be taken for a spec. Give --out a name that ends in .py.")
    errors = [each for each in compile_spec(found.text).findings if each.severity == "error"]
    write_new(out.parent, {out.name: found.text}, "Choose another --out, or delete that file.")
    say_what_is_unheld(found, f"a comment of {out}")
    for each in errors:
        say(f"{out}:{each.line}: {each.message} {each.fix}")
    say(f"Wrote {out}, with {count(found.operations, 'route')}.")
    if args.json:
        print_json(
            file=out,
            status="needs_attention" if errors else "imported",
            operations=found.operations,
            not_held=[{"place": each.place, "why": each.why} for each in found.unheld if not each.remark],
            left_out=[each.place for each in found.unheld if each.remark],
        )
    return Exit.FINDINGS if errors else Exit.DONE


def plan_around(path: Path, idea: str) -> Plan:
    """The start of a plan, from a spec or an OpenAPI file. With no idea, it is for all that the spec declares."""
    is_spec = path.suffix.lower() == ".py"
    found = Imported(read_spec_file(path), 0, []) if is_spec else read_description(path)
    bare = Plan.of_spec(found.text)
    require_sound(bare, str(path) if is_spec else f"{path} as a spec")
    if not bare.contract.endpoints and not (idea and bare.contract.entities):
        raise UsageError(f"{path} declares no operation. Add one, or plan from an idea with no --spec.")
    say_what_is_unheld(found, "the design's details")
    if not idea:
        say(f"No idea was given, so the plan is for all that {path} declares.")
    return given.around(idea or given.idea_of(bare.contract), found.text, found.unheld)
