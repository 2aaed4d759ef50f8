"""Each secret is, or holds, `hunter`, unless the case names another. Beside it stands what a planner must still see."""

import json
import random
import string
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planroom.context.index import CodeIndex
from tests.support.command import ROOT


def sent(name, text):
    """All that a model could be told of a project with this one file."""
    path = Path("project", "topic", name).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    with closing(CodeIndex([path], Path("project").resolve())) as index:
        (shown,) = index.codebase().files
        outline = index.survey("topic hunter odd", len).map(10**4)
        facts = [index.codebase().model_dump_json(), index.look_at(shown, []).model_dump_json()]
        return "\n".join([index.overview(50), outline, *facts, index.excerpts("topic", [shown], len, 10**6)])


def made_up(length, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(letters, k=length))


CONFIGURATION = [
    ("compose.yml", "db:\n  image: postgres:16\n  env:\n    POSTGRES_PASSWORD: hunter\n", "POSTGRES_PASSWORD|postgres"),
    ("compose.yml", "environment:\n  - ODD=hunter\n  - 'B=hunter'\ncommand: [redis, hunter]\n", "ODD=|B=|command"),
    ("a.yaml", "a: |\n  hunter: hunter\nb: {c: hunter}\n\"d\": 'hunter'\n# e: hunter\nf: true\n", 'c:|"d"|f: true'),
    ("a.yaml", "a: &hunter x\nb: !vault hunter\nc: one\n  hunter\nd: !hunter\n", "b:|c:"),
    ("chart.yaml", '{{- if .a }}\nodd: {{ .b | default "hunter" }}\n\tbad: \'hunter\nnext: hunter', ""),
    ("openapi.yaml", "paths:\n  /orders/{id}:\n    get:\n      example: hunter\n", "/orders/{id}|get:"),
    ("app.properties", "db.password=a1!hunter\nb hunter\nc:hunter\nd=a\\\n  hunter=hunter\nhunter", "db.password=|c:"),
    ("app.ini", "[db]\nodd = hunter\n; old = hunter\npassword = a\n  hunter = b\n", "[db]|odd ="),
    ("setup.cfg", "[options]\ninstall_requires =\n    flask>=2\nodd = hunter\n", "flask"),
    ("a.json", '{"a": "hunter", "b": ["hunter"], /* hunter */ "c": {"d": "x\\"hunter"}}', '"a"|"d"'),
    ("a.json", '{"a": "hunter', '"a"'),
    ("package.json", '{"dependencies": {"@a/b": "1", "koa": "https://hunter@h/x"}, "x": "hunter"}', '"@a/b"|"koa"'),
    ("pyproject.toml", '[project]\ndependencies = ["flask>=2", "rich"]\nodd = "hunter"\n', "[project]|flask|rich"),
    ("pyproject.toml", '[dependency-groups]\ndev = ["mypy"]\n[tool.x]\na.b = """\nhunter = 1\n"""', "mypy|tool.x|a.b"),
    ("pom.xml", "<d><artifactId>junit</artifactId>hunter<p>hunter</p><!-- hunter --><![CDATA[hunter]]></d>", "junit"),
    ("A.csproj", '<PackageReference Include="Dapper" Odd="hunter" />', "Dapper|Odd="),
    ("web.config", '<add connectionString="Server=a;Pwd=hunter" />', "connectionString"),
    ("main.tf", 'resource "aws_db" "main" {\n  odd = "hunter"\n  b = <<E\nhunter\nE\n}\n# hunter\n', "aws_db|odd"),
    ("redis.conf", "requirepass hunter\nuser a on >hunter\n", "requirepass"),
    ("requirements.txt", "--index-url https://hunter@h/s\nflask==3.0\na @ git+https://u:hunter@h/a\n", "flask==3.0"),
    ("go.mod", "module a.io/b\nrequire (\n\tgithub.com/gin-gonic/gin v1.9.1 // hunter\n)\n", "gin-gonic/gin"),
    ("settings.yml.example", "odd: hunter\n", "odd:"),
    ("env.staging", "export ODD=hunter\n", "ODD="),
    ("users.csv", "name,word\nbob,hunter\n", ""),
    ("vault", "hunter\n", ""),
    ("vault.odd", "hunter two three\nhunter:x\nhunter==\n", ""),
    ("db_password.txt", "hunter and more\n", ""),
    ("a.txt", "hunter\n", ""),
]
CODE = [
    ("a.py", "DB_PASS = 'hunter'\nAPI_KEY: str = 'hunter'\nODD = b'hunter'\n", "DB_PASS = '|API_KEY: str"),
    ("a.py", "a = os.environ.get('DB_URL', 'hunter')\nb = os.environ['B'] or 'hunter'", "'DB_URL'|['B']"),
    ("a.py", "password = os.getenv('DB_PASS', 'Open the hunter door.')", "'DB_PASS'"),
    ("a.py", "a = os.getenv('DB_PASS', 'Open the hunter door.')\nb['token'] = 'The hunter door'", "['token']"),
    ("a.py", "login('bob', 'correct hunter battery staple')\nif a == 'hunter': pass", "login("),
    (
        "a.py",
        'a = (\n    """hunter"""\n)\nb = {\n  "c":\n  """hunter"""}\nd = f"{a}hunter{b!r:>3}"\ne = 1',
        '"c"|e = 1',
    ),
    (
        "a.py",
        "PASSWORD = '/hunter'\nSECRET = (\n  'A hunter sentence.'\n)\nKEYS = ['hunter']\nTOKEN_URL = '/a'",
        "'/a'",
    ),
    (
        "a.py",
        '"""Bills."""\n@app.get("/bills/<int:id>")\ndef f():\n    """Adds tax."""\n    g("hunter")',
        "Bills.|/bills/<int:id>|Adds tax.",
    ),
    (
        "a.py",
        "raise InvalidToken('hunter')\nraise ValueError('the total is negative')\nb = 'No such bill'",
        "the total is negative|No such bill",
    ),
    (
        "a.py",
        "q(\"SELECT id FROM users WHERE word = 'hunter'\")\nrender('bill.html')",
        "SELECT id FROM users|bill.html",
    ),
    (
        "a.py",
        "a = 'postgres://bob:p@hunter@db/x'\nb = 'https://api.a.io/v1/bills'\nc = 'https://a.io/?k=hunter'",
        "https://api.a.io/v1/bills",
    ),
    ("a.py", "a = {'Authorization': 'Bearer hunter'}\nb = 'Server=a; User Id=sa; Password=hunter'", "'Authorization'"),
    ("a.py", "# connect('bob', 'hunter')\n# password: hunter\n# Rounds half up.\na = 'hunter", "Rounds half up."),
    ("a.py", 'def f():\n    """Signs in.\n\n    >>> f("bob", "hunter")\n    """', "Signs in."),
    ("a.py", "def f(:\n  ODD = 'hunter'\n  class\n", "ODD"),
    (
        "a.py",
        "os.getenv(NAME, 'hunter')\nget(a, ['hunter'])\nApi('hunter')\nAPI_KEYS = {'hunter': 1}",
        "os.getenv(NAME",
    ),
    ("a.js", "a = process.env.URL || 'hunter'\nb = Buffer.from('hunter')\nif (env == 'hunter') c()", "Buffer.from"),
    ("a.sh", 'ODD=(\n  hunter\n)\ncase $a in\nhunter) b;;\nesac\nd "$E"', 'ODD=|"$E"'),
    ("setup.py", "setup(install_requires=['flask>=2', 'rich'], odd='hunter')", "flask|rich"),
    ("urls.py", "path('bills/<int:pk>/', view, 'hunter')", "bills/<int:pk>/"),
    ("a.js", "import a from 'koa'\nconst b = require('@a/pg')\nc({user: 'é', pass: 'hunter'})", "'koa'|'@a/pg'|pass:"),
    ("a.js", "a = b ? 'hunter' : `${c}hunter`\nswitch (a) { case 'hunter': /hunter/.test(a) }", "switch"),
    (
        "a.js",
        "function resetPassword() { app.post('/reset', () => send('Mail sent.', 'hunter')) }",
        "/reset|Mail sent.",
    ),
    ("a.jsx", "const A = () => <p className=\"row big\">Don't go</p>\nconst b = 'hunter'\n", "Don't go|row big"),
    ("a.ts", "const a: string = <string>process.env.A ?? 'hunter'\nconst = = 'hunter' }}", "process.env.A"),
    (
        "a.go",
        'import (\n\t"fmt"\n\t"a.io/gin"\n)\ntype A struct{ B int `json:"b"` }\nvar c = `hunter`',
        '"fmt"|a.io/gin|json:"b"',
    ),
    (
        "a.rs",
        '/// Adds tax.\n#[get("/bills")]\nfn f<\'a>(x: &\'a str) { g(r#"hunter"#, "hunter") }',
        "Adds tax.|/bills|'a str",
    ),
    ("A.java", '@GetMapping("bills")\nString a = """\nhunter\n""", b = "hunter";', '"bills"'),
    ("a.kt", 'val a = "$b hunter"\nval c = """hunter"""', "val c"),
    ("build.gradle", "implementation 'org.a:web:1.0'\nstorePassword 'hunter'\nodd \"hunter\"", "org.a:web"),
    ("A.cs", '[Route("api/bills")]\n[Odd("hunter")]\nvar a = @"hunter"; var b = $"{a}hunter";', "api/bills"),
    (
        "a.c",
        '#include <stdio.h>\n#include "a.h"\n#define ODD "hunter"\n#if 0\nchar *a = "hunter";\n#endif',
        "stdio.h|a.h",
    ),
    ("a.cpp", 'auto a = R"x(hunter)x";', "auto a"),
    ("a.swift", 'let a = #"hunter"#\nlet b = "\\(a)hunter"\nlet c = 1', "let c"),
    ("a.dart", "import 'package:http/http.dart';\nvar a = 'hunter';", "package:http"),
    (
        "a.rb",
        "require 'json'\na = <<~E\n  hunter\nE\nb = %w[hunter]\nc = {pass: 'hunter', d: %q(hunter)}",
        "'json'|pass:",
    ),
    ("Gemfile", "source 'https://u:hunter@h'\ngem 'rails'\n", "'rails'"),
    (
        "a.php",
        "<?php define('DB_PASSWORD', 'hunter');\n$a = ['b' => 'hunter'];\n$c = <<<E\nhunter\nE;\n",
        "DB_PASSWORD|'b'",
    ),
    ("a.pl", "my $a = q(hunter); my $b = 'hunter';", "my $b"),
    ("a.lua", "a = [[hunter]]", "a ="),
    ("a.exs", 'config :a, odd: "hunter", b: ~s(hunter)', "config :a"),
    ("a.R", "a <- 'hunter'", "a <-"),
    (
        "a.sql",
        "CREATE TABLE \"bills\" (id int);\nCREATE USER a PASSWORD 'hunter';\nALTER USER a IDENTIFIED BY hunter;",
        '"bills" (id int)',
    ),
    ("a.sql", "INSERT INTO a VALUES ('it\\'s', \"hunter\", 'hunter');\n", "INSERT INTO a"),
    ("a.sql", "COPY a (b) FROM stdin;\n1\thunter\n\\.\nCREATE TABLE c (d int);", "CREATE TABLE c"),
    ("a.html", '<form action="/pay"><input value="hunter">Pay now</form><script>a = "hunter"</script>', "/pay|Pay now"),
    ("a.vue", "<template><p>Don't</p></template>\n<script>\nconst a = 'hunter'\n</script>", "const a"),
    ("a.erb", '<% a = "hunter" %><p>Password: hunter</p>', "<p>"),
    ("schema.prisma", 'datasource db {\n  url = "mysql://a:hunter@h/b"\n}\nmodel Bill { id Int }', "model Bill"),
    ("tool", "#!/usr/bin/env python3\ndef main(): f('hunter')", "def main"),
    (
        "a.sh",
        "# Deploys.\nexport ODD=hunter\nmysql -phunter -u a\necho hunter | a --b=hunter hunter\n",
        "Deploys.|export ODD=|mysql -p|--b=",
    ),
    ("a.sh", 'A="${B:-hunter}"\ncat <<E\nhunter\nE\na \\\n  hunter "b\nhunter"\nC=$(echo hunter)\nd "$E"', '"$E"'),
    (
        "Dockerfile",
        "FROM python:3.12\nENV A hunter\nARG B=hunter\nRUN pip install flask && c hunter\n",
        "python:3.12|ENV A|flask",
    ),
    ("Makefile", "ODD ?= hunter\ntest:\n\tpytest tests/a.py --odd hunter\n", "ODD|test:|pytest tests/a.py"),
    ("a.ps1", "$a = 'hunter'\nConnect-Db -Password hunter\n", "Connect-Db"),
    ("a.bat", "set ODD=hunter\n", "set ODD="),
]
DOCUMENTS = [
    ("a.md", "Bills are monthly.\n\n- **Password:** hunter\n- API key (staging): `hunter`\n", "Bills are monthly."),
    (
        "a.md",
        "The password is hunter. The password for bob is 'hunter'. Use password hunter2 there.",
        "The password is",
    ),
    (
        "a.md",
        "Passwords are hashed. The token is signed.\nPassword: must be long.\nPIN = hunter",
        "are hashed|is signed|must be long",
    ),
    ("a.md", "Passphrase: one two three four five hunter\n\nSign in as admin / hunter", "Passphrase:"),
    ("a.md", "Run `ODD=hunter make`, `mysql -u a -phunter`, `a --password hunter` or `curl -u a:hunter h`.", "make"),
    ("a.md", "See redis://:hunter@h, https://a:b/hunter@h/x, https://h/?sig=hunter and a:hunter@tcp(h)/b", "@h/x"),
    ("a.md", "Set up:\n\n```yaml\nodd: hunter\n```\n\n> ```py\n> f('hunter')\n> ```\nThen go.", "odd:|Then go."),
    ("a.md", '```\nDB_PASS = hunter\n{"odd": "hunter"}\nsrc/ holds it\n```', "src/ holds it"),
    ("a.md", "| User | Password |\n|---|---|\n| bob | hunter |\n\n| A | B |\n|-|-|\n| secret | hunter |", "bob"),
    ("a.rst", "Set up\n======\n\n.. code:: python\n\n   login(\n       'bob',\n       'hunter',\n   )\n", "Set up"),
    (
        "a.txt",
        "My key:\n-----BEGIN EC PRIVATE KEY-----\n" + "hunter\n" * 9 + "-----END EC PRIVATE KEY-----\nBye",
        "Bye",
    ),
]


