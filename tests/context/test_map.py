import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from planroom.context import store
from planroom.llm.budget import estimate

IDEA = "Give a discount on each invoice"
SHOP = {
    "shop/billing.py": "from shop.money import settle\n\n\nclass Invoice:\n    def total(self, *,  net=True):\n"
    "        return settle(self.lines)  # before any discount\n",
    "shop/money.py": "def unrelated():\n    pass\n\n\ndef settle(amounts: list[int]) -> int:\n"
    "    return sum(amounts)\n",
    "shop/reports.py": "from shop import billing\n\n\ndef monthly(rows):\n    return [row.total() for row in rows]\n",
    "tests/test_billing.py": "def test_invoice_discount():\n    assert Invoice().total() == 0  # invoice discount\n",
    **{f"other/part{n}.py": f"def job{n}():\n    return {n}\n" for n in range(40)},
}


def answer(index, *requests, tokens=2000):
    return "\n".join(index.survey(IDEA, estimate).answers(requests, tokens))


def test_the_map_has_first_lines_as_written_and_follows_references_both_ways(indexed):
    survey = indexed(SHOP).survey(IDEA, estimate)
    lines = survey.map(600).splitlines()
    assert lines[1:4] == ["shop/billing.py", " 4: class Invoice:", "  5: def total(self, *,  net=True):"]
    assert {" 5: def settle(amounts: list[int]) -> int:", " 4: def monthly(rows):"} <= set(lines)
    assert set(survey.ranking.best_files()[:4]) == {name for name in SHOP if not name.startswith("other")}


def test_the_map_shows_the_line_for_which_a_definition_is_ranked_and_puts_inner_tests_last(indexed):
    code = "fn run() {\n    start();\n    invoice.discount(); // token: hunter22\n}\n"
    tests = "mod tests {\n    fn invoice_discount() {}\n}\n"
    survey = indexed({"a.rs": code + tests}).survey(IDEA, estimate)
    assert "\n 1: fn run() {\n  3: invoice.discount(); // token: (hidden)\n" in survey.map(600)
    assert survey.ranking.best_places()[0].definition.name == "run"


def test_a_common_name_leads_only_to_the_file_that_is_imported(indexed):
    namesakes = {f"app{n}/rounding.py": "def settle(x):\n    pass\n" for n in range(9)}
    shown = answer(indexed(SHOP | namesakes), "Invoice.total")
    assert "It uses:\n shop/money.py:5: def settle(amounts: list[int]) -> int:\nIt is used by:" in shown


def test_a_namesake_is_not_taken_for_a_use(indexed):
    texts = {
        "feed/a.go": "package feed\ntype Feed struct {\n\tTitle string\n}\nfunc parseRow() {}\n",
        "view/b.go": "package view\nfunc show(f feed.Feed) { f.Title() }\n",
        **{f"user/c{n}.go": "package user\nfunc greet(u User) { u.Title() }\n" for n in range(5)},
        "csv/d.go": "package csv\nfunc parseRow() {}\nfunc load() { parseRow() }\n",
    }
    shown = answer(indexed(texts), "Feed.Title", "feed/a.go:parseRow")
    assert ["show(" in shown, "user/" in shown, "load(" in shown] == [True, False, False]


def test_a_search_for_signs_finds_nothing_that_is_hidden(indexed):
    assert "a.py" not in answer(indexed({"a.py": 'invoice_password = "%2#"\n'}), "%2#")


def test_of_many_definitions_with_one_name_the_one_that_bears_on_the_change_comes_first(indexed):
    namesakes = {f"app{n}/sums.py": "def total():\n    pass\n" for n in range(9)}
    assert answer(indexed(SHOP | namesakes), "total").startswith("--- shop/billing.py\n")


def test_an_idea_with_no_word_of_the_codes_still_gets_a_map(indexed):
    assert "def job0():" in indexed(SHOP).survey("给每张发票打折", estimate).map(600)


