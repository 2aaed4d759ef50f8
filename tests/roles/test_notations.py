"""SQL, signatures and arithmetic, as models write them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planroom.plan import notation
from planroom.roles.arithmetic import compute
from planroom.roles.ddl import read_table
from planroom.roles.signatures import read_input
from planroom.roles.statements import read_statement


@pytest.mark.parametrize(
    ("name", "sql", "effect", "table", "given"),
    [
        ("add", "INSERT INTO Note (title, done) VALUES (?, FALSE)", "create", "notes", ["title"]),
        ("add", "INSERT INTO notes (title) VALUES ('Milk');", "create", "notes", ["title"]),
        ("add", "INSERT INTO notes (title, code) VALUES (?, ?) RETURNING code", "create", "notes", ["title"]),
        ("all", "SELECT * FROM notes WHERE user_id = ? ORDER BY id", "list", "notes", []),
        ("by_tag", "SELECT * FROM notes WHERE tag = :tag", "list", "notes", ["tag"]),
        ("one", "SELECT * FROM `notes` WHERE id = ?", "read", "notes", []),
        ("late", "SELECT * FROM notes WHERE due < ?", "custom", "notes", []),
        ("total", "SELECT COUNT(*) FROM notes", "custom", "notes", []),
        ("edit", "UPDATE notes SET title = ? WHERE id = ?", "update", "notes", ["title"]),
        ("finish", "UPDATE notes SET done = TRUE WHERE id = ?", "custom", "notes", []),
        ("drop", "DELETE FROM notes WHERE id = ?", "delete", "notes", []),
        ("clear", "DELETE FROM notes WHERE done = 1", "custom", "notes", []),
        ("wipe", "DELETE FROM notes", "custom", "notes", []),
        ("join_us", "INSERT INTO users (email, password) VALUES (?, ?)", "register", "", []),
        ("enter", "SELECT * FROM users WHERE email = ? AND password = ?", "login", "", []),
        ("reset", "UPDATE users SET password = ? WHERE id = ?", "custom", "users", ["password"]),
        ("make", "CREATE TABLE decks (name TEXT)", "create", "decks", []),
        ("log_out", "", "logout", "", []),
        ("convert", "none needed", "custom", "", []),
    ],
)
def test_a_statement_shows_its_effect(name, sql, effect, table, given):
    found = read_statement(name, sql)
    assert (found.effect, found.table, found.given) == (effect, table, given)


def test_columns_in_any_dialect_and_beside_a_broken_one():
    lines = """id INT AUTO_INCREMENT PRIMARY KEY,
        roomId INT NOT NULL
        broken TEXT CHECK ((
        size ENUM('s', 'l') DEFAULT 's'
        price DECIMAL(6, 2) CHECK (price > 0 AND price <= 900)
        paid BOOLEAN DEFAULT 0 -- a comment
        first DATE
        last DATE CHECK (last > first)
        made TIMESTAMP DEFAULT CURRENT_TIMESTAMP
        FOREIGN KEY (roomId) REFERENCES room(id)
        UNIQUE (roomId, first)"""
    table = read_table("stays", lines.splitlines())
    assert [" ".join([notation.typed(c), *notation.limits(c)]) for c in table.columns.values()] == [
        "id: int",
        "room_id: int",
        'size: "s" | "l" = "s"',
        "price?: float > 0 <= 900",
        "paid: bool = false",
        "first?: date",
        "last?: date",
        "made: datetime",
    ]
    assert (table.name, table.keys, table.unique_together) == ("stays", {"room_id": "rooms"}, [["room_id", "first"]])
    assert [(pair.first, pair.second, pair.may_equal) for pair in table.orderings] == [("first", "last", False)]


WORDS = "CREATE TABLE t ( ) a b , INT CHECK > IN = ? 1 'x' DEFAULT UNIQUE PRIMARY KEY FOREIGN REFERENCES".split()
WORDS += "SELECT * FROM WHERE INSERT INTO VALUES UPDATE SET DELETE AND ;".split()


@given(
    st.sampled_from(["", "a INT", "INSERT INTO t", "UPDATE t SET", "SELECT * FROM t"]),
    st.lists(st.sampled_from(WORDS), max_size=8),
)
def test_any_sql_gives_a_reading(opening, words):
    sql = " ".join([opening, *words])
    assert "z" in read_table("t", ["z TEXT", sql]).columns
    assert read_statement("run", sql).effect in ("create", "list", "read", "update", "delete", "custom")


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ("dryRun: Boolean = True", "dry_run: bool = true"),
        ("top: int = 10", "top: int = 10"),
        ("top: int = many", "top?: int"),
        ("today: date", "today?: date"),
        ("class: string", "value_class: str"),
    ],
)
def test_an_input(text, typed):
    assert notation.typed(read_input(text)) == typed


def test_code_does_the_arithmetic():
    assert (compute("1 * 3600 + 30 * 60"), compute("90 - (90 + 30) / 2"), compute("-0.1 - 0.2")) == (5400, 30, -0.3)


@pytest.mark.parametrize("text", ["1 / 0", "9 ** 9 ** 9", "__import__('os')", "1 +", "1e308 * 10"])
def test_anything_but_arithmetic_is_refused(text):
    with pytest.raises(ValueError, match=r"^it"):
        compute(text)