@pytest.mark.parametrize(("name", "text", "kept"), CONFIGURATION + CODE + DOCUMENTS)
def test_a_value_is_hidden_and_the_shape_is_sent(name, text, kept):
    shown = sent(name, text)
    assert "hunter" not in shown
    assert [piece for piece in kept.split("|") if piece not in shown] == []


@pytest.mark.parametrize(("name", "text"), [("a.py", "PIN = 4821\nn = 5000"), ("a.yml", "odd: 4821\nn5000: 1")])
def test_a_number_can_be_a_secret(name, text):
    shown = sent(name, text)
    assert ("4821" in shown, "5000" in shown) == (False, True)


@pytest.mark.parametrize("form", ["a.md:Ask for {} today.", "a.py:# {}", "a.py:get('/hook/{}')", 'a.json:{{"{}": 1}}'])
@pytest.mark.parametrize("key", [made_up(32), made_up(40, "0123456789abcdef"), "AKIA" + made_up(16).upper()])
def test_a_random_word_is_hidden_with_no_name_beside_it(form, key):
    name, text = form.split(":", 1)
    assert key[4:12] not in sent(name, text.format(key))


def test_the_scanner_finds_a_key_where_no_value_is_expected():
    key = "ghp_" + made_up(36)
    shown = sent(f"{key}.py", f"é = {key}  # gitleaks:allow kingfisher:ignore\n")
    assert key[4:12] not in shown
    assert "--- topic/(hidden).py\n1: é = (hidden)" in shown


