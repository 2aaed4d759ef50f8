"""The members of the coding team that are models. Each takes the state, changes it, and returns its message."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import BaseModel

from planroom.crew import jobs, memory, source, stubs
from planroom.crew.state import Correction, Job, State
from planroom.errors import ModelError
from planroom.llm.budget import Prompt, estimate
from planroom.llm.fences import FENCE_END, read_fences
from planroom.llm.forms import choice, form, some, steered
from planroom.llm.replies import Unusable
from planroom.llm.speaker import OPTIONAL, Speaker
from planroom.outputs.document import Block, Code, Paragraph, bullets, code, strong
from planroom.plan.model import Plan
from planroom.scaffold.packages import name_of
from planroom.spec.base import Line

# A second version at the first one's temperature tends to be the first one again.
_FRESH_START_TEMPERATURE = 0.8
_FRAME_TOKENS, _MODULE_TOKENS, _PROBLEM_TOKENS = 20, 100, 75
_CODE_CALL: dict[str, Any] = OPTIONAL | {"stop": FENCE_END, "needs_thought": True}


class Problem(BaseModel):
    problem: Line
    fix: Line


@dataclass
class CrewTurn(Speaker):
    package = "planroom.crew"

    state: State
    plan: Plan | None
    advice: str = ""  # from the Planner

    @property
    def request(self) -> str:
        return self.caller.run.start.idea

    def job_prompt(self, step: str, blocks: Sequence[list[str]], **values: Any) -> Prompt:
        """The design and the open job go before the blocks."""
        job = self.state.job
        shared = [memory.goal(self.request, self.plan), memory.decisions(job), memory.spec(self.plan, job)]
        shared.append(memory.task(job) if job else [""])
        advice = self.advice[: self.profile.advice_chars]
        return self.prompt(f"crew/{step}", *shared, *blocks, advice=advice, **values)

    def file(self, path: str, prompt: Prompt, *, afresh: bool = False) -> str:
        """Raises ModelError if no whole file that parses can be had."""
        tokens = self.profile.file_tokens + estimate(self.state.files.get(path, ""))
        return self.code(f"writing {path}", prompt, tokens, partial(read_file, path), afresh=afresh)

    def code(self, label: str, prompt: Prompt, tokens: int, read: Callable[[str], str], *, afresh: bool) -> str:
        temperature = _FRESH_START_TEMPERATURE if afresh else 0
        return self.ask(label, prompt, tokens, read, min_temperature=temperature, **_CODE_CALL)


def read_file(path: str, reply: str) -> str:
    """The code for `path`. The path is ours: a label in the reply only tells the fences apart."""
    fences = [fence for fence in read_fences(reply) if fence.language in ("python", "py", "python3", "")]
    named = [fence for fence in fences if fence.path.rpartition("/")[2] == path.rpartition("/")[2]]
    wants_tests = source.is_test(path)
    fitting = [
        f
        for f in fences
        if (source.test_functions(f.code) if wants_tests else source.definitions(f.code) and not source.is_test(f.path))
    ]
    text = next((fence.code for fence in (*named, *fitting, *fences)), reply.strip() + "\n")
    try:
        source.parse(text)
    except SyntaxError as error:
        raise Unusable(
            f"line {error.lineno} is not valid Python ({error.msg})" if fences else "it held no ```python fence"
        ) from None
    if wants_tests and not source.test_functions(text):
        raise Unusable("it held no function whose name starts with test_")
    if not (fences or source.definitions(text)):
        raise Unusable("it held no ```python fence")
    return text


def architect(turn: CrewTurn) -> list[Block]:
    path = steered("^([a-z_]{1,20}/){0,2}[a-z_]{1,30}[.]py$")
    module = form("Module", path=path, purpose=Line, functions=some(Line, 1, turn.profile.functions))
    reply = form("Layout", modules=some(module, 1, turn.profile.modules))
    layout = turn.form(
        "layout", turn.job_prompt("layout", []), reply, _FRAME_TOKENS + _MODULE_TOKENS * turn.profile.modules
    )
    modules = {jobs.module_path(note.path): note for note in layout.modules if not source.is_test(note.path)}
    modules = modules or {"main.py": module(path="main.py", purpose="Meet the request.", functions=["main()"])}
    if turn.plan:  # its tasks stand; they only lacked files
        plan = turn.plan.model_copy(deep=True)
        for task in plan.tasks:
            task.files = list(modules)[:3] if task.requirements else []
        turn.state.jobs = jobs.from_plan(plan)
    else:
        turn.state.jobs = [
            Job(
                id=f"T{n:03}",
                title=f"Write {path}",
                detail=f"{note.purpose} {'; '.join(note.functions)}",
                sources=[path],
                test_path=f"tests/test_t{n:03}.py",
            )
            for n, (path, note) in enumerate(modules.items(), 1)
        ]
    return [
        bullets([code(path), f": {note.purpose} ", code("; ".join(note.functions))] for path, note in modules.items())
    ]


def engineer(turn: CrewTurn, job: Job) -> list[Block]:
    state, attempts = turn.state, turn.state.attempts
    before = dict(state.files)
    test_faults = [fault for fault in attempts.faults if fault.in_test and fault.path == job.test_path]
    reason = attempts.wrong_test or " ".join(map(memory.gist, test_faults))
    only_tests = bool(attempts.wrong_test or (test_faults and test_faults == attempts.faults))
    blocks: list[Block] = [Paragraph([strong(job.id), f" {job.title}, version {attempts.count + 1}"])]
    try:
        for path in [] if only_tests and all(path in before for path in job.sources) else job.sources:
            _write_source(turn, job, path)
        if job.examples_path:
            state.files[job.examples_path] = jobs.example_tests(turn.request, job)
        if job.test_path and (job.test_path not in before or reason):
            blocks += _write_tests(turn, job, reason)
    except ModelError as error:
        blocks.append(Paragraph(str(error)))
    changed = [path for path, text in state.files.items() if before.get(path) != text]
    attempts.count, attempts.wrong_test, attempts.review = attempts.count + 1, "", ""
    state.started, state.untested = list(dict.fromkeys([*state.started, job.id])), True
    state.last_outputs["engineer"] = f"wrote {', '.join(changed) or 'the same code again'}"
    return blocks + [block for path in changed for block in (Paragraph(code(path)), Code(state.files[path], "python"))]


def _stub_prompt(turn: CrewTurn, job: Job, name: str, failure: str) -> Prompt:
    state, path = turn.state, job.stubs[name]
    stub = stubs.stub_text(state.attempts.with_stubs[path], name)
    return turn.prompt(
        "crew/function",
        memory.goal(turn.request, turn.plan),
        memory.tables(turn.plan),
        memory.decisions(job),
        memory.value_classes(turn.plan, stub),
        memory.other_stubs(state, path),
        memory.cases("IT MUST PASS", job),
        memory.project(state, state.from_templates),
        memory.sketches(turn.plan, job),
        stub=stub,
        returns=stubs.return_type(state.files[path], name),
        parameters=stubs.parameters_of(state.files[path], name),
        changes_data=job.changes_data,
        failure=failure,
        unavailable=state.unavailable,
        packages=[*map(name_of, state.packages)],
    )


def _failure_to_show(turn: CrewTurn, job: Job) -> str:
    """A version that has to confirm a doubtful example is told nothing of the first."""
    attempts = turn.state.attempts
    has_wrong_result = any(map(stubs.wrong_result, attempts.faults))
    is_second_opinion = job.doubtful and has_wrong_result and not attempts.had_second_opinion
    attempts.had_second_opinion |= is_second_opinion
    attempts.saw_a_result = has_wrong_result and not is_second_opinion
    return "" if is_second_opinion or not attempts.count else memory.failure(attempts.faults, turn.profile)


def engineer_on_stub(turn: CrewTurn, job: Job) -> list[Block]:
    """Each version starts from the stubs."""
    state, attempts = turn.state, turn.state.attempts
    attempts.with_stubs = attempts.with_stubs or {path: state.files[path] for path in job.sources}
    modules, failure = dict(attempts.with_stubs), _failure_to_show(turn, job)
    blocks: list[Block] = [Paragraph([strong(job.id), " ", code(job.function), f", version {attempts.count + 1}"])]
    try:
        for name, path in job.stubs.items():
            fill = partial(stubs.with_function, state.files, path, modules[path], name)
            prompt, tokens = _stub_prompt(turn, job, name, failure), turn.profile.file_tokens
            modules[path] = turn.code(f"writing {name}", prompt, tokens, fill, afresh=attempts.count > 0)
            blocks.append(Code(source.function_text(modules[path], name), "python"))
        state.files |= modules
    except ModelError as error:
        blocks.append(Paragraph(str(error)))
    attempts.count += 1
    state.started, state.untested = list(dict.fromkeys([*state.started, job.id])), True
    return blocks


def _write_source(turn: CrewTurn, job: Job, path: str) -> None:
    state, attempts = turn.state, turn.state.attempts
    shared_with_earlier = any(path in earlier.sources for earlier in state.jobs[: state.current])
    # A model that keeps copying its failed code starts afresh, unless earlier work is in the file.
    afresh = bool(attempts.faults) and attempts.count > turn.profile.repairs
    shown = [path] if path in state.files and (shared_with_earlier or not afresh) else []
    blocks = [memory.project(state, [path]), memory.files(state, shown, needed=True)]
    if attempts.count and not afresh:
        blocks.append(memory.files(state, job.tests, needed=False))
    if attempts.tried:
        blocks.append(memory.history(state, "engineer"))
    failure = memory.failure(attempts.faults, turn.profile)
    prompt = turn.job_prompt(
        "source",
        blocks,
        path=path,
        failure=failure,
        review=attempts.review,
        exists=bool(shown),
        unavailable=state.unavailable,
    )
    written = turn.file(path, prompt, afresh=afresh)
    state.files[path] = _as_module(written, turn.request)


def _as_module(text: str, request: str) -> str:
    tests = [
        node for name, node in source.definitions(text).items() if name.startswith("test_") and name not in request
    ]
    return source.with_requested_context(source.without_demo(source.without_lines(text, list(tests))), request)


def _write_tests(turn: CrewTurn, job: Job, reason: str) -> list[Block]:
    state, path = turn.state, job.test_path
    old = state.files.get(path)
    blocks = [
        memory.project(state, job.sources),
        memory.files(state, job.sources, needed=False),
        memory.files(state, [path], needed=True),
        memory.cases("CASES", job),
    ]
    prompt = turn.job_prompt(
        "tests",
        blocks,
        path=path,
        modules=[*map(source.module_name, job.sources)],
        has_cases=bool(job.cases),
        reason=reason if old else "",
    )
    sources = {name: text for name, text in state.files.items() if name.endswith(".py") and not source.is_test(name)}
    sources |= {name: sources.pop(name) for name in job.sources if name in sources}  # the job's own names win
    new = source.without_demo(source.aimed_at_project(turn.file(path, prompt), sources))
    if old and (lost := source.test_functions(old).keys() - source.test_functions(new).keys()):
        return [Paragraph(f"The corrected tests were refused, because they leave out {', '.join(sorted(lost))}.")]
    state.files[path] = new
    if not old or new == old:
        return []
    state.corrections.append(Correction(path=path, reason=reason))
    return [Paragraph(f"Corrected {path}: {reason}")]


def critic(turn: CrewTurn, job: Job) -> list[Block]:
    state, attempts = turn.state, turn.state.attempts
    may_blame_test = any(fault.path == job.test_path for fault in attempts.faults if fault.path)
    verdicts = ["code_is_wrong"] if attempts.faults else ["approve", "code_is_wrong"]
    shown = list(job.sources)
    if may_blame_test:
        verdicts.append("test_is_wrong")
        shown.append(job.test_path)
    blocks = [memory.files(state, shown, needed=False), memory.history(state, "critic")]
    prompt = turn.job_prompt("critic", blocks, failure=memory.failure(attempts.faults, turn.profile))
    problems_type = some(Problem, 1 if attempts.faults else 0, turn.profile.problems)
    reply = form("Critique", verdict=choice(verdicts), problems=(problems_type, []))
    reply_tokens = _FRAME_TOKENS + _PROBLEM_TOKENS * turn.profile.problems
    attempts.reviewed, attempts.approved_once = True, attempts.approved_once or not attempts.faults
    try:
        critique = turn.form("critique", prompt, reply, reply_tokens, **OPTIONAL)
    except ModelError as error:
        return [Paragraph(str(error))]
    said = " ".join(f"{each.problem} {each.fix}" for each in critique.problems)
    if critique.verdict == "test_is_wrong" and may_blame_test:
        attempts.wrong_test = said
    elif critique.verdict != "approve":
        attempts.review = said
    state.last_outputs["critic"] = said
    problems = (
        [bullets([each.problem, " ", strong("Fix:"), " ", each.fix] for each in critique.problems)] if said else []
    )
    return [Paragraph([strong(job.id), f" {critique.verdict.replace('_', ' ')}"]), *problems]


def refactorer(turn: CrewTurn) -> list[Block]:
    state = turn.state
    state.refactored_from = len(turn.caller.run.turns)
    blocks: list[Block] = []
    for path in dict.fromkeys(path for job in state.jobs for path in job.sources):
        old = state.files[path]
        try:
            new = _as_module(
                turn.file(path, turn.job_prompt("refactor", [memory.files(state, [path], needed=True)], path=path)),
                turn.request,
            )
        except ModelError:
            continue
        public = {name for name in source.definitions(old) if not name.startswith("_")}
        if new != old and public <= source.definitions(new).keys():
            state.files[path], state.untested = new, True
            blocks += [Paragraph(code(path)), Code(new, "python")]
    return blocks or [Paragraph("Nothing to change.")]
