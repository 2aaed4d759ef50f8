"""The old tests, and the worked examples of the old rules, as the spec's tests."""

from collections.abc import Iterator
from dataclasses import dataclass

from planroom.plan.names import identifier
from planroom.runs.migration import old
from planroom.runs.migration.fields import free_name
from planroom.runs.migration.records import Records
from planroom.runs.migration.steps import Steps
from planroom.spec.contract import Case, Contract
from planroom.spec.printing import case_text, steps_text


@dataclass
class Scenario:
    old_id: str  # empty for an example of which no test had been made yet
    case: Case
    requirements: list[str]
    comments: list[str]

    def text(self, contract: Contract) -> str:
        return "".join(f"# {line}\n" for line in self.comments) + case_text(contract, self.case)

    def put_in_words(self, contract: Contract) -> None:
        """For calls that today's checks refuse, or that show nothing."""
        self.case.given = "\n\n".join(filter(None, [self.case.given, steps_text(contract, self.case.steps)]))
        self.case.steps = []


def _expectations(steps: list[old.Step]) -> list[object]:
    return [(step.call, step.error, step.result, step.includes, step.excludes) for step in steps[-1:]]


class Scenarios:
    def __init__(self, plan: old.Plan, records: Records, contract: Contract) -> None:
        self._plan, self._records, self._contract = plan, records, contract
        self._operations = {each.operation: each for each in plan.operations()}
        self._names: set[str] = set()

    def standard(self) -> list[old.Case]:
        """Those that were derived from an operation, and that no user has changed."""
        known = {each.id for each in self._plan.operations()}
        derived = (each for each in self._plan.tests if each.origin and each.id not in self._plan.pinned)
        return [each for each in derived if each.steps and each.origin.split()[0] in known]

    def written(self) -> Iterator[Scenario]:
        """One for each rule with an example, and each test that a model or a user wrote."""
        of_rules = {each.origin: each for each in reversed(self._plan.tests)}
        used = set()
        for rule in self._plan.rules:
            test = of_rules.get(rule.id)
            used.add(test.id if test else "")
            if test or rule.steps or rule.given or rule.files:
                yield self._of_rule(rule, test)
        for test in self._plan.tests:
            if test.id not in used and (not test.origin or test.id in self._plan.pinned):
                yield self.of_test(test)

    def _steps(self, example: old.Example) -> Steps:
        steps = Steps(self._operations, self._records, self._contract)
        steps.add_files(example.files)
        add = steps.add_with_set_up if isinstance(example, old.Rule) else steps.add
        for step in example.steps:
            add(step)
        steps.show_that_it_answers()
        return steps

    def _case(self, words: str, example: old.Example) -> Case:
        name = free_name(f"test_{identifier(words, identifier(example.id, 'it'))}", self._names)
        self._names.add(name)
        return Case(id=example.id, name=name, given=example.given, steps=self._steps(example).steps)

    def _of_rule(self, rule: old.Rule, test: old.Case | None) -> Scenario:
        """Its test has the set-up that was chosen for it, but may be older than the rule."""
        comments = [rule.sentence(), *([f"Computed from {rule.working}"] if rule.working else [])]
        is_current = test and (test.given, test.files) == (rule.given, rule.files) and rule.id not in self._plan.pinned
        if test and (
            test.id in self._plan.pinned or (is_current and _expectations(test.steps) == _expectations(rule.steps))
        ):
            comments += [getattr(test, name) for name in self._plan.edited(test, "title", "action", "expected")]
            return Scenario(test.id, self._case(rule.text, test), test.requirements, comments)
        return Scenario(test.id if test else "", self._case(rule.text, rule), rule.requirements, comments)

    def of_test(self, test: old.Case) -> Scenario:
        case, comments = self._case(test.title or test.action, test), [test.title]
        if not test.steps:
            lines = [test.given, test.action, test.expected and f"Expected: {test.expected}"]
            case.given = "\n".join(filter(None, lines)) or test.title
        elif not test.origin or self._plan.edited(test, "action", "expected"):
            comments += [test.action, test.expected]
        return Scenario(test.id, case, test.requirements, [line for line in comments if line])
