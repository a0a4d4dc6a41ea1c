"""A gate's checks as JUnit XML, which CI services show as tests."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from sparring.evaluation.gate import Check
from sparring.evaluation.run_folder import write_atomically
from sparring.evaluation.terminal import literal
from sparring.rollout.errors import InputError

_NOT_XML = str.maketrans({"\ufffe": r"\ufffe", "\uffff": r"\uffff"})  # `literal` deals with the rest


def write_junit(path: Path, suite_name: str, checks: Sequence[Check]) -> None:
    totals = {"tests": str(len(checks)), "failures": str(sum(not check.passed for check in checks)), "errors": "0"}
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals, name=_text(suite_name), skipped="0", time="0")
    for check in checks:
        case = ElementTree.SubElement(suite, "testcase", name=_text(check.name), classname=_text(suite_name), time="0")
        detail = _text(check.detail)
        tag, attributes = ("system-out", {}) if check.passed else ("failure", {"message": detail, "type": "gate"})
        ElementTree.SubElement(case, tag, attributes).text = detail
    ElementTree.indent(root)
    try:
        write_atomically(path, ElementTree.tostring(root, encoding="utf-8", xml_declaration=True).decode() + "\n")
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be written: {error}") from None


def _text(text: str) -> str:
    return literal(text).plain.translate(_NOT_XML)
