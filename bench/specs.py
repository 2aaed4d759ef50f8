"""Times the checking of large specs. The time for each operation must not grow with their number."""

import time

from bench.results import print_table
from planroom.spec.compiler import compile_spec

SIZES = (500, 1000, 2000)
OPERATIONS_OF_A_FEATURE = 5
FEATURE = '''
class Thing{n}(Table):
    owner: User = Field(filled="caller")
    parent: Thing{parent} | None = None
    title: str = Field(min_length=1, unique=True)
    low: int = 0
    high: int = 9

    check("low <= high")


standard(Thing{n}, "create list delete", who="owner")


@route("POST /things{n}/{{thing{n}_id}}/archive", who=["owner", "staff"])
def archive{n}(thing{n}_id: int, reason: str = "") -> Thing{n}:
    """Hides it.

    Forbidden: it is hidden already.
    """


@route("GET /things{n}/count", who="anyone")
def count{n}(word: str) -> int:
    """How many titles hold the word."""


def test_archiving{n}():
    ann = user()
    thing = ann.create_thing{n}(title="Milk")
    assert ann.archive{n}(thing{n}_id=thing.id).title == "Milk"
    with raises(Forbidden):
        ann.archive{n}(thing{n}_id=thing.id)


def test_counting{n}():
    assert count{n}(word="milk") == 0
'''


def large_spec(operations: int) -> str:
    numbers = range(operations // OPERATIONS_OF_A_FEATURE)
    return 'accounts(roles=["member", "staff"])\n' + "\n".join(FEATURE.format(n=n, parent=n // 2) for n in numbers)


def seconds_to_check(text: str, errors: int) -> float:
    """Processor time, so that other programs do not count."""
    started = time.process_time()
    findings = compile_spec(text).findings
    seconds = time.process_time() - started
    if len(findings) != errors:
        raise SystemExit(f"The spec should have {errors} findings, and has {len(findings)}: {findings[:3]}")
    return seconds


def main() -> None:
    seconds_to_check(large_spec(OPERATIONS_OF_A_FEATURE), 0)  # imports the SQL parser
    rows = []
    for size in SIZES:
        text = large_spec(size)
        sound, broken = seconds_to_check(text, 0), seconds_to_check(text + "def broken(:\n", 1)
        each = f"{1000 * sound / size:.2f} ms"
        rows.append((f"{size:,}", f"{len(text.splitlines()):,}", f"{sound:.2f} s", each, f"{broken:.2f} s"))
    print_table(["Operations", "Lines", "Checked in", "For each", "With a syntax error"], rows)


if __name__ == "__main__":
    main()
