"""Runs a plan's scenarios, and gives each its verdict."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Literal

from planroom.spec.contract import Case
from planroom.spec.printing import steps_text
from planroom.spec.signing import is_signing
from planroom.text import shorten
from planroom.verify.apart import gives_groups, set_apart
from planroom.verify.calling import Failure
from planroom.verify.claims import shown_step
from planroom.verify.keeping import digest_of
from planroom.verify.playing import Play
from planroom.verify.reach import first_risk
from planroom.verify.stage import CannotRun, Stage
from planroom.verify.target import Target

Status = Literal["passing", "failing", "not built", "held back", "not run", "left out", "in words"]
RACE_SECONDS = 1.5  # for which a race is played again, since it can go well by luck
_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 20
_MOST_REPLAYS, _MOST_SILENCES, _WIDTH = 3, 3, 400
_NEEDS_ROOM = "earlier records stand in its way; run it on an empty database, as --start does"


@dataclass
class Result:
    case: Case
    status: Status = "passing"
    operation: str = ""  # of the call that went wrong
    line: int = 0
    call: str = ""
    request: str = ""
    expected: str = ""
    actual: str = ""
    repeat: str = ""  # a line for a shell
    token: str = ""  # whose that line needs
    steps: str = ""  # of a standard scenario, as far as it came
    log: str = ""  # the end of what a started service has printed
    reason: str = ""  # why it was held back, not run or left out
    seconds: float = 0
    worked: set[str] = field(default_factory=set)  # the operations that gave a success


@dataclass
class _Attempt:
    case: Case
    play: Play
    failure: Failure | None

    @property
    def is_certain(self) -> bool:
        """Whether nothing that was there before could explain its outcome."""
        if not self.failure or (self.play.had_a_race and not self.play.met_a_conflict):
            return True
        exchange = self.failure.exchange
        is_a_stream = exchange and callable(exchange.answer.value)  # which holds only what came after it began
        return bool(exchange and (is_a_stream or exchange.answer.kind not in ("ok", "refused")))

    @property
    def is_crowded(self) -> bool:
        step = self.case.steps[self.failure.place] if self.failure else None
        return bool(step and any(each.is_crowded for each in self.play.outcomes.behind([step.left, step.right])))


class _Trial:
    """One scenario. It is played as it was written, and again only if what came before it may have failed it."""

    def __init__(self, stage: Stage, case: Case, targets: list[Target], stack: ExitStack) -> None:
        self._stage, self._case, self._targets = stage, case, targets
        self._is_shared, self._stack = stage.service in targets, stack
        self._last: Play | None = None
        self.result = Result(case)

    def close(self, *, tidily: bool = True) -> None:
        if self._last and tidily:
            self._last.tidy_up()
        self._last = None
        self._stack.close()

    def _attempt(self, case: Case, *, pooled: bool) -> _Attempt:
        self.close()
        place = self._stack.enter_context(self._stage.place_for(self._targets))
        self._last = play = Play(self._stage, case, place, self._stack, shared=self._is_shared, pooled=pooled)
        failure = play.run()
        self.result.worked |= play.caller.worked
        return _Attempt(case, play, failure)

    def _first_version(self) -> Case:
        """Accounts outlive a run, and so does the count of their failed logins. So made-up ones are always new."""
        contract, case = self._stage.contract, self._case
        called = filter(None, (contract.operation(step.call) for step in case.flat_steps()))
        signs = any(each.effect in ("register", "login") or is_signing(contract, each) for each in called)
        if case.origin and self._is_shared and signs:
            return case.model_copy(update={"steps": set_apart(contract, case.steps)})
        return case

    def _with_room(self, *, pooled: bool) -> _Attempt:
        """With other values, if those that it has are taken."""
        contract, attempt = self._stage.contract, self._attempt(self._first_version(), pooled=pooled)
        source = attempt.failure.exchange if attempt.failure and attempt.failure.is_assertion else None
        is_about_groups = source and gives_groups(contract.operation(source.operation))
        for replay in range(_MOST_REPLAYS if self._is_shared else 0):
            if attempt.is_certain or not (attempt.play.met_a_conflict or (is_about_groups and not replay)):
                break
            other = self._case.model_copy(update={"steps": set_apart(contract, self._case.steps)})
            if other == self._case and all(step.do != "user" for step in other.steps):  # or its users may be new
                continue
            first, attempt = attempt, self._attempt(other, pooled=pooled and other != self._case)
            failure = attempt.failure
            if failure and first.failure and "invalid" in failure.refusals and failure.place <= first.failure.place:
                if is_about_groups or first.failure.is_excused or self._can_restart():
                    return first
                raise CannotRun(_NEEDS_ROOM)
        return attempt

    def _can_restart(self) -> bool:
        return bool(self._stage.started and self._is_shared and not self._stage.started.real_data())

    def _round(self) -> _Attempt:
        stage = self._stage
        was_fresh, attempt = bool(stage.started and stage.started.is_fresh), self._with_room(pooled=True)
        if attempt.is_certain or was_fresh:
            return attempt
        assert attempt.failure
        if self._can_restart() and (
            not self._case.origin or (attempt.play.met_a_conflict and not attempt.failure.is_excused)
        ):
            self.close(tidily=False)
            stage.restart()
            return self._attempt(self._case, pooled=False)
        if attempt.play.has_old_users:
            again = self._with_room(pooled=False)
            attempt = attempt if again.failure and again.play.met_a_conflict else again
        if attempt.is_crowded:
            raise CannotRun(_NEEDS_ROOM)
        return attempt

    def run(self) -> _Attempt:
        is_race = any(step.calls[1:] for step in self._case.steps)
        deadline, attempt = monotonic() + RACE_SECONDS, self._round()
        for played in range(1, _MOST_ROUNDS if is_race else 0):
            if attempt.failure or (played >= _FEWEST_ROUNDS and monotonic() > deadline):
                break
            try:
                again = self._with_room(pooled=True)
            except CannotRun:
                break
            attempt = again if again.failure and again.is_certain else attempt
        if not attempt.failure and attempt.play is self._last:
            attempt.failure = self._after_a_restart(attempt.play)
        return attempt

    def _after_a_restart(self, play: Play) -> Failure | None:
        """If the service keeps its data in files, and the last write changed none of them, it is read back again."""
        started, watch = self._stage.started, play.watch
        if not started or not watch:
            return None
        if digest_of(started.place.folder) != watch.files or watch.files == started.first_files:
            self._stage.watched.add(watch.operation)
            return None
        if not self._can_restart():
            return None
        started.resume()
        is_untouched = digest_of(started.place.folder) == watch.files  # or it may empty its data as it starts
        failure = play.run(watch.place + 1) if is_untouched else None
        self._stage.watched.add(watch.operation)
        self.close(tidily=False)
        self._stage.restart()
        if not failure or "unauthenticated" in failure.refusals:  # tokens need not outlast it
            return None
        return replace(failure, expected=f"{failure.expected}, also after the service was stopped and started again")


def _describe(stage: Stage, result: Result, attempt: _Attempt, failure: Failure) -> None:
    exchange = failure.exchange
    kind = exchange.answer.kind if exchange and not failure.is_assertion else "ok"
    result.status = "not built" if kind == "missing" else "left out" if failure.is_excused else "failing"
    result.line, result.expected, result.actual = failure.line, failure.expected, failure.actual
    if result.case.origin:
        result.line, result.steps = 0, steps_text(stage.contract, attempt.case.steps[: failure.place + 1])
    if exchange:
        result.operation, result.call = exchange.operation, exchange.call
        result.request, result.repeat = exchange.answer.request, exchange.answer.repeat
        account = attempt.play.accounts.get(exchange.actor)
        if account and account.login:
            result.token = f"$TOKEN is {exchange.actor}'s, from: {account.login}"
        elif exchange.actor:
            role = f", who is {account.role}" if account and account.role else ""
            result.token = f"$TOKEN is {exchange.actor}'s{role}" if account else "$TOKEN is made up"
    if stage.started and kind in ("broken", "silent") and result.request.partition(" ")[0].isupper():
        result.log = stage.started.log()
    if result.status == "left out":
        result.reason = f"a rule of {result.operation} refuses the values that were made up for it"


def _made_safe(stage: Stage, result: Result) -> Result:
    """Tokens are hidden first, since a text that is cut short could end in half of one."""
    short = {
        name: shorten(stage.hide(getattr(result, name)), _WIDTH) for name in ("call", "request", "expected", "actual")
    }
    whole = {name: stage.hide(getattr(result, name)) for name in ("repeat", "token", "steps", "log", "reason")}
    return replace(result, **short, **whole)  # type: ignore[arg-type]


class Runner:
    def __init__(self, stage: Stage) -> None:
        self._stage, self._silences = stage, 0

    def _held_back(self, case: Case) -> Result | None:
        stage = self._stage
        risk = None if stage.is_disposable else first_risk(stage.contract, case)
        real_data = stage.real_data() if risk else None
        if not risk or (stage.started and not real_data):
            return None
        step, reason = risk
        operation = stage.contract.operation(step.call)
        call = shown_step(stage.contract, step) + (f" as {operation.signature()}" if operation else "")
        reason += f", and the service keeps data in your {real_data}" if real_data else ""
        return Result(case, "held back", step.call, step.line, call, reason=reason)

    def _played(self, case: Case) -> Result:
        stage, targets = self._stage, self._stage.targets_for(case)
        is_served = stage.service in targets
        if is_served and (held := self._held_back(case)):
            return held
        if is_served and self._silences >= _MOST_SILENCES:
            raise CannotRun("the service has stopped answering")
        with ExitStack() as stack:
            trial = _Trial(stage, case, targets, stack)
            try:
                attempt = trial.run()
            except CannotRun:
                trial.close()
                if is_served and (held := self._held_back(case)):
                    return held
                raise
            if attempt.failure:
                _describe(stage, trial.result, attempt, attempt.failure)
            # What a failure left stays, so that its request can be repeated.
            trial.close(tidily=trial.result.status != "failing")
        if is_served:
            self._check_pulse(trial.result, attempt.failure)
        return trial.result

    def _check_pulse(self, result: Result, failure: Failure | None) -> None:
        started, kind = self._stage.started, failure.exchange.answer.kind if failure and failure.exchange else "ok"
        self._silences = self._silences + 1 if kind == "silent" else 0
        if started and (started.has_ended(within=0.1 * (kind == "broken")) or kind == "silent"):
            if started.has_ended():
                result.status, result.log = "failing", started.log()
                result.actual = f"{result.actual}, and the service ended".removeprefix(", and ")
            self._stage.restart()

    def _verdict(self, case: Case) -> Result:
        began = monotonic()
        try:
            result = self._played(case) if case.steps else Result(case, "in words")
        except CannotRun as why:
            result = Result(case, "not run", reason=str(why))
        result.seconds = monotonic() - began
        return _made_safe(self._stage, result) if result.status != "passing" else result

    def run(self, cases: Sequence[Case], on_result: Callable[[Result], None]) -> list[Result]:
        """Under --start, those that could change any record go last. By then it shows where the data is kept."""
        stage, results = self._stage, {}
        for case in sorted(cases, key=lambda each: bool(stage.started and first_risk(stage.contract, each))):
            results[case.id] = self._verdict(case)
            on_result(results[case.id])
        settle_doubts(list(results.values()))
        return [results[case.id] for case in cases]


def settle_doubts(results: list[Result]) -> None:
    """An operation that worked somewhere is built. One that its own rules always refused has shown nothing."""
    working = {name for result in results for name in result.worked}
    for result in results:
        if result.status == "not built" and result.operation in working:
            result.status = "failing"
        elif result.status == "left out" and result.operation not in working and _was_to_succeed(result):
            result.status = "not run"
            result.reason += "; write a test in which it succeeds, or give its inputs examples=[…]"


def _was_to_succeed(result: Result) -> bool:
    return any(step.call == result.operation and not step.error for step in result.case.flat_steps())
