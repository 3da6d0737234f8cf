"""Every verdict that the source spells out is one that a spec declares. mypy does not see templates."""

import ast
from pathlib import Path
from typing import get_args

import pytest
from jinja2 import Environment, nodes

from auditfolio.specs.registry import REPORTERS
from auditfolio.verdicts import BuiltInVerdict

ROOT = Path(__file__).parents[2]
DECLARED = {
    verdict.name
    for spec in REPORTERS.values()
    # An extension names its own `run` module.
    if not spec.run
    for metric in spec.by_name.values()
    for verdict in metric.verdicts
}


def python_literals(node):
    """The strings that an expression can be or hold. Those in calls and conditions do not count."""
    match node:
        case ast.Constant(str(text)) | ast.MatchValue(ast.Constant(str(text))):
            return [text]
        case ast.Tuple(parts) | ast.List(parts) | ast.Set(parts) | ast.BoolOp(_, parts) | ast.MatchOr(parts):
            return [text for part in parts for text in python_literals(part)]
        case ast.IfExp(_, body, orelse):
            return python_literals(body) + python_literals(orelse)
    return []


def is_python_verdict(node):
    match node:
        case ast.Name("verdict") | ast.Attribute(_, "verdict") | ast.Subscript(_, ast.Constant("verdict")):
            return True
        case ast.Call(ast.Attribute(_, "get"), [ast.Constant("verdict"), *_]):
            return True
        case ast.Call(function):
            return is_python_verdict(function)
    return False


def verdicts_in_python(source):
    """The strings that the source compares with a verdict, or passes as one."""
    expressions = []
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Compare(left, _, others) if any(map(is_python_verdict, [left, *others])):
                expressions += [left, *others]
            case ast.keyword("verdict", value):
                expressions.append(value)
            case ast.Dict(keys, values):
                pairs = zip(keys, values, strict=True)
                expressions += [value for key, value in pairs if python_literals(key) == ["verdict"]]
            case ast.Match(subject, cases) if is_python_verdict(subject):
                expressions += [case.pattern for case in cases]
    return {text for expression in expressions for text in python_literals(expression)}


def jinja_literals(node):
    match node:
        case nodes.Const(value=str(text)):
            return [text]
        case nodes.Tuple(items=parts) | nodes.List(items=parts):
            return [text for part in parts for text in jinja_literals(part)]
        case nodes.CondExpr(expr1=one, expr2=other) | nodes.Or(left=one, right=other):
            return jinja_literals(one) + jinja_literals(other)
    return []


def is_jinja_verdict(node):
    match node:
        case nodes.Name(name="verdict") | nodes.Getattr(attr="verdict"):
            return True
        case nodes.Getitem(arg=nodes.Const(value="verdict")):
            return True
    return False


def verdicts_in_jinja(source):
    """The strings that the template compares with a verdict, or passes as one."""
    expressions = []
    for node in Environment().parse(source).find_all(nodes.Node):
        match node:
            case nodes.Compare(expr=left, ops=operands):
                sides = [left, *(operand.expr for operand in operands)]
                expressions += sides if any(map(is_jinja_verdict, sides)) else []
            case nodes.Test(node=subject, args=arguments) if is_jinja_verdict(subject):
                expressions += arguments
            case nodes.Keyword(key="verdict", value=value):
                expressions.append(value)
            case nodes.Filter(
                name="selectattr" | "rejectattr", args=[nodes.Const(value=path), _, *arguments]
            ):
                expressions += arguments if path.rpartition(".")[2] == "verdict" else []
    return {text for expression in expressions for text in jinja_literals(expression)}


def test_the_type_lists_exactly_the_declared_verdicts():
    assert set(get_args(BuiltInVerdict)) == DECLARED


@pytest.mark.parametrize(
    ("scan", "folders", "pattern"),
    [
        (verdicts_in_python, ["auditfolio", "experiments", "site_builder", "benchmarks/validation"], "*.py"),
        (verdicts_in_jinja, ["templates"], "*.j2"),
    ],
    ids=["python", "jinja"],
)
def test_every_verdict_in_the_source_is_declared(scan, folders, pattern):
    paths = {path.resolve() for folder in folders for path in (ROOT / folder).rglob(pattern)}
    sources = {path: path.read_text(encoding="utf-8") for path in paths}
    found = {(path, name) for path, source in sources.items() if "verdict" in source for name in scan(source)}
    assert len(found) > 3
    assert {(path, name) for path, name in found if name not in DECLARED} == set()


@pytest.mark.parametrize(
    "expression",
    [
        'finding.verdict == "typo"',
        '"typo" != verdict',
        'finding["verdict"] not in ("weak", "typo")',
        'find("auc", verdict="typo")',
        'find("auc", verdict="weak" if kind == "other" else "typo")',
    ],
)
def test_the_scans_find_a_misspelt_verdict(expression):
    assert verdicts_in_python(expression) - DECLARED == {"typo"}
    assert verdicts_in_jinja("{{ " + expression + " }}") - DECLARED == {"typo"}


@pytest.mark.parametrize(
    ("scan", "source"),
    [
        (verdicts_in_python, '{"analysis": "fairness", "verdict": "typo"}'),
        (verdicts_in_python, 'record.get("verdict") == "typo"'),
        (verdicts_in_python, 'match finding.verdict:\n    case "weak" | "typo": pass'),
        (verdicts_in_jinja, '{{ found | selectattr("verdict", "equalto", "typo") }}'),
        (verdicts_in_jinja, '{{ found | rejectattr("finding.verdict", "in", ["weak", "typo"]) }}'),
        (verdicts_in_jinja, '{{ finding.verdict is eq("typo") }}'),
    ],
)
def test_each_scan_knows_the_forms_of_its_own_language(scan, source):
    assert scan(source) - DECLARED == {"typo"}