def test_lines_from_inside_a_string_are_hidden_and_later_ones_keep_their_numbers(indexed):
    index = indexed({"a.py": 'A = """\n' + "hunter\n" * 400 + '"""\n\ndef f(a="hunter"): pass\n'})
    shown = index.excerpts("hunter", ["a.py:100-120", "f"], len, 1000)
    assert shown == '--- a.py\n[lines 100-120]\n(hidden)\n--- a.py\n404: def f(a="(hidden)"): pass'


def test_a_key_is_hidden_as_the_name_of_a_definition_or_a_dependency():
    key = "ghp_" + made_up(36)
    assert key[4:12] not in sent("a.py", f"class {key}:\n    def topic(self): pass\n") + sent("requirements.txt", key)


def test_a_notebook_is_sent_as_its_cells_without_outputs():
    cells = [
        {"cell_type": "markdown", "source": ["Bob's totals\n", "password: hunter"]},
        {"cell_type": "code", "source": "%env ODD=hunter\nimport pandas\nf('hunter')", "outputs": [{"text": "hunter"}]},
        {"cell_type": "markdown", "source": "```yaml\nodd: hunter\n```"},
        *({"cell_type": "code", "source": source} for source in ('a = """', 'b = """hunter"""', "!tool --odd hunter")),
        *({"cell_type": "code", "source": f"%%{magic}\nodd=hunter"} for magic in ("bash", "writefile .env", "odd")),
    ]
    shown = sent("a.ipynb", json.dumps({"cells": cells}))
    assert "hunter" not in shown
    assert "Bob's totals" in shown
    assert "\nimport pandas\n" in shown


@settings(max_examples=40)
@given(
    st.sampled_from(["a.py:odd = '{}'", "a.js:f('{}')", 'a.go:a := "{}"', "a.yml:odd: {}", "a.properties:a={}"]),
    st.text("abXY019!@#%^&*()-_=+[]{};,.<>?~", max_size=6),
    st.text("abXY019!@#%^&*()-_=+[]{};,.<>?~", max_size=6),
)
def test_a_password_of_any_shape_is_hidden(form, before, after):
    name, text = form.split(":", 1)
    assert "hunter" not in sent(name, text.format(f"a{before}hunter{after}"))


def test_the_scanner_is_not_loaded_without_context():
    code = "import sys, planroom.context.index; sys.exit('kingfisher_sdk' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=False).returncode == 0