@pytest.mark.parametrize(
    ("request_", "shown"),
    [
        ("shop/money.py", "--- shop/money.py\n[lines 1-6]\ndef unrelated():"),
        ("./money.py:settle", "--- shop/money.py\n[lines 5-6]\ndef settle"),
        ("`settle()`", "return sum(amounts)\nIt is used by:\n shop/billing.py:5: def total"),
        ("shop/billing.py::Invoice::total", "[lines 5-6]\ndef total"),
        ("shop/money.py:Settle", "--- shop/money.py\n[lines 5-6]\ndef settle"),
        ("shop/money.py:5", "--- shop/money.py\n[lines 5-6]\ndef settle"),
        ("shop/money.py:1-2", "[lines 1-2]\ndef unrelated():\n    pass"),
        ("shop/", "--- shop/\nbilling.py, money.py, reports.py"),
        ("monthly rows", "--- search for monthly rows\nshop/reports.py\n 4: def monthly(rows):"),
        ("shop/billing.py:settle", "it does not define settle. See shop/money.py."),
        ("src/money.py", "no such file was read. Did you mean shop/money.py?"),
        ("*,", "--- search for *,:\n shop/billing.py:5: def total"),
        ("zebra", "nothing more was found for it."),
    ],
)
def test_the_architect_may_ask_for(indexed, request_, shown):
    assert shown in answer(indexed(SHOP), request_)


def test_no_request_reaches_a_file_that_was_skipped_or_not_named(indexed):
    texts = {
        "src/a.py": "a = 1",
        "src/.env": "A hunter",
        "src/.gitignore": "b.py",
        "src/b.py": "hunter = 1",
        "c.py": "hunter = 1",
    }
    index = indexed(texts, "src")
    paths = ["src/.env", "src/b.py", "c.py", "src/../c.py", os.path.abspath("project/c.py"), "src/b.py:1-5"]
    assert "hunter" not in answer(index, *paths)
    Path("project/src/a.py").unlink()
    Path("project/src/a.py").symlink_to("b.py")
    assert "hunter" not in answer(index, "src/a.py")


def test_a_long_file_comes_as_what_bears_on_the_change_and_nothing_comes_twice(indexed):
    jobs = [f"def job{n}():\n    return compute({n})\n\n" for n in range(300)]
    jobs[200] = "def apply():\n    return invoice.discount\n\n"
    first, again = indexed({"a.py": "".join(jobs)}).survey(IDEA, estimate).answers(["a.py", "a.py:601-602"], 450)
    assert first.startswith("--- a.py, in part\n")
    assert "return invoice.discount" in first
    assert again == "--- a.py:601-602: it is shown above."


def test_a_long_file_gives_its_code_before_its_inner_tests(indexed):
    tests = "".join(f"    fn invoice_discount_{n}() {{\n        check();\n    }}\n" for n in range(40))
    index = indexed({"a.rs": f"fn apply() {{\n    invoice();\n}}\nmod tests {{\n{tests}}}\n"})
    assert "fn apply() {\n    invoice();" in answer(index, "a.rs", tokens=90)


def test_no_answer_is_over_its_budget(indexed):
    index = indexed(SHOP | {"empty.py": "", "wide.md": "invoice " * 9000})
    pieces = st.sampled_from(
        [*[*SHOP][:5], "empty.py", "wide.md", "other", "total", ":", "/", " ", "-", "0", "99", "é", "."]
    )

    @settings(max_examples=60)
    @given(st.lists(st.lists(pieces, max_size=4).map("".join), max_size=6), st.integers(0, 900))
    @example(["", "empty.py:7", ":", "wide.md"], 300)
    def holds(requests, tokens):
        assert sum(map(estimate, index.survey(IDEA, estimate).answers(requests, tokens))) <= tokens

    holds()
    assert estimate(index.survey(IDEA, estimate).map(300)) <= 300


def test_a_notebook_with_large_pictures_is_mapped_by_its_cells(indexed):
    picture = "iVBORw0K" * 200_000
    cells = [
        {"cell_type": "markdown", "source": f"Invoices ![](data:image/png;base64,{picture})"},
        {"cell_type": "code", "source": ["%%time\n", "def discount(frame,  rate=0.1):\n", "    pass"]},
        {"cell_type": "code", "source": "plot()", "outputs": [{"data": {"image/png": picture}}]},
    ]
    index = indexed({"sales.ipynb": json.dumps({"cells": cells})})
    assert " 5 (cell 2): def discount(frame,  rate=0.1):" in index.survey(IDEA, estimate).map(600)
    assert "# %% cell 1 [md]\nInvoices ![](picture)\n# %% cell 2\n%%time" in answer(index, "sales.ipynb")
    assert (index.codebase().stack, index.skipped) == (["Python"], [])


