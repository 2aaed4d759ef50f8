"""What a document's structure settles, before any model reads it."""

import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from planroom.brief.headings import _roles, label_role
from planroom.brief.markup import as_seen
from planroom.brief.pieces import clauses, split_brief


def fates(text):
    return [(piece.fate, piece.text) for piece in split_brief(text)]


def wanted(text):
    return [text for fate, text in fates(text) if fate == "wanted"]


def test_a_sentence_counts_once_under_each_heading():
    rule = "Only a signed-in user may do this"
    assert wanted(f"## Edit\n\n{rule}. {rule}.\n\n## Delete\n\n{rule}.") == [rule, rule]


def test_a_sentence_stays_whole_however_it_starts():
    text = "Like a diary for Dr. Example in St. Louis. If it is late, say so. Not urgent. 可以导出报表。不需要登录"
    assert wanted(text) == [
        "Like a diary for Dr. Example in St. Louis",
        "If it is late, say so",
        "Not urgent",
        "可以导出报表",
        "不需要登录",
    ]
    assert clauses("Pay 1,000 (net, or gross), then: stop") == ["Pay 1,000 (net, or gross), ", "then: ", "stop"]
    assert clauses("Give one of [a, b], or stop") == ["Give one of [a, b], ", "or stop"]


@pytest.mark.parametrize(
    "heading",
    [
        "## Out of scope",
        "Out of scope\n---",
        "**Out of scope**",
        "__Non-goals:__",
        "Out of scope:",
        "OUT OF SCOPE",
        "### 4.2 🚫 Won't have",
        "## 不在范围内",
        "## Hors périmètre",
        "## Out of scope\n### Features",
    ],
)
@pytest.mark.parametrize("bullet", ["- ", "* ", "1. ", "• ", "    - ", "- [ ] "])
def test_a_heading_of_any_style_rules_out_what_stands_under_it(heading, bullet):
    text = f"A shop.\n\n{heading}\n\n{bullet}Payments\n{bullet}Mobile app\n\n# Features\n- Wishlist"
    assert fates(text) == [
        ("wanted", "A shop"),
        ("excluded", "Payments"),
        ("excluded", "Mobile app"),
        ("wanted", "Wishlist"),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## Exclusive member deals\n- Early access", ["Early access"]),
        ("## Features\n### Shopping cart\n### Team", ["Shopping cart", "Team"]),
        ("## Features\n### Team\n- Invite people", ["Invite people"]),
        ("Backlog\nDark mode\nsound", ["Backlog", "Dark mode", "sound"]),
        ("Team: can see the rota", ["Team: can see the rota"]),
        ("We need a site with a calendar and\nreminders.", ["We need a site with a calendar and reminders"]),
        ("Greet <name> by `GET /hi`", ["Greet <name> by `GET /hi`"]),
        ("- The export has:\n  - `date`\n  - `dog`", ["The export has: `date`, `dog`"]),
        ("Staff can:\n- open any of the lockers\n- leave", ["Staff can: open any of the lockers", "Staff can: leave"]),
        ("Round Invoice.Total, as os.DirFS does. Be brief", ["Round Invoice.Total, as os.DirFS does", "Be brief"]),
        ("Use http.server.Handler and csv. Be brief", ["Use http.server.Handler and csv", "Be brief"]),
        ("Sort them. Eg. Old ones go last", ["Sort them", "Eg. Old ones go last"]),
        ("- Sort by date\n- sort by date", ["Sort by date"]),
    ],
)
def test_in_doubt_it_is_wanted(text, expected):
    assert wanted(f"A shop.\n\n{text}") == ["A shop", *expected]


@pytest.mark.parametrize(
    "aside",
    [
        "```bash\ncargo run\n```",
        "> Should we use Java?",
        "[![CI](https://example.org/badge.svg)](https://example.org)",
        "- [Team](#team)",
        "https://example.org/guide",
        "<!-- a note to self -->",
        "## Team\n- Alex Example, product owner",
    ],
)
def test_an_aside_is_kept_as_context(aside):
    assert [fate for fate, _ in fates(f"A shop.\n\n{aside}")] == ["wanted", "context"]


def test_front_matter_and_mail_headers_are_context():
    assert fates("---\nauthor: Sam\n---\n# A shop") == [("context", "author: Sam"), ("wanted", "A shop")]
    assert fates("From: Sam <sam@example.com>\nSubject: a shop\n\nWith a cart.") == [
        ("context", "From: Sam <sam@example.com>"),
        ("wanted", "Subject: a shop"),
        ("wanted", "With a cart"),
    ]


def test_a_brief_that_is_all_quotation_is_wanted():
    assert fates("> A shop with a cart") == [("wanted", "A shop with a cart")]


def test_a_label_in_a_line_gives_each_thing_its_fate():
    assert fates("A shop. Out of scope: payments, reviews. Later: maps")[1:] == [
        ("excluded", "payments"),
        ("excluded", "reviews"),
        ("later", "maps"),
    ]


