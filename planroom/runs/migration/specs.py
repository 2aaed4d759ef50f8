"""Writes an old plan's contract as the text of a spec, in which everything keeps its ID."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from planroom.plan.items import Detail
from planroom.plan.model import Plan
from planroom.runs.migration import old, shorthands
from planroom.runs.migration.fields import python_name
from planroom.runs.migration.operations import UNDECIDED, add_unimplied_refusals, written_out
from planroom.runs.migration.records import Records
from planroom.runs.migration.scenarios import Scenario, Scenarios
from planroom.spec.contract import ACCOUNT_EFFECTS, Contract, Endpoint, Shorthand
from planroom.spec.numbering import ENTITY, OPERATION, RELATION, TEST
from planroom.spec.printing import declarations, joined
from planroom.spec.scope import USUAL_REFUSALS


class SpecWriter:
    """Gives `plan` its spec, with its links and IDs."""

    def __init__(self, was: old.Plan, plan: Plan) -> None:
        self._was, self._plan, self._records = was, plan, Records(was)
        self._old = {python_name(each.operation): each for each in was.operations()}
        rules: defaultdict[str, list[old.Rule]] = defaultdict(list)
        for rule in was.rules:
            rules[rule.operation].append(rule)
        self._operations = [written_out(was, each, rules[each.operation], self._records) for each in was.operations()]
        self._entities = self._records.entities()
        self._accounts = shorthands.accounts(self._records, self._operations)
        self._served: dict[str, list[str]] = {}
        for name, each in self._old.items():
            of_rules = [key for rule in rules[each.operation] for key in rule.requirements]
            self._served[name] = list(dict.fromkeys([*each.requirements, *of_rules]))

    def write(self) -> dict[str, list[str]]:
        """Returns, for each old standard scenario that is now derived, the IDs of those that do its job."""
        self._keep_ids()
        texts = self._design()
        contract = self._compiled(texts)
        self._link(contract)
        scenarios = Scenarios(self._was, self._records, contract)
        tests = list(scenarios.written())
        self._put_tests(texts, tests, contract)
        standard = scenarios.standard()
        successors = self._successors(standard)
        unmatched = [each for each in standard if not successors[each.id]]
        self._put_tests(texts, [*tests, *map(scenarios.of_test, unmatched)], contract)
        self._plan.count_ids()
        return self._successors([each for each in standard if successors[each.id]])

    def _keep_ids(self) -> None:
        was, records, ids = self._was, self._records, self._plan.ids
        names = {table.id: records.names.get(table.id, table.name) for table in was.tables()}
        ids |= {ENTITY + name: key for key, name in names.items()}
        ids |= {OPERATION + name: each.id for name, each in self._old.items()}
        for relation in was.relations:
            table, _, column = relation.origin.partition(".")
            if table in names:
                ids[f"{RELATION}{names[table]}.{records.field_name(records.tables.get(table), column)}"] = relation.id

    def _texts(self, short: list[Shorthand], long: list[Endpoint]) -> list[str]:
        contract = Contract(accounts=self._records.accounts, refusals=list(USUAL_REFUSALS), entities=self._entities)
        contract.shorthands, contract.endpoints = [*self._accounts, *short], long
        # With no result it has a finding, and so the team designs it.
        return [text.replace(f") -> {UNDECIDED}:", "):") for text in declarations(contract)]

    def _spec(self, texts: Sequence[str]) -> str:
        return joined(self._plan.title, self._plan.summary, texts) if texts else ""

    def _compiled(self, texts: Sequence[str]) -> Contract:
        """It has no links, so nothing that is printed against it has a needs=."""
        return self._plan.model_copy(update={"spec": self._spec(texts), "links": {}}).contract

    def _design(self) -> list[str]:
        """The declarations of the data and the operations."""
        streams = {name: calls for name, each in self._old.items() if (calls := shorthands.events(each, self._records))}
        written = [each for each in self._operations if each.operation not in streams]
        compiled = self._compiled(self._texts([], written))
        for operation in written:
            if own := compiled.operation(operation.operation):
                add_unimplied_refusals(self._was, self._old[operation.operation], operation, own)
        usual = shorthands.conventional(written, self._records, lambda *parts: self._compiled(self._texts(*parts)))
        short = shorthands.standard(usual, self._served, self._records)
        # One declaration has one list of requirements.
        of_accounts = [self._served[each.operation] for each in usual if each.effect in ACCOUNT_EFFECTS]
        usual = [e for e in usual if e.effect not in ACCOUNT_EFFECTS or self._served[e.operation] == of_accounts[0]]
        short += [call for calls in streams.values() for call in calls]
        texts = self._texts(short, [each for each in written if each not in usual])
        self._describe_streams([each for each in self._operations if each.operation in streams], texts)
        return texts

    def _describe_streams(self, streams: list[Endpoint], texts: list[str]) -> None:
        """events() has no docstring, so what was said beyond its convention goes into the design."""
        for stream in streams:
            own = self._compiled(texts).operation(stream.operation)
            lines = [stream.summary, *stream.assumed, *(each.when for each in stream.errors)]
            if not own or lines != [own.summary]:
                text, served = "\n".join(dict.fromkeys(lines)), self._served[stream.operation]
                self._plan.add(Detail, name=stream.operation, text=text, requirements=served)

    def _link(self, contract: Contract) -> None:
        for name, operations in groupby(contract.endpoints, lambda each: each.declaration):
            served = (key for each in operations for key in self._served.get(each.operation, ()))
            self._plan.links[name] = list(dict.fromkeys(served))
        for call in (each for each in contract.shorthands if each.function == "events"):
            self._plan.links[call.declaration] = self._served.get(str(call.options["name"]), [])

    def _put_tests(self, texts: list[str], tests: list[Scenario], contract: Contract) -> None:
        plan = self._plan
        plan.ids |= {TEST + each.case.name: each.old_id for each in tests if each.old_id}
        plan.links |= {each.case.name: each.requirements for each in tests}
        plan.spec = self._spec([*texts, *(each.text(contract) for each in tests)])
        compilation = plan.compilation
        faulty = {finding.item for finding in compilation.findings}
        for test in tests:
            if test.case.steps and compilation.numbering.id_of(TEST, test.case.name) in faulty:
                test.put_in_words(contract)
        plan.spec = self._spec([*texts, *(each.text(contract) for each in tests)])

    def _successors(self, tests: list[old.Case]) -> dict[str, list[str]]:
        """Today's standard scenarios of the same operation that end in the same refusal, or in none."""
        by_outcome: defaultdict[tuple[str, str | None], list[str]] = defaultdict(list)
        for case in self._plan.tests():
            errors = [step.error for step in case.steps if step.error]
            by_outcome[case.origin, errors[-1] if errors else None].append(case.id)
        return {each.id: by_outcome[each.origin.split()[0], each.steps[-1].error] for each in tests}
