"""The interpreter of steps. It knows the contract, and nothing of how a call travels."""

import secrets
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any

from planroom.spec.access import roles_of
from planroom.spec.contract import USER, Case, Endpoint, Step
from planroom.spec.conventions import ACCOUNTS, PASSWORD, ROLE, TOKEN_HOURS
from planroom.spec.references import reference, references_in
from planroom.spec.signing import part_at, profile_paths, real_call, rival_refusals, token_path
from planroom.spec.standard_cases.rows import credentials, registration
from planroom.spec.standard_cases.samples import is_valid
from planroom.spec.standard_cases.sources import names_used
from planroom.spec.step_checks import REFUSED_EXIT
from planroom.spec.types import ANY, type_of
from planroom.verify.belongings import Belongings, Made, counts_something, since
from planroom.verify.calling import Caller, Exchange, Failure, is_about
from planroom.verify.claims import Outcome, Outcomes, shown_step
from planroom.verify.keeping import digest_of, watch_for
from planroom.verify.matching import Record
from planroom.verify.people import UNKNOWN, Account, is_spent, made_up_token, must_be_clear_of, strong_password
from planroom.verify.processes import Place
from planroom.verify.reach import first_risk
from planroom.verify.saved import NoSuchPart, shown
from planroom.verify.stage import CannotRun, HoldBack, Stage
from planroom.verify.target import Answer, Request
from planroom.verify.wire import Mismatch, to_wire

TICK_SECONDS = 1.05
_MOST_USERS, _MOST_PAGES = 10**9, 50
_FOR_A_FURTHER_FIELD = ("invalid", "forbidden")


def _check_the_token(operation: Endpoint, value: Any, exchange: Exchange) -> None:
    """Only in the scenario that is about it, so that one wrong lifetime does not fail all the others."""
    is_standard = operation.effect == "login" and operation.origin == ACCOUNTS
    if is_standard and not is_about(value["expires_at"], timedelta(hours=TOKEN_HOURS)):
        expected = f"a token that expires in {TOKEN_HOURS} hours"
        raise Failure(exchange, expected, f"expires_at is {value['expires_at']}", is_assertion=True)


