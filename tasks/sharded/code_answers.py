"""Finds the code in a reply, and the function in that code that the tests call. Nothing here runs it."""

import ast
import re
import threading
import warnings
from collections.abc import Iterable
from dataclasses import dataclass

from sparring.tasks.sharded.code_fences import fenced_blocks

MAX_CHARACTERS = 100_000
"""Longer code counts as unparsable."""

_PYTHON = ("", "python", "python3", "py", "py3")
_DEFINITION = re.compile(r"^[ \t]*def (?!test_|main\b)\w+ ?\(", re.MULTILINE)
_START_OF_CODE = re.compile(r"^(?:def \w+ ?\(|class \w+[:(]|import [\w.]+(?:$|,| as )|from [\w.]+ import |@\w)", re.M)
_PROSE = re.compile(r"\n\n(?=[^\s#@])(?!def |class |import |from |\w+ = )")
_IMPORTS = (ast.Import, ast.ImportFrom)
_parsing = threading.Lock()  # neither the warning filters nor, in Python 3.11, the parser are safe across threads


@dataclass(frozen=True)
class Program:
    """Source to run, and what to call in it: a `function`, a `method` of Solution, an `orphan` method or a `script`.

    Each piece of source comes with whether a failure in it is the answer's failure.
    """

    pieces: tuple[tuple[str, bool], ...]
    form: str
    name: str = ""


def parse(code: str) -> ast.Module | None:
    if len(code) > MAX_CHARACTERS:
        return None
    try:
        with _parsing, warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def find_code(reply: str, script: bool) -> str | None:
    """The last block that implements something, with the earlier blocks whose definitions it uses."""
    blocks = [block.text for block in fenced_blocks(reply) if block.language in _PYTHON]
    if not blocks and (start := _START_OF_CODE.search(reply)):
        code = reply[start.start() :].replace("\r\n", "\n").strip()
        blocks = [code if parse(code) else _PROSE.split(code, maxsplit=1)[0]]
    elif not blocks and script and parse(reply.strip()):
        blocks = [reply.strip()]
    while blocks and not _implements(blocks[-1], script):
        blocks.pop()
    if not blocks:
        return None
    chosen = [blocks.pop()]
    missing = _used(tree := parse(chosen[0])) - _defined(tree)
    for block in reversed(blocks):
        if missing & _defined(tree := parse(block)):
            chosen.append(block)
            missing = (missing | _used(tree)) - _defined(tree)
    return "\n\n".join(reversed(chosen))


def program_of(code: str, name: str, arguments: int) -> Program | None:
    """Calls `name` if the code defines it, and otherwise the last function that fits the tests and that no other calls.

    Top-level statements that try the function out are left out, and others may fail, as `n = int(input())` does.
    """
    if (tree := parse(code)) is None:
        return None
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef) and node.name == "Solution"]
    methods = [method for method in _functions(classes[-1].body) if not method.name.startswith("__")] if classes else []
    functions = [*_functions(tree.body), *methods]
    if not functions:
        return None
    fitting = [function for function in functions if _accepts(function, arguments)] or functions
    called = {used for function in fitting for used in _used(function) if used != function.name}
    entry = max(reversed(fitting), key=lambda each: (each.name == name, each.name not in called, each in methods))
    form = "method" if entry in methods else "orphan" if _takes_self(entry) else "function"
    pieces = []
    try:
        for node in tree.body:
            needed = isinstance(node, (*_IMPORTS, ast.FunctionDef, ast.ClassDef))
            if needed or _used(node).isdisjoint((entry.name, "Solution")):
                pieces.append((ast.unparse(node), needed))
    except (RecursionError, ValueError):  # too deep, or a number too long, to be written out again
        pieces = [(code, True)]
    return Program(tuple(pieces), form, entry.name)


def given_by(prompt: str, name: str, helpers: bool) -> str:
    """The imports of a HumanEval prompt, and if asked the helper functions that it supplies."""
    tree = parse(prompt)
    nodes = [
        node
        for node in (tree.body if tree else ())
        if isinstance(node, _IMPORTS) or (helpers and isinstance(node, ast.FunctionDef) and node.name != name)
    ]
    return "\n".join(map(ast.unparse, nodes))


def find_code_officially(reply: str) -> str | None:
    """The last block with `class Solution`; or else one function, the last, and the imports of its block."""
    blocks = [part.removeprefix("python").strip() for part in reply.split("```")[1:-1:2]]
    if "class Solution" in reply:
        return next((block for block in reversed(blocks) if "class Solution" in block), None)
    if not blocks:
        blocks = [reply[max(reply.rfind("import" if "import" in reply else "def"), 0) :].strip()]
    for block in reversed(blocks):
        if (tree := parse(block)) and (functions := _functions(tree.body)):
            last = functions[-1]
            start = min([last.lineno, *(decorator.lineno for decorator in last.decorator_list)])
            lines = block.splitlines()[start - 1 : last.end_lineno]
            imports = [ast.unparse(node) for node in ast.walk(tree) if isinstance(node, _IMPORTS)]
            return "\n".join((*imports, "", *lines) if imports else lines)
    return None


def official_program(code: str, name: str) -> Program | None:
    """The first function takes the name by plain replacement, wherever else its own name occurs."""
    first = code.partition("def ")[2].partition("(")[0].strip()
    if not first or len(code) > MAX_CHARACTERS:
        return None
    code = code.replace(first, name)
    return Program(((code, True),), "method" if "class Solution" in code else "function", name)


def _implements(code: str, script: bool) -> bool:
    """A signature shown to ask about it is not an attempt; a function with a syntax error is."""
    if script:
        return "print" in code or "stdout" in code
    if not _DEFINITION.search(code):
        return False
    if (tree := parse(code)) is None:
        return not code.endswith((":", ")")) or "\n" in code
    return not all(_is_filler(statement) for function in _functions(ast.walk(tree)) for statement in function.body)


def _is_filler(node: ast.stmt) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _functions(nodes: Iterable[ast.AST]) -> list[ast.FunctionDef]:
    return [node for node in nodes if isinstance(node, ast.FunctionDef)]


def _takes_self(function: ast.FunctionDef) -> bool:
    return bool(function.args.args) and function.args.args[0].arg == "self"


def _accepts(function: ast.FunctionDef, count: int) -> bool:
    signature = function.args
    most = len(signature.posonlyargs) + len(signature.args) - _takes_self(function)
    return most - len(signature.defaults) <= count and (count <= most or signature.vararg is not None)


def _used(tree: ast.AST | None) -> set[str]:
    nodes = list(ast.walk(tree)) if tree else []
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    return names | {node.attr for node in nodes if isinstance(node, ast.Attribute)}


def _defined(tree: ast.Module | None) -> set[str]:
    names: set[str] = set()
    for node in tree.body if tree else ():
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, _IMPORTS):
            names |= {alias.asname or alias.name for alias in node.names}
    return names