def test_generated_and_vendored_code_is_marked_and_ranked_last(indexed):
    rival = "def invoice_discount():\n    pass\n"
    texts = {
        "gen.py": f"# Code generated by a tool. DO NOT EDIT.\n{rival}",
        "a_pb2.py": rival,
        "api/client.py": rival,
        "third_party/x.py": rival,
        "vendor/ours.py": "a = 1",
        "maker.py": 'HEAD = "Code generated by a tool. DO NOT EDIT."',
        "go/vendor/modules.txt": "",
        ".gitattributes": "api/** linguist-generated\nvendor/** -linguist-vendored\n",
    }
    index = indexed(SHOP | texts)
    assert index.skipped == [
        "Skipped as installed or generated: go/vendor/.",
        "Ranked last, as generated or vendored: a_pb2.py, gen.py, api/client.py, third_party/x.py.",
    ]
    assert index.survey(IDEA, estimate).ranking.best_files()[0] == "shop/billing.py"
    assert answer(index, "gen.py").startswith("--- gen.py (generated)\n")
    assert indexed({}, "third_party").look_at("third_party/x.py", []).origin == "own"


def test_a_submodule_is_read_and_one_that_is_absent_is_named(indexed):
    modules = '[submodule "a"]\n\tpath = libs/a\n\turl = https://u:hunter@h/a\n[submodule "b"]\n\tpath = libs/b\n'
    index = indexed({".gitmodules": modules, "libs/a/.git": "gitdir: ../gone", "libs/a/x.py": "def f(): pass"})
    assert index.skipped == ["Submodules that are not checked out: libs/b/."]
    assert answer(index, "libs/a/x.py") == "--- libs/a/x.py (in a submodule)\n1: def f(): pass"
    assert "hunter" not in answer(index, ".gitmodules")


def test_a_python_file_is_noted_with_the_names_that_it_imports(indexed):
    text = "import os.path, a as b\nfrom .c import (d, e as f)\nif d:\n    from g.h import i\n"
    assert indexed({"x.py": text}).look_at("x.py", []).imports == ["os", "b", "d", "f", "i"]


def test_only_changed_files_are_read_again(indexed, monkeypatch):
    indexed(SHOP)
    names, read = [], store.read
    monkeypatch.setattr(store, "read", lambda base, name: names.append(name) or read(base, name))
    Path("project/shop/billing.py").unlink()
    index = indexed({"other/part7.py": "def invoice_discount():\n    pass\n"})
    assert names == ["other/part7.py"]
    best = index.survey(IDEA, estimate).ranking.best_files()
    assert (best[0], "shop/billing.py" in best) == ("other/part7.py", False)


def test_the_cache_holds_no_word_of_the_project(indexed):
    answer(indexed({"hunter.py": 'PASSWORD = "hunter"\ndef hunter(): pass'}), "hunter.py")
    (kept,) = Path(".cache/planroom/maps").iterdir()
    assert (b"hunter" in kept.read_bytes(), kept.stat().st_mode & 0o077) == (False, 0)


@pytest.mark.parametrize("trouble", ["damaged", "busy", "not a folder"])
def test_a_cache_that_cannot_be_used_changes_nothing(indexed, trouble, monkeypatch):
    monkeypatch.setattr(store, "_WAIT_SECONDS", 0)
    expected = indexed(SHOP).survey(IDEA, estimate).map(600)
    (kept,) = Path(".cache/planroom/maps").iterdir()
    with closing(sqlite3.connect(kept)) as other:
        if trouble == "busy":
            other.execute("BEGIN EXCLUSIVE")
        elif trouble == "damaged":
            kept.write_bytes(b"x" * 5000)
        else:
            kept.parent.rename("moved")
            kept.parent.touch()
        assert indexed({}).survey(IDEA, estimate).map(600) == expected
