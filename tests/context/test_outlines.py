import json

import pytest

from planroom.context.notebooks import as_script
from planroom.context.outlines import outline_of

# A file, all that it defines, and a definition with a name that it uses.
LANGUAGES = [
    (
        "a.py",
        "RATE = 2\n@d\nclass A:\n    n: int = 0\n    def m(self):\n        self.x = y = tax()\n        self.x = 1\n",
        "RATE A A.n A.m A.x",
        "A.m:tax",
    ),
    (
        "a.ts",
        "export const f = () => { const y = tax() }\nexport const N = 1\ninterface I { p: string }\nenum E { X }\n"
        "class A { #q = 1; m() {} }\n",
        "f N I I.p E E.X A A.q A.m",
        "f:tax",
    ),
    ("a.js", "function A () {}\nA.prototype.m = function () { return <p>{tax()}</p> }\n", "A A.m", "A.m:tax"),
    ("a.vue", "<p>def x</p>\n<script setup>\nfunction m() { tax() }\n</script>\n", "m", "m:tax"),
    (
        "a.go",
        "package a\nconst N = 1\ntype S struct { f int }\nfunc (s *S) M() { var y = p.Tax() }\n",
        "N S S.f S.M",
        "S.M:Tax",
    ),
    (
        "a.rs",
        "enum E { X }\nstruct S { f: u8 }\nimpl<T> T for S<T> { fn m() { tax() } }\n",
        "E E.X S S.f S S.m",
        "S.m:tax",
    ),
    (
        "A.java",
        "class A { int f; @Override\n void m() { int y = tax(); } enum E { X } }",
        "A A.f A.m A.E A.E.X",
        "A.m:tax",
    ),
    ("a.kt", "class A(val f: Int) {\n  fun m() { val y = tax() }\n}\n", "A A.f A.m", "A.m:tax"),
    ("a.cs", "class A { int f; int P { get; } void M() { Tax(); } }", "A A.f A.P A.M", "A.M:Tax"),
    ("a.c", "#define N 1\nstruct s { int *f; };\nchar *m(int a) { int y = tax(); }\n", "N s s.f m", "m:tax"),
    ("a.cpp", "class A { void m(); };\nvoid A::m() { tax(); }\n", "A A.m A.m", "A.m:tax"),
    ("a.rb", "class A\n  attr_reader :f\n  def ok?\n    tax(1)\n  end\nend\n", "A A.f A.ok?", "A.ok?:tax"),
    ("a.php", "<?php class A { private $f; function m() { tax(); } }", "A A.f A.m", "A.m:tax"),
    ("a.swift", "struct A {}\nfunc m() {\n  tax()\n}\n", "A m", "m:tax"),
    ("a.ex", "defmodule A do\n  def m(x) do\n    tax(x)\n  end\nend\n", "A m", "m:tax"),
    ("a.sql", "CREATE TABLE IF NOT EXISTS a (tax int);\n", "a", "a:tax"),
]


@pytest.mark.parametrize(("path", "text", "defined", "use"), LANGUAGES, ids=[each[0] for each in LANGUAGES])
def test_definitions_and_what_they_use(path, text, defined, use):
    definitions = outline_of(path, text).definitions
    assert [".".join(each.parts) for each in definitions] == defined.split()
    user, name = use.split(":")
    assert [".".join(each.parts) for each in definitions if name in each.uses] == [user]


def test_a_definition_starts_at_its_comment_and_is_named_by_its_own_line():
    _, own = outline_of("a.py", "N = 1\n\n# Why.\n@route\ndef f(\n    a,\n):\n    pass\n\nf()\n").definitions
    assert (own.start, own.head, own.end) == (2, 4, 8)


def test_a_name_in_a_comment_or_a_string_is_neither_defined_nor_used():
    (own,) = outline_of("a.py", 'def f():\n    # tax()\n    return """\ndef g(): rate()\n"""\n').definitions
    assert own.uses == set()


@pytest.mark.parametrize(("text", "is_whole"), [("def f(): pass\n", True), ("def f(): pass\nclass (:\n", False)])
def test_a_file_with_a_syntax_error_may_define_more_than_is_found(text, is_whole):
    outline = outline_of("a.py", text)
    assert ([each.name for each in outline.definitions], outline.is_whole) == (["f"], is_whole)


def test_a_notebooks_magics_and_prose_hide_no_definition_and_add_none():
    sources = ["def told(): pass", "%%time\ndef timed(): pass", "!pip install x\nfiles = !ls\ndef f(): pass"]
    kinds = ["markdown", "code", "code"]
    cells = [{"cell_type": kind, "source": source} for kind, source in zip(kinds, sources, strict=True)]
    outline = outline_of("a.ipynb", as_script(json.dumps({"cells": cells})))
    assert ([each.name for each in outline.definitions], outline.is_whole) == (["timed", "f"], True)