def test_priorities_come_from_tables_headings_and_notes():
    table = "| Need | Priority |\n|-|-|\n| Book | Must |\n| Log | Should |\n| Pay | Won't |"
    pieces = split_brief(f"{table}\n\n- Alerts (optional)\n\n## Nice to have\n- Photos\n## Roadmap (2031)\n- Maps")
    assert [(piece.text, piece.fate, piece.priority) for piece in pieces[1:]] == [
        ("Book | Must", "wanted", "must"),
        ("Log | Should", "wanted", "should"),
        ("Pay | Won't", "excluded", "must"),
        ("Alerts (optional)", "wanted", "could"),
        ("Photos", "wanted", "could"),
        ("Maps", "later", "must"),
    ]


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("- Borrow\n- ~~Pay a fine.~~\n- Return", "- Borrow\n- Return"),
        ("1. [x] **~~Pay~~**\n2. Return", "2. Return"),
        ("Hold ~~5~~3 tools, or <del>6</del> 4 <s>bits</s>.", "Hold 3 tools, or 4."),
        ("Hold 5\u03363 tools", "Hold 3 tools"),
        ("Borrow. ~~Pay a\nfine.~~ Return.", "Borrow.\nReturn."),
        ("| a | b |\n|-|-|\n| ~~c~~ | ~~d~~ |\n| e | ~~f~~g |", "| a | b |\n|-|-|\n| e | g |"),
        ("See ![](data:image/png;base64,AAAA) it", "See it"),
        ("See ![the list][a]\n\n[a]: data:image/svg+xml;charset=utf-8;base64,AAAA\n", "See ![the list]()\n\n"),
        ('<img src="data:image/png;base64,AAAA">See', "See"),
    ],
)
def test_struck_text_and_inline_pictures_are_taken_out(text, seen):
    assert as_seen(text) == seen


@pytest.mark.parametrize(
    "text", ["Write `~~a~~` for it", "```\n~~a~~\n```", "~~~\na\n~~~", "About ~5 to ~9", "a ~~b\n\nc~~", r"\~~a~~"]
)
def test_tildes_that_strike_nothing_stay(text):
    assert as_seen(text) == text


@pytest.mark.parametrize("line", ["Out of scope", "Out of scope:", "**Out of scope**", "NON-GOALS"])
@pytest.mark.parametrize(
    "text",
    [
        "Features\n- Borrow a tool.\n{}\n- Pay a fine.",
        "1. Borrow a tool\n{}\n2. Pay a fine",
        "•\xa0Borrow a tool\n{}\nPay a fine.",
        "| Need | Who |\n|-|-|\n| Borrow a tool | |\n{}\n- Pay a fine",
        "| Need | Who |\n|-|-|\n| Borrow a tool | |\n| {} | |\n| Pay a fine | |",
    ],
)
def test_a_heading_straight_after_a_list_or_in_a_table_is_a_heading(text, line):
    found = [pair for pair in fates(text.format(line)) if pair[0] != "context"]
    assert found == [("wanted", "Borrow a tool"), ("excluded", "Pay a fine")]


def test_a_wrapped_entry_stays_whole():
    assert wanted(
        "- Staff can see the\nbacklog\n- Members of the club can sign in with an account that they have at\nGoogle"
    ) == [
        "Staff can see the backlog",
        "Members of the club can sign in with an account that they have at Google",
    ]


def test_a_table_can_rule_out_a_column_or_a_row():
    expected = [("wanted", "Loans"), ("excluded", "Fines"), ("excluded", "Maps")]
    assert fates("| In scope | Out of scope |\n|-|-|\n| Loans | Fines |\n| | Maps |") == expected
    assert fates("A shop.\n\n| a | b |\n|-|-|\n| Out of scope | Maps |")[-1] == ("excluded", "Out of scope | Maps")


@pytest.mark.parametrize(
    "text",
    [
        "## Not for launch\n- Pay a fine\n## Features\n- Borrow",
        "**Not for launch**\n\nPay a fine.\n\n**Features**\n- Borrow",
        "Features\n- Borrow\nNot for launch\n- Pay a fine",
        "Features\nBorrow.\nNot for launch\nPay a fine.",
        "Not for launch\n- Pay a fine\n\nBorrow.",
        "- Not for launch\n  - Pay a fine\n- Borrow",
    ],
)
def test_a_piece_knows_the_unknown_headings_above_it(text):
    headings = {piece.text: piece.headings for piece in split_brief(f"A shop.\n\n{text}")}
    assert (headings["Pay a fine"], headings["Borrow"]) == (("Not for launch",), ())


def test_an_unknown_plain_heading_ends_a_known_one():
    assert fates("Out of scope\n- Fines\nReports\n- Loans by month") == [
        ("excluded", "Fines"),
        ("wanted", "Loans by month"),
    ]


def test_every_listed_heading_can_match():
    assert [heading for heading, role in _roles().items() if label_role(heading) != role] == []


OPENINGS = ["", "", "# ", "## ", "- ", "  - ", "1. ", "> ", "    ", "**", "| ", "Later: ", "If ", "No ", "<p>", "["]
ENDINGS = ["", ".", ":", "**", " |", " (optional)", "](x)", "</p>"]
BETWEEN = ["\n", "\n\n", " ", "\n```\n", "\n---\n", "\n## Out of scope\n", "\n## Team\n", "\n|-|\n", "\n- Features:\n"]


@given(st.lists(st.tuples(*map(st.sampled_from, (OPENINGS, ENDINGS, BETWEEN))), min_size=1, max_size=10))
@example([("", "", "\n"), ("# ", "", "\n"), ("Later: ", "", "\n")])
def test_no_word_is_lost(lines):
    text = "".join(f"{start}word{number}q{end}{gap}" for number, (start, end, gap) in enumerate(lines))
    shown = " ".join(f"{piece.section} {piece.text}" for piece in split_brief(text))
    assert set(re.findall(r"word\d+q", shown)) == set(re.findall(r"word\d+q", text))
