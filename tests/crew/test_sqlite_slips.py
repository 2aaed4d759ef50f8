import ast
import sqlite3
from contextlib import closing
from textwrap import indent

import pytest

from planroom.crew.sqlite_slips import mend

QUERY = "\"SELECT km FROM trips WHERE car = :car AND at != '12:30'\""


def mended(body):
    tree = ast.parse(f"def km_of(db, car):\n{indent(body, '    ')}")
    mend(tree.body[0], ["db", "car"])
    return ast.unparse(tree)


@pytest.mark.parametrize(
    "body",
    [
        f"return db.execute({QUERY}).fetchone()[0]",
        f"db.execute({QUERY}, [car])\nreturn db.fetchone()[0]",
        f"if car:\n    db.execute({QUERY})\n    rows = db.fetchall()\nreturn sum(row.km for row in rows)",
        f"for row in db.execute({QUERY}):\n    return row.km.real",
        f"row = db.execute({QUERY}).fetchone()\nreturn row.km if row.keys() else 0",
    ],
)
def test_a_function_with_a_usual_slip_gives_its_result(body):
    names = {}
    exec(mended(body), names)
    with closing(sqlite3.connect(":memory:")) as db:
        db.row_factory = sqlite3.Row
        db.executescript("CREATE TABLE trips (car, km, at); INSERT INTO trips VALUES ('A', 5, ''), ('B', 7, '')")
        assert names["km_of"](db, "B") == 7


@pytest.mark.parametrize(
    "body",
    [
        "return db.execute('SELECT :car', {'car': car.upper()}).fetchone()",
        "day = db.execute('SELECT at FROM trips').fetchone()\nday = day[0]\nreturn day.year",
        "db.execute('DELETE FROM trips')\nreturn db.total_changes",
    ],
)
def test_code_that_is_right_stays_as_it_is(body):
    assert mended(body) == f"def km_of(db, car):\n{indent(body, '    ')}"
