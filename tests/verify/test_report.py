"""What a run says to people and to CI."""

import os
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.projects import PRIVATE_NOTES
from tests.verify.services import Notes, serving, write_spec

SPEC = f'''{PRIVATE_NOTES}
def test_notes_are_private():
    ann, bob = user(), user()
    note = ann.create_note(text="it's <mine>\\x07", stars=1, slug="a")
    with raises(Forbidden):
        bob.update_note(note_id=note.id, text="$(touch PLANTED) '")

def test_it_is_quick():
    """It answers at once."""
'''


@pytest.fixture
def service():
    service = Notes("no owner check on PATCH")
    with serving(service) as service.url:
        yield service


@pytest.fixture
def verify(planroom, service):
    return lambda *flags: planroom("verify", write_spec(SPEC), "--url", service.url, *flags)


def test_a_failure_has_its_line_its_request_and_both_answers_and_no_token(verify, service):
    result = verify("-k", "notes_are_private", "--junit", "out.xml")
    for words in (
        "(spec.py:23)",
        "request:  PATCH /notes/102 {",
        "expected: 403 forbidden",
        'actual:   200 {"id": 102',
    ):
        assert words in result.out
    everything = result.out + result.err + Path("out.xml").read_text()
    assert [token for token in service.tokens if token[:8] in everything] == []


def test_a_token_in_a_wrong_answer_is_hidden(planroom):
    service = Notes()

    def answer(request):
        status, value = service(request)
        return status, value | ({"expires_at": "never"} if "token" in value else {})

    with serving(answer) as url:
        out = planroom("verify", write_spec(SPEC), "--url", url, "-k", "log_in_succeeds").out
    [token] = service.tokens
    assert (token[:8] in out, '"token": "[hidden]"' in out) == (False, True)


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_curl_line_repeats_the_request(verify, service):
    [failure] = verify("-k", "notes_are_private", "--json").json["scenarios"]
    service.notes[102]["text"] = "mended"
    variables = {"PATH": os.environ["PATH"], "TOKEN": [*service.tokens][1]}
    subprocess.run(["sh", "-c", failure["repeat"]], env=variables, capture_output=True, check=True)
    assert (service.notes[102]["text"], Path("PLANTED").exists()) == ("$(touch PLANTED) '", False)
    assert failure["token"].startswith("$TOKEN is bob's, from: curl")


def test_junit_has_each_scenario(verify):
    verify("-k", "TC-", "-k", "log_in_succeeds", "--junit", "reports/out.xml")
    suite = ElementTree.parse("reports/out.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["3", "1", "0", "1"]
    assert [[inner.tag for inner in case] for case in suite] == [["failure"], ["skipped"], []]
    assert (suite[0].get("line"), "curl" in suite[0][0].text) == ("23", True)


def test_junit_never_keeps_an_earlier_success_or_replaces_another_file(verify, planroom, dead_url):
    assert verify("-k", "log_in_succeeds", "--junit", "out.xml").code == 0
    assert planroom("verify", "spec.py", "--url", dead_url, "--junit", "out.xml").code == 2
    assert ElementTree.parse("out.xml").getroot().get("errors") == "1"
    assert (verify("--junit", "spec.py").code, Path("spec.py").read_text()) == (2, SPEC)


@pytest.mark.parametrize(
    ("words", "chosen", "code"),
    [
        ("st-003-1", ["ST-003-1"], 0),
        ("log_in and not password and not token", ["ST-002-1", "ST-002-3", "ST-002-5"], 0),
        ("is quick", ["TC-002"], 3),
        ("nothing like it", [], 3),
    ],
)
def test_k_picks_scenarios_and_a_run_in_which_none_passes_fails(verify, words, chosen, code):
    result = verify("-k", words, "--json")
    assert (result.code, [each["id"] for each in result.json["scenarios"]]) == (code, chosen)


def test_a_whole_id_picks_no_longer_one(verify):
    assert [each["id"] for each in verify("-k", "ST-004-1", "--json").json["scenarios"]] == ["ST-004-1"]


def test_a_bare_verify_finds_the_spec_from_a_folder_of_the_project(planroom, service, monkeypatch):
    write_spec(SPEC)
    Path("src").mkdir()
    monkeypatch.chdir("src")
    result = planroom("verify", "--url", service.url, "-k", "log_in_succeeds")
    assert (result.code, "Using the spec: ../spec.py" in result.err) == (0, True)