class Play:
    """One scenario under way. With `shared` data, other scenarios and earlier runs have left records there."""

    def __init__(self, stage: Stage, case: Case, place: Place, stack: ExitStack, *, shared: bool, pooled: bool) -> None:
        self._stage, self._contract, self._case, self._place = stage, stage.contract, case, place
        self._is_shared, self._is_pooled = shared, shared and pooled
        self.caller, self.outcomes = Caller(stage, place, stack), Outcomes(stage.contract)
        self._belongings = Belongings(stage.contract, case.steps)
        self._tokens: dict[str, str] = {}
        self._figures: dict[tuple[str, str], Any] = {}  # by call and actor, as they stood before its first write
        self._has_written = False
        self.accounts: dict[str, Account] = {}
        self.has_old_users = self.had_a_race = self.met_a_conflict = False
        is_watched = shared and stage.started
        self.watch = watch_for(stage.contract, case, stage.watched) if is_watched else None

    def run(self, first: int = 0) -> Failure | None:
        """Takes each step until one fails."""
        if self._stage.library and any(step.is_async for step in self._case.flat_steps()):
            self.caller.session(self._stage.library).is_async = True
        actions = {"call": self._call, "together": self._together, "user": self._user, "impostor": self._impostor}
        actions |= {"file": self._file, "run": self._run, "enter": self._enter, "leave": self._enter}
        actions |= {"name": self.outcomes.name, "assert": self.outcomes.judge}
        risk = first_risk(self._contract, self._case) if self._is_shared else None
        for place, step in enumerate(self._case.steps[first:], first):
            if risk and any(each is risk[0] for each in (step, *step.calls)) and self._stage.real_data():
                raise HoldBack  # its own set-up has shown where the data is kept
            if self.watch and place == self.watch.place:
                self.watch.files = digest_of(self._place.folder)
            try:
                self._take(actions[step.do], step)
            except Failure as failure:
                failure.line, failure.place = step.line, place
                self.met_a_conflict |= "conflict" in failure.refusals
                return failure
        return None

    def _take(self, action: Any, step: Step) -> None:
        time.sleep(TICK_SECONDS if step.later else 0)
        try:
            action(step)
        except (NoSuchPart, Mismatch) as problem:
            source = self.outcomes.source_of([step.left, step.right, step.arguments])
            if isinstance(problem, Mismatch):
                raise Failure(source, str(problem), "an entry or a field that is not so", is_assertion=True) from None
            raise Failure(source, shown_step(self._contract, step), str(problem), is_assertion=True) from None

    # Calls

    def _request(self, step: Step, operation: Endpoint | None = None) -> Request:
        # A class needs no __init__ in the spec for a test to make one.
        operation = operation or self._contract.operation(step.call) or Endpoint(id="any", operation=step.call)
        arguments = self.caller.on_the_wire(operation, self.outcomes.value(step.arguments))
        extra = to_wire(self._contract, self.outcomes.value(step.extra), ANY)
        on = self.outcomes.value(reference(step.on)) if step.on else None
        return Request(operation, arguments, self._tokens.get(step.actor, ""), extra, on)

    def _result(self, step: Step, request: Request, answer: Answer, error: str | None) -> tuple[Any, Exchange]:
        given = ", ".join(f"{name}={shown(value)}" for name, value in (request.arguments | request.extra).items())
        name = request.operation.operation
        exchange = Exchange(name, f"{step.actor}.{name}({given})".lstrip("."), step.actor, answer)
        try:
            value = self.caller.judged(request, answer, error)
        except Mismatch as mismatch:
            is_excused = answer.kind == "refused" and any(
                code in step.unless for code in answer.refusals or step.unless
            )
            raise Failure(
                exchange, str(mismatch), answer.shown, is_excused=is_excused and error not in answer.refusals
            ) from None
        if not error:
            self._belongings.note(request, value)
        return value, exchange

    def _exchange(self, step: Step, request: Request) -> tuple[Any, Exchange]:
        return self._result(step, request, self.caller.send([request])[0], step.error)

    def _call(self, step: Step) -> None:
        request = self._request(step)
        self._before_writing(request.operation)
        files = self.caller.files() if step.error else {}
        value, exchange = self._exchange(step, request)
        if changed := files and [name for name, data in self.caller.files().items() if data != files[name]]:
            raise Failure(exchange, "that a refused call changes no file", f"{min(changed)} changed", is_assertion=True)
        if self._case.origin and not step.setup and not step.error:
            _check_the_token(request.operation, value, exchange)
        outcome = Outcome(value, value, exchange)
        if self._is_shared and not step.error:
            self._set_apart(step, request, outcome)
        self.outcomes.save(step.save, outcome)

    def _together(self, step: Step) -> None:
        requests, results, exchanges = [self._request(call) for call in step.calls], [], []
        self._before_writing(requests[0].operation)
        answers = self.caller.send(requests)
        self.had_a_race |= len(answers) > 1 and any(answer.kind != "refused" for answer in answers)
        for call, request, answer in zip(step.calls, requests, answers, strict=True):
            declared = rival_refusals(self._contract, request.operation)
            allowed = _FOR_A_FURTHER_FIELD if request.extra else declared
            is_refused = answer.kind == "refused"
            error = next((code for code in allowed if is_refused and code in (answer.refusals or allowed)), None)
            value, exchange = self._result(call, request, answer, error)
            results += [] if error else [value]
            exchanges.append(exchange)
        if not results and (answers[1:] or self._case.origin):
            self.met_a_conflict |= any("conflict" in (answer.refusals or ["conflict"]) for answer in answers)
        excuses = (set(answer.refusals) & set(call.unless) for call, answer in zip(step.calls, answers, strict=True))
        if not results and answers[1:] and all(excuses):
            raise Failure(exchanges[0], "that one succeeds", answers[0].shown, is_excused=True)
        source = replace(exchanges[0], call=shown_step(self._contract, step)) if exchanges[1:] else exchanges[0]
        self.outcomes.save(step.save, Outcome(results, results, source))

    def _enter(self, step: Step) -> None:
        is_entering = step.do == "enter"
        name = f"__{'a' * step.is_async}{'enter' if is_entering else 'exit'}__"
        declared = self._contract.operation(step.call) if is_entering else None
        operation = declared or Endpoint(id="any", operation=f"It.{name}", returns="any", is_async=step.is_async)
        request = self._request(step, operation)
        request = request if is_entering else replace(request, arguments=dict.fromkeys(("kind", "error", "trace")))
        value, exchange = self._exchange(step, request)
        self.outcomes.save(step.save, Outcome(value, value, exchange))

    def _file(self, step: Step) -> None:
        path = self.caller.write(str(step.arguments["path"]), self.outcomes.value(step.arguments["text"]))
        self.outcomes.save(step.save, Outcome(path, path, None))

    def _run(self, step: Step) -> None:
        assert self._stage.program, "the stage has checked that"
        session = self.caller.session(self._stage.program)
        answer = session.run(self._contract.operation(step.call), str(step.arguments["line"]))
        exchange = Exchange(step.call, shown_step(self._contract, step), "", answer)
        if answer.kind != "ok":
            raise Failure(exchange, "that it ends with an exit code that the spec declares", answer.shown)
        if answer.value["code"] != REFUSED_EXIT:  # an argument may be refused before any stub is reached
            self.caller.worked.add(step.call)
        self._belongings.has_unknown_effects = True
        self.outcomes.save(step.save, Outcome(answer.value, answer.value, exchange))

    # Earlier records

    def _before_writing(self, operation: Endpoint) -> None:
        """Takes note of each figure over all records that the test is going to ask for."""
        if self._has_written or not operation.changes_data or not self._is_shared or self._case.origin:
            return
        self._has_written = True
        for step in self._case.steps:
            asked = self._contract.operation(step.call)
            is_ready = not any(references_in(step.arguments)) and step.actor in ("", *self._tokens)
            if asked and asked.method == "GET" and asked.effect == "custom" and is_ready and not step.error:
                kind = type_of(asked.returns)
                record = self._contract.record(kind.entry.name if kind.name == "list" else kind.name)
                if kind.name not in ("dict", "stream", "redirect") and not (record and record.kind == "table"):
                    with suppress(Failure):
                        request = self._request(step)
                        self._figures[repr(request), step.actor] = self._exchange(step, request)[0]

    def _set_apart(self, step: Step, request: Request, outcome: Outcome) -> None:
        operation, before = request.operation, self._figures.get((repr(request), step.actor))
        if counts_something(before):
            outcome.own, outcome.is_crowded = since(outcome.whole, before), True
            return
        is_a_page = operation.effect == "list" and bool(request.arguments.keys() & {"limit", "offset"})
        if is_a_page and self._case.origin:
            return
        if operation.effect == "list" and not is_a_page:
            outcome.whole = [*outcome.whole, *self._further_pages(step, request, len(outcome.whole))]
        outcome.own = self._belongings.own_part(request, outcome.whole)
        outcome.is_crowded = is_a_page and outcome.own != outcome.whole
        is_records = type_of(operation.returns).name == "list"
        if is_records and not is_a_page and (self._case.origin or self._belongings.knows_all_of(operation)):
            outcome.whole = outcome.own

    def _further_pages(self, step: Step, request: Request, count: int) -> list[Any]:
        """A test means the whole list, and earlier records may have filled its first page."""
        limit, found = request.operation.input("limit"), list[Any]()
        if not limit or not request.operation.input("offset") or count != limit.default or not count:
            return found
        size = int(limit.maximum or count)
        for _ in range(_MOST_PAGES):
            arguments = request.arguments | {"limit": size, "offset": count + len(found)}
            page, exchange = self._exchange(step, replace(request, arguments=arguments))
            if page and page == found[-len(page) :]:
                raise Failure(exchange, "the next page", "the same page again")
            found += page
            if len(page) < size:
                return found
        raise CannotRun(f"{request.operation.operation} has over {len(found):,} earlier records; use --start")

    # Users

    def _user(self, step: Step) -> None:
        account = None
        if self._is_pooled and not step.arguments:
            account = self._stage.pool.take(step.role, must_be_clear_of(self._contract, self._case, step.save))
            self.has_old_users |= bool(account)
        account = account or (self._new_account(step) if self._contract.accounts else self._outsider())
        self.accounts[step.save], self._tokens[step.save] = account, account.token
        self._belongings.note_user(account.profile)
        self.outcomes.save(step.save, Outcome(account.profile, account.profile, None))

    def _grant(self, login: str, role: str) -> str:
        assert self._stage.grant, "the stage has checked that"
        place = None if self._is_shared and not self._stage.started else self._place
        printed, problem = self._stage.grant.give(login, role, place)
        if problem:
            raise CannotRun(problem)
        return printed

    def _outsider(self) -> Account:
        name = f"user-{secrets.randbelow(_MOST_USERS)}"
        if not (token := self._grant(name, USER)):
            raise CannotRun("--grant printed no token")
        self._stage.secrets.add(token)
        return Account("", {"id": name}, token, "")

    def _sign(self, operation: Endpoint, given: dict[str, Any]) -> tuple[Any, Exchange]:
        real, arguments = real_call(self._contract, operation, given)
        return self._exchange(Step(), Request(real, self.caller.on_the_wire(real, arguments)))

    def _new_account(self, step: Step) -> Account:
        contract, stage = self._contract, self._stage
        register, login = contract.with_effect("register"), contract.with_effect("login")
        assert contract.accounts and register and login, "accounts() brings them"  # noqa: PT018
        given = registration(contract, secrets.randbelow(_MOST_USERS), self.outcomes.value(step.arguments))
        is_granted, password = step.role not in ("", *roles_of(contract)[:1]), register.input(PASSWORD)
        if is_granted and password and is_valid(contract, secret := strong_password(str(given[PASSWORD])), password):
            given[PASSWORD] = secret
            stage.secrets.add(secret)
        profile = self._sign(register, given)[0]
        if contract.stand_ins:
            shown = {name: part_at(profile, path) for name, path in profile_paths(contract).items()}
            profile = Record({name: value for name, value in given.items() if name != PASSWORD} | shown)
        if is_granted:
            self._grant(str(profile.get(contract.accounts.login, given[contract.accounts.login])), step.role)
            profile[ROLE] = step.role
        session, exchange = self._sign(login, credentials(login, given))
        if not isinstance(token := part_at(session, token_path(contract)), str):
            raise Failure(exchange, "a token", exchange.answer.shown)
        stage.secrets.add(token)
        can_be_repeated = self._is_shared and not is_granted and not stage.started
        account = Account(step.role, profile, token, exchange.answer.repeat if can_be_repeated else "")
        account.traces |= {"profile"} if step.arguments else set()
        return account

    def _impostor(self, step: Step) -> None:
        self._tokens[step.save] = made_up_token(self._tokens.get(step.actor, ""))
        self._stage.secrets.add(self._tokens[step.save])

    # Afterwards

    def _is_deleted(self, made: Made) -> bool:
        delete = self._contract.with_effect("delete", made.table)
        key = delete.subject() if delete and delete.via == "http" else None
        if not delete or not key:
            return False
        arguments = {each.name: made.record.get(each.name) for each in delete.inputs if each.required}
        arguments = self.caller.on_the_wire(delete, arguments | {key.name: made.record.get(key.key_column)})
        by_role = [account.token for account in self.accounts.values() if account.role in delete.who]
        for token in dict.fromkeys([*by_role, made.token]):
            [answer] = self.caller.send([Request(delete, arguments, token)])
            if answer.kind == "ok" or "not_found" in answer.refusals:
                return True
        return False

    def tidy_up(self) -> None:
        """Deletes what it can of its records, and leaves its users for other scenarios."""
        if not self._is_shared:
            return
        worked, users = set(self.caller.worked), self._contract.users()
        left = [made for made in reversed(self._belongings.made.values()) if not self._is_deleted(made)]
        self.caller.worked = worked
        steps = self._case.flat_steps()
        for name, account in self.accounts.items():
            for made in left:
                keys = [column.name for column in made.table.columns if users and column.references == users.id]
                account.traces |= {made.table.id for key in keys if made.record.get(key) == account.profile.get("id")}
            called = (
                self._contract.operation(step.call) for step in steps if name in names_used(step) and not step.error
            )
            account.traces |= {UNKNOWN for each in called if each and each.effect == "custom" and each.changes_data}
            if "profile" not in account.traces and not is_spent(self._contract, steps, name):
                self._stage.pool.idle.append(account)
