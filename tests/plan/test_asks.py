import pytest
from hypothesis import given
from hypothesis import strategies as st

from planroom.plan.asks import clauses, excluded_subject, split_idea
from planroom.plan.words import language_of
from planroom.ui.keyboard import DEFAULT_IDEA


def asks(text, **options):
    return [(piece.kind, piece.text) for piece in split_idea(text, **options)]


def test_a_sentence_stays_whole_and_its_clauses_add_up_to_it():
    assert asks(f"{DEFAULT_IDEA}. If it is late, say so.") == [
        ("unsorted", DEFAULT_IDEA),
        ("unsorted", "If it is late, say so"),
    ]
    assert clauses("Pay 1,000 (net, or gross), then: stop") == ["Pay 1,000 (net, or gross), ", "then: ", "stop"]


def test_a_rambling_paragraph():
    idea = (
        "So I want a thing for my recipes. It should scale the amounts, oh and it must run offline. "
        "Use Flask and Postgres, but no mobile app for now. Sharing would be nice."
    )
    assert asks(idea) == [
        ("unsorted", "I want a thing for my recipes"),
        ("unsorted", "It should scale the amounts, oh and it must run offline"),
        ("technology", "Flask"),
        ("technology", "Postgres"),
        ("exclusion", "no mobile app for now"),
        ("unsorted", "Sharing would be nice"),
    ]
    assert split_idea(idea)[-1].optional


def test_a_bulleted_brief():
    idea = (
        "# Shelf\n\nFeatures:\n- User can add a book by its\n  ISBN\n- User can log in without a password\n\n"
        "Constraints:\n* Pages load in a second\n\n## Out of scope\n1. Payments"
    )
    assert asks(idea) == [
        ("story", "User can add a book by its ISBN"),
        ("story", "User can log in without a password"),
        ("constraint", "Pages load in a second"),
        ("exclusion", "Payments"),
    ]


@pytest.mark.parametrize(
    ("idea", "language", "excluded"),
    [
        (
            "Una aplicación de recetas con búsqueda, favoritos y listas de la compra, sin anuncios",
            "Spanish",
            "anuncios",
        ),
        ("Eine App für den Verein mit Kalender und Kasse, keine Werbung", "German", "Werbung"),
        ("一个记账应用，可以导出报表。不需要登录", "Chinese", "登录"),
    ],
)
def test_an_idea_in_another_language(idea, language, excluded):
    assert language_of(idea) == language
    assert [excluded_subject(text) for kind, text in asks(idea) if kind == "exclusion"] == [excluded]
    assert all(text in idea for _, text in asks(idea))


@pytest.mark.parametrize(
    "idea", ["An app to learn Python", "A tracker that lets me go hiking", "A viewer for databases such as MySQL"]
)
def test_a_technology_that_is_only_mentioned_is_not_the_stack(idea):
    assert asks(idea) == [("unsorted", idea)]


def test_a_change_request():
    found = asks("use PostgreSQL, drop notifications", is_change=True)
    assert found == [("technology", "PostgreSQL"), ("exclusion", "drop notifications")]


@given(st.lists(st.sampled_from([*"ab ,.:-#\n(", "no ", "with ", "Go", "語"]), max_size=60).map("".join))
def test_any_idea_has_something_to_build(text):
    assert {"unsorted", "feature", "story"} & {piece.kind for piece in split_idea(f"x{text}")}
