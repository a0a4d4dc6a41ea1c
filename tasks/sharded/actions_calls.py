"""Reads function calls written as Python. The text is parsed and never run."""

import ast
import operator
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

MAX_CHARACTERS = 50_000
MAX_DEPTH = 32
"""A longer answer, or one with a value nested deeper, is unparsable."""

_MAX_OPERAND = 1e30
_MAX_EXPONENT = 100
_ARITHMETIC: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
_FENCE = re.compile(r"\A(?:```[\w+-]*[^\S\n]*\n|```(?:python|json|tool_code)?|`)")
_OFFICIAL_FENCE = re.compile(r"\A(?:```(?:python|json|tool_code)?)?`?")
_SOURCE = "<calls>"

warnings.filterwarnings("ignore", module=_SOURCE)  # the parser would comment on a reply's unknown escapes


@dataclass(frozen=True)
class Call:
    """`unnamed` counts the arguments that were given without their parameter's name."""

    name: str
    arguments: dict[str, Any]
    unnamed: int = 0


def read_calls(answer: str, official: bool = False) -> list[Call] | None:
    """The calls of an answer that holds nothing else but a fence and brackets. None for any other answer."""
    if len(answer) > MAX_CHARACTERS:
        return None
    text = (_OFFICIAL_FENCE if official else _FENCE).sub("", answer.strip())
    text = text.removesuffix("```").removesuffix("`").strip()
    try:
        nodes = _official_nodes(text) if official else _nodes(text)
        return [_call(node, official, depth=0) for node in nodes]
    except (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError):
        return None  # Python's parser raises the last two on deep nesting


def _nodes(text: str) -> list[ast.expr]:
    """Calls may also stand on lines of their own. Two lists are two answers, and so none."""
    try:
        statements = _parse(text)
    except SyntaxError:
        return _official_nodes(text)
    nodes = [node for statement in statements for node in _items(statement, ast.Tuple)]
    nodes = _items(nodes[0], ast.List) if len(nodes) == 1 else nodes
    return nodes if nodes and all(isinstance(node, ast.Call) for node in nodes) else _official_nodes(text)


def _official_nodes(text: str) -> list[ast.expr]:
    (node,) = _parse(text.replace("\n", " ").strip("[]'"))
    return _items(node, ast.Tuple)


def _parse(text: str) -> list[ast.expr]:
    statements = ast.parse(text, _SOURCE).body
    expressions = [statement.value for statement in statements if isinstance(statement, ast.Expr)]
    if len(expressions) < len(statements):
        raise ValueError("a statement")
    return expressions


def _items(node: ast.expr, holder: type[ast.Tuple] | type[ast.List]) -> list[ast.expr]:
    return node.elts if isinstance(node, holder) else [node]


def _call(node: ast.expr, official: bool, depth: int) -> Call:
    if not isinstance(node, ast.Call):
        raise ValueError("not a call")
    arguments = {str(keyword.arg): _value(keyword.value, official, depth + 1) for keyword in node.keywords}
    if len(arguments) < len(node.keywords) and not official:
        raise ValueError("a parameter with two values")
    return Call(ast.unparse(node.func), arguments, 0 if official else len(node.args))


def _value(node: ast.expr | None, official: bool, depth: int) -> Any:
    """A variable, and an expression that names one, stands for its own text."""
    if depth > MAX_DEPTH:
        raise ValueError("nested too deeply")

    def inner(child: ast.expr | None) -> Any:
        return _value(child, official, depth + 1)

    match node:
        case ast.Constant(value=value):
            return "..." if value is ... else value
        case ast.List(elts=items):
            return list(map(inner, items))
        case ast.Tuple(elts=items):
            return tuple(map(inner, items))
        case ast.Dict(keys=keys, values=values):
            return dict(zip(map(inner, keys), map(inner, values), strict=True))
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            number = _number(inner(operand))
            return -number if official or isinstance(sign, ast.USub) else number
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
            first, second = _number(inner(left)), _number(inner(right))
            if max(abs(first), abs(second)) > _MAX_OPERAND or (isinstance(op, ast.Pow) and second > _MAX_EXPONENT):
                raise ValueError("too large to work out")
            return _ARITHMETIC[type(op)](first, second)
        case ast.Name() | ast.Subscript() | ast.Call(keywords=[]):
            return ast.unparse(node)
        case ast.Call():
            call = _call(node, official, depth)
            return {call.name: call.arguments}
    raise ValueError("not a value")


def _number(value: Any) -> float:
    if not isinstance(value, int | float):
        raise ValueError("not a number")
    return value
