"""The results as JUnit XML, which CI systems show."""

from collections.abc import Sequence
from xml.etree import ElementTree

from planroom.text import clean
from planroom.verify.report import details
from planroom.verify.scenarios import Result

_ELEMENTS = {
    "failing": "failure",
    "not built": "failure",
    "held back": "error",
    "not run": "error",
    "left out": "skipped",
    "in words": "skipped",
}


def _add_case(suite: ElementTree.Element, result: Result, spec_name: str) -> None:
    case = result.case
    facts = {"classname": case.declaration if case.origin else "tests", "name": f"{case.id} {case.title}"}
    facts |= {"file": spec_name, "line": str(result.line or case.line), "time": f"{result.seconds:.3f}"}
    element = ElementTree.SubElement(suite, "testcase", {name: clean(text) for name, text in facts.items()})
    if result.status != "passing":
        why = result.reason or (f"expected {result.expected}, got {result.actual}" if result.expected else case.given)
        message = clean(f"{result.status}: {why or result.actual}")
        inner = ElementTree.SubElement(element, _ELEMENTS[result.status], message=message, type=result.status)
        inner.text = clean("\n".join(details(result, spec_name)))


def junit_xml(title: str, results: Sequence[Result], spec_name: str, problem: str = "") -> str:
    """A `problem` is why the run fails although no scenario does."""
    suite = ElementTree.Element("testsuite", name=clean(title) or spec_name)
    for result in results:
        _add_case(suite, result, spec_name)
    if problem:
        case = ElementTree.SubElement(suite, "testcase", classname="verify", name="The run")
        ElementTree.SubElement(case, "error", message=clean(problem))
    counts = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    totals = {name: str(len(suite.findall(path))) for name, path in counts.items()}
    totals["time"] = f"{sum(result.seconds for result in results):.3f}"
    suite.attrib |= totals
    root = ElementTree.Element("testsuites", totals)
    root.append(suite)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
