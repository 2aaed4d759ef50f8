"""The scripted model's Python: a to-do service's spec, and for any other feature an operation that doubles a number."""

import re

from tests.support.forms import tag
from tests.support.reading import FENCED

SNIPPET = "```python\ndef score(weight):\n    return weight * 2\n```"
LOGIN = "A user can sign up and log in."
TASKS = "A user can create, list, read, update and delete tasks."
EVENTS = "A user can receive notifications."
ACCOUNTS = "accounts()"
_OWNER = '    owner: User = Field(filled="caller")\n'
_TASK = """class Task(Table):
{}    title: str = Field(min_length=1)
    due: date | None = None
    state: Literal["open", "done"] = "open"
"""


def fenced(*texts):
    return "```python\n{}\n```".format("\n\n".join(filter(None, texts)) or "# nothing")


def _data(request):
    wishes = request.items("FR-").values()
    task = _TASK.format(_OWNER * (LOGIN in wishes))
    return [ACCOUNTS * (LOGIN in wishes), task * (TASKS in wishes or EVENTS in wishes)]


def _serving(request, key, text):
    has_accounts = LOGIN in request.text or "accounts(" in request.text
    needs, name = f'needs=["{key}"]', f"do_{tag(text)}"
    if text == LOGIN:
        return [f"accounts({needs})"]
    is_cli, is_library = request.is_for("cli"), request.is_for("library")
    if text in (TASKS, EVENTS) and not (is_cli or is_library):
        table = "" if "class Task(" in request.text else _TASK.format(_OWNER * has_accounts)
        call = 'standard(Task, "create list read update delete", ' if text == TASKS else "events(Task, "
        who = 'who="owner", ' * (has_accounts and "owner: User" in table + request.text)
        return [table, f"{call}{who}{needs})"]
    who = 'who="anyone", ' * has_accounts
    way = f'command("{tag(text)}", ' if is_cli else "function(" if is_library else f'route("POST /{tag(text)}", {who}'
    return [f'@{way}{needs})\ndef {name}(weight: int) -> int:\n    """{rule_for(text)}"""']


def rule_for(text):
    """Short, since a reply that runs on is cut off."""
    return f"Doubles the weight, for: {_plain(text)[:120].strip()}"


def _plain(text):
    return " ".join(re.findall(r"\w+", text))


def _tests(request):
    wishes = request.features.values() or [request.instruction.rpartition("```")[2]]
    operations = re.findall(r'def (do_k\d+)\(weight: int\) -> int:\n +""".*, for: (.*)"""', request.text)
    names = dict.fromkeys(name for name, text in operations if any(text in _plain(wish) for wish in wishes))
    return [f"def test_{name}():\n    assert {name}(weight=2) == 4" for name in names]


def declarations(request):
    """A declaration that is shown in the instruction is to be written again. Tests come once there are tasks."""
    if shown := FENCED.search(request.instruction):
        return fenced(shown[1])
    if request.items("T") or FENCED.search(request.last):
        return fenced(*_tests(request))
    if request.features:
        texts = [each for key, text in request.features.items() for each in _serving(request, key, text)]
        return fenced(*dict.fromkeys(texts))
    return fenced(*_data(request))
