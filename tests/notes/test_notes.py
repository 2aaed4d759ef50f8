import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from planroom.notes.library import is_known_package, notes_in, with_own
from tests.support.command import record
from tests.support.replies import CONCERNS, DECISIONS, PRODUCT, STACK, about_each, said

TEAM = """when = "it shows a price"
packages = { Python = ["acme-money"] }

[[questions]]
ask = "Which café's tax applies?"
usually = "That of the buyer's land."
"""
ALWAYS = '[[questions]]\nask = "Where do its logs go?"\n'


def folder_of(**notes):
    Path("notes").mkdir()
    for name, text in notes.items():
        Path("notes", f"{name}.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return Path("notes")


def picking(*concerns):
    def word(asked):
        is_picked = any(when[1:] in asked for when in concerns)
        return str(is_picked) if "True or false" in asked else "yes" if is_picked else "no"

    return about_each(word)


def test_each_of_planrooms_notes_has_its_own_concern_and_questions_with_answers(all_notes):
    all_notes()
    notes = with_own()
    questions = [each for note in notes for each in note.questions]
    assert len({note.when for note in notes if note.when}) == len(notes) >= 30
    assert len({each.ask for each in questions}) == len(questions)
    assert all(each.ask.endswith("?") and each.usually for each in questions)


@pytest.mark.parametrize("billions", [3, 30])
def test_the_model_is_asked_about_every_note_and_no_word_of_the_idea_picks_one(all_notes, queue, planroom, billions):
    all_notes()
    queue.billions = billions
    queue.always(CONCERNS, picking())
    queue.always(PRODUCT, said(kind="bot or background job"))  # a kind that brings no note
    assert planroom("plan", "Search uploads for money on a schedule", "--out", "run").code == 0
    asked = [note.when for call in queue.asked(CONCERNS) for note in with_own() if note.when in call.prompt]
    assert (asked, record().plan.concerns, queue.asked(DECISIONS)) == ([note.when for note in with_own()], [], [])


@pytest.mark.parametrize("billions", [3, 8, 30])
def test_only_a_picked_notes_questions_are_asked_and_no_answer_is_pasted_in(queue, planroom, billions):
    other, picked = with_own()
    queue.billions, questions = billions, picked.questions[: {3: 2, 8: 1}.get(billions)]
    queue.always(CONCERNS, picking(picked.when))
    skipped = picked.questions[1].ask
    queue.always(DECISIONS, about_each(lambda asked: {"answer": "skip" if skipped in asked else "At nine."}))
    assert planroom("--out", "run").code == 0
    plan, sent = record().plan, "\n".join(call.text for call in queue.calls)
    assert all(each.ask in sent and each.usually in sent for each in questions)
    assert not any(each.ask in sent for each in other.questions)
    settled = [each for each in plan.decisions if each.concern == picked.name]
    assert [each.question for each in settled] == [each.ask for at, each in enumerate(questions) if at != 1]
    assert (plan.concerns, settled[0].answer) == ([picked.name], "At nine.")
    assert not any(each.usually in Path("run/plan.json").read_text() for each in picked.questions)


def test_with_many_notes_each_gives_its_first_questions_and_a_standing_one_all(all_notes, queue, planroom):
    all_notes()
    queue.billions, picked = 3, [note for note in with_own() if len(note.questions) > 2][:4]
    queue.on(PRODUCT, said(kind="bot or background job"))
    queue.always(CONCERNS, picking(*(note.when for note in picked)))
    standing = "".join(f'[[questions]]\nask = "Where does log {number} go?"\n' for number in range(4))
    planroom("plan", "A till", "--notes", folder_of(logs=standing), "--out", "run")
    settled = Counter(each.concern for each in record().plan.decisions)
    assert (settled["logs"], [settled[note.name] for note in picked]) == (4, [2, 1, 1, 1])


def test_a_question_that_the_model_cannot_settle_does_not_get_the_usual_answer(queue, planroom):
    queue.always(DECISIONS, "I would rather not.")
    planroom("--out", "run")
    assert (record().plan.concerns, [each for each in record().plan.decisions if each.concern]) == (["accounts"], [])


def test_a_teams_notes_join_in_and_one_with_no_when_always_applies(queue, planroom):
    queue.always(CONCERNS, picking("it shows a price"))
    assert planroom("plan", "A till", "--notes", folder_of(prices=TEAM, logs=ALWAYS), "--out", "run").code == 0
    assert [(each.concern, each.question) for each in record().plan.decisions if each.concern] == [
        ("logs", "Where do its logs go?"),
        ("prices", "Which café's tax applies?"),
    ]
    assert (len(queue.asked(CONCERNS)), "acme-money" in queue.asked(STACK)[0].prompt) == (3, True)


def test_a_run_keeps_its_notes_after_their_folder_is_gone(queue, planroom):
    planroom("plan", "A till", "--notes", folder_of(logs=ALWAYS), "--out", "run")
    shutil.rmtree("notes")
    assert planroom("rewind", "run", "2", "--out", "fork").code == 0
    assert record("fork").plan.concerns == ["logs"]
    journal = Path("run/events.jsonl")
    journal.write_text(journal.read_text().replace('"ask"', '"asked"', 1))
    result = planroom("rewind", "run", "2")
    assert (result.code, "Mend the notes in the journal" in result.err) == (2, True)


def test_a_teams_note_replaces_planrooms_of_the_same_name():
    notes = with_own(notes_in(folder_of(accounts=TEAM)))
    assert (notes[0].name, notes[0].when) == ("accounts", "it shows a price")
    assert [is_known_package(name, notes) for name in ("ACME-money", "sqlite3", "quickthing")] == [True, True, False]


@pytest.mark.parametrize("name", ["uvicorn", "Uvicorn", "PyJWT", "serde", "net/http", "FastAPI", "asyncio"])
def test_a_well_known_package_needs_no_note(name):
    assert is_known_package(name, [])


def test_a_known_name_vouches_for_its_version_and_for_nothing_that_only_contains_it():
    names = ["PostgreSQL 16", "postgres", "swift", "Flask-Anything", "django-made-up", "16"]
    assert [is_known_package(name, []) for name in names] == [True] * 3 + [False] * 3


@pytest.mark.parametrize("saved", [TEAM.encode("utf-8-sig"), TEAM.encode("utf-16"), TEAM.replace("\n", "\r\n")])
def test_a_note_is_read_however_an_editor_saved_it(saved):
    plain, other = notes_in(folder_of(a=TEAM, b=saved))
    assert other.model_copy(update={"name": "a"}) == plain


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TEAM.replace('price"', "price"), "not valid TOML.*line 1"),
        (TEAM.replace("usually", "usualy"), "usualy is not a known field"),
        (TEAM.replace("[[questions]]", "[questions]"), "questions"),
        (TEAM.replace("Which café's tax applies?", " "), "ask"),
        ('when = "it rains"', "questions is missing"),
        ("when = " + "[" * 2000, "nested too deeply"),
    ],
    ids=lambda value: re.sub(r"\W+", " ", value)[-20:],
)
def test_a_bad_note_is_named_before_any_model_is_asked(server, planroom, text, words):
    result = planroom("plan", "A till", "--notes", folder_of(prices=text), "--out", "run")
    assert (result.code, server.requests, Path("run").exists()) == (2, [], False)
    assert re.search(f"prices.toml.*{words}", " ".join(result.err.split()))


@pytest.mark.parametrize("given", ["missing", "notes", "notes/.hidden.toml"])
def test_a_folder_with_no_note_is_refused(planroom, given):
    folder_of(**{".hidden": TEAM})
    result = planroom("plan", "A till", "--notes", given)
    assert (result.code, "not a folder with .toml files" in " ".join(result.err.split())) == (2, True)
