"""Runs a program once for each call."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from planroom.outputs.usage import option_name
from planroom.spec.contract import Contract, Endpoint, Parameter
from planroom.spec.step_checks import REFUSED_EXIT
from planroom.spec.types import FILE, NOTHING, OPTIONAL, Type, type_of
from planroom.text import last_line, parse_json
from planroom.verify import target
from planroom.verify.processes import Ending, Place, Process, words_of
from planroom.verify.target import MOST_EVENTS, Answer, Arguments, Request, as_text, at_once

TOKEN_VARIABLE = "AUTH_TOKEN"
_FIRST_ENTRY_SECONDS = 2.0  # after which a silent program is taken to be listening
# How runtimes report an error that nothing caught: Python, Node.js and Java, Go, Rust, and Ruby.
_CRASH = re.compile(
    r"^  File \".+\", line \d+|^\s+at .+:\d+\)?$|^goroutine \d+ \["
    r"|^thread '.*' .*panicked at |\.rb:\d+:in ",
    re.MULTILINE,
)


def _option(parameter: Parameter, value: Any) -> list[str]:
    name, text = option_name(parameter).removeprefix("--"), as_text(value)
    if isinstance(value, bool) and parameter.type == "bool":
        return [f"--{name}" if value else f"--no-{name}"]
    return [f"--{name}={text}"] if text.startswith("-") else [f"--{name}", text]


def command_line(operation: Endpoint, arguments: Arguments, extra: Arguments) -> list[str]:
    """A program around a library takes each input of a function as an option."""
    options, positional = [], []
    for parameter in operation.inputs:
        given = arguments.get(parameter.name)
        for value in given if isinstance(given, list) else [] if given is None else [given]:
            if operation.via == "command" and parameter.place == "argument":
                positional.append(as_text(value))
            else:
                options += _option(parameter, value)
    for name, value in extra.items():
        options += _option(Parameter(name=name, type="bool" if isinstance(value, bool) else "any"), value)
    end_of_options = ["--"] if any(word.startswith("-") for word in positional) else []
    return [*operation.name.split(), *options, *end_of_options, *positional]


def _said(contract: Contract, stderr: str) -> str:
    """The code on a line such as {"error": "conflict"} or conflict: …, if there is one."""
    line = last_line(stderr)
    with suppress(ValueError):
        said = parse_json(line)
        return str(said.get("error", "")) if isinstance(said, dict) else ""
    return next((kind.code for kind in contract.refusals if line.startswith(f"{kind.code}:")), "")


def _shown(ending: Ending) -> str:
    said = ending.err.strip()[-280:] if ending.code else ""
    return f"exit {ending.code} {said or ending.out[:2000]}".strip()


def _value(operation: Endpoint, kind: Type, text: str) -> Any:
    is_text = operation.via == "command" and kind.bare.name == "str" and not operation.prints_json
    return text.removesuffix("\n") if is_text else parse_json(text)


def _entries(operation: Endpoint, kind: Type, ending: Ending) -> list[Any]:
    """A stream has one on each line. The last line of a running program may not be whole yet."""
    found = []
    for line in ending.out.splitlines() if ending.code is not None else ending.out.split("\n")[:-1]:
        try:
            found.append(_value(operation, kind, line))
        except ValueError:
            found.append(line)
    return found[:MOST_EVENTS]


def _result(operation: Endpoint, ending: Ending) -> Answer:
    kind, shown = type_of(operation.returns), _shown(ending)
    if kind.name == NOTHING or (kind.name == OPTIONAL and not ending.out.strip()):
        return Answer("ok", shown)
    try:
        return Answer("ok", shown, ending.out if kind.name == FILE else _value(operation, kind, ending.out))
    except ValueError:
        return Answer("broken", f"{shown}, which is not JSON")


class ProgramSession:
    def __init__(self, program: "Program", place: Place, stack: ExitStack) -> None:
        self._program, self._place, self._stack = program, place, stack

    def _run(self, words: list[str], token: str, then: Callable[[Process], Answer]) -> Answer:
        line = f'{TOKEN_VARIABLE}="$TOKEN" ' * bool(token) + shlex.join([*self._program.words, *words])
        try:
            process = Process([*self._program.words, *words], self._place, {TOKEN_VARIABLE: token} if token else {})
        except (ValueError, OSError):
            return Answer("broken", "no call, since a command line cannot hold these arguments")
        with ExitStack() as own:
            answer = then(own.enter_context(process))
            if callable(answer.value):
                self._stack.enter_context(own.pop_all())
        answer.request, answer.repeat = shlex.join(words), self._place.repeat(line)
        self._place.history.append(f"({line} &)" if callable(answer.value) else line)
        return answer

    def _fault(self, operation: Endpoint | None, ending: Ending) -> Answer | None:
        """What no command may do, whatever it was asked."""
        if ending.code is None:
            return Answer("silent", f"no end in {target.CALL_SECONDS:g} s")
        said = _said(self._program.contract, ending.err)
        if ending.code and _CRASH.search(ending.err) and not said:
            return Answer("broken", f"a crash, with {_shown(ending)}")
        is_unknown = (
            ending.code == REFUSED_EXIT and not said and operation and self._program.lacks(operation, self._place)
        )
        if ending.code and (said == "not_built" or is_unknown):
            return Answer("missing", _shown(ending))
        if operation and ending.code not in (0, REFUSED_EXIT, *(each.code for each in operation.exits)):
            return Answer("broken", _shown(ending))
        return None

    def _answer(self, operation: Endpoint, process: Process) -> Answer:
        kind = type_of(operation.returns)
        is_stream = kind.name == "stream"
        ending = process.wait(_FIRST_ENTRY_SECONDS if is_stream else target.CALL_SECONDS, or_output=is_stream)
        if is_stream and not ending.code:
            return Answer("ok", "a stream", lambda: _entries(operation, kind.entry, process.so_far()))
        if fault := self._fault(operation, ending):
            return fault
        if ending.code != REFUSED_EXIT:
            return _result(operation, ending)
        if not ending.err.strip():
            return Answer("broken", f"{_shown(ending)}, with nothing on stderr")
        said = _said(self._program.contract, ending.err)
        return Answer("refused", _shown(ending), refusals=(said,) if said else ())

    def call(self, request: Request, line_up: Callable[[], None] = lambda: None) -> Answer:
        words = command_line(request.operation, request.arguments, request.extra)
        line_up()
        return self._run(words, request.token, lambda process: self._answer(request.operation, process))

    def together(self, requests: Sequence[Request]) -> list[Answer]:
        return at_once(requests, self.call)

    def run(self, operation: Endpoint | None, line: str) -> Answer:
        def answer(process: Process) -> Answer:
            ending = process.wait(target.CALL_SECONDS)
            return self._fault(operation, ending) or Answer("ok", _shown(ending), ending._asdict())

        return self._run(shlex.split(line), "", answer)


class Program:
    def __init__(self, contract: Contract, command: str) -> None:
        self.contract, self.words = contract, words_of(command, "--command")
        self._lacking: dict[str, bool] = {}

    def lacks(self, operation: Endpoint, place: Place) -> bool:
        """Parsers of command lines exit 2 for a command that they do not know, as a refusal does, and some crashes."""

        def help_of(*words: str) -> Ending:
            with Process([*self.words, *words, "--help"], place) as process:
                return process.wait(target.CALL_SECONDS)

        if not operation.name:  # the program itself, which is there
            return False
        if operation.name not in self._lacking:
            words = operation.name.split()
            general = help_of() if help_of(*words).code == REFUSED_EXIT else None
            is_listed = general and set(words) <= set(re.findall(r"[\w:.-]+", general.out))
            self._lacking[operation.name] = bool(general and general.code == 0 and not is_listed)
        return self._lacking[operation.name]

    @contextmanager
    def session(self, place: Place) -> Iterator[ProgramSession]:
        with ExitStack() as stack:
            yield ProgramSession(self, place, stack)

    def outcome(self, operation: Endpoint, refusal: str | None) -> str:
        if refusal:
            return f"exit {REFUSED_EXIT} {refusal}"
        return "exit " + " or ".join(["0", *(str(each.code) for each in operation.exits)])
