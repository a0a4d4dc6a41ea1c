"""Finds the SQL in a reply, and reads as much of it as scoring needs."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise, product

from sparring.tasks.sharded.code_fences import fenced_blocks

MAX_CHARACTERS = 100_000
"""A longer query counts as unparsable."""

_OFFICIAL_VARIANTS = 99
_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)|\s+|'(?:[^']|'')*+'?|"(?:[^"]|"")*+"?|`[^`]*`?|\[[^\]]*\]?"""
    r"|(?:(?<![\w)])-)?(?:\d++(?:\.\d++)?|\.\d++)(?!\w)|\w+|[<>=!|]+|.",
    re.DOTALL,
)
_LITERAL = re.compile(r"""['"]|-?\.?\d[\d.]*\Z""")
_START = r"(?:SELECT\b|WITH\s++(?:RECURSIVE\s++)?\w++\s*+(?:\([\w\s,]{0,200}+\)\s*+)?AS\s*+\()"
_QUERY = re.compile(_START, re.IGNORECASE)
_IN_PROSE = re.compile(rf"\b{_START}|^[ \t]*+(?=select|with)(?i:{_START})", re.MULTILINE)
_INLINE = re.compile(r"(?<!`)`([^`]+)`")
_BREAK = re.compile(r"\n[ \t\r]*\n")
_CLAUSE = re.compile(r"(?:FROM|WHERE|JOIN|GROUP|ORDER|HAVING|LIMIT|UNION|INTERSECT|EXCEPT|SELECT)\b")
_THIS_YEAR = re.compile(r"YEAR\s*\(\s*CURDATE\s*\(\s*\)\s*\)\s*", re.IGNORECASE)


def words(sql: str) -> list[str]:
    """The tokens, without space and comments."""
    return [token for token in _TOKEN.findall(sql) if not token.isspace() and not token.startswith(("--", "/*"))]


def find_query(reply: str) -> str | None:
    """The last fenced query; failing that the last in backticks, or the last in the prose."""
    for block in reversed(fenced_blocks(reply)):
        if _QUERY.match(" ".join(words(block.text))):
            return block.text
    if not _QUERY.match(reply.lstrip()):  # in a bare query, backticks quote names
        for text in reversed(_INLINE.findall(reply)):
            if _is_whole_query(text.strip()):
                return str(text).strip()
    paragraphs: list[list[str]] = []
    for paragraph in _BREAK.split(reply):
        if paragraphs and _CLAUSE.match(paragraph.lstrip()) and _goes_on(paragraphs[-1][-1], paragraph):
            paragraphs[-1].append(paragraph)
        else:
            paragraphs.append([paragraph])
    for paragraph in map("\n".join, reversed(paragraphs)):
        if start := _IN_PROSE.search(paragraph):
            query = first_statement(paragraph[start.start() :]).strip().removesuffix(".")
            if _is_whole_query(query) and not query.endswith("?"):
                return query
    return None


def _goes_on(before: str, paragraph: str) -> bool:
    return not paragraph.lstrip().startswith("SELECT") or before.rstrip().endswith(
        (")", "UNION", "ALL", "INTERSECT", "EXCEPT")
    )


def _is_whole_query(text: str) -> bool:
    return bool(_QUERY.match(text)) and "from" in words(text.lower())


def first_statement(sql: str) -> str:
    tokens = _TOKEN.findall(sql)
    return "".join(tokens[: tokens.index(";")]) if ";" in tokens else sql


def outermost_has(sql: str, first: str, second: str) -> bool:
    """Whether the two keywords follow each other outside all brackets."""
    depth = 0
    for pair in pairwise(words(sql.lower())):
        depth += (pair[0] == "(") - (pair[0] == ")")
        if depth == 0 and pair == (first, second):
            return True
    return False


def repaired(sql: str) -> str:
    """Mends what some of Spider's own queries need: `> =`, and MySQL's way to name the year."""
    for operator in "><!":
        sql = sql.replace(f"{operator} =", f"{operator}=")
    return _THIS_YEAR.sub("2020", sql)


def as_officially_run(sql: str) -> str:
    return "".join(token for token in _TOKEN.findall(first_statement(repaired(sql))) if token.lower() != "distinct")


def with_literals_of(gold: str, sql: str) -> Iterator[str]:
    """The official scorer's further tries: `sql` with each of its literals replaced by any of the gold's."""
    literals = list(dict.fromkeys(filter(_LITERAL.match, words(gold))))
    tokens = words(sql)
    slots = [at for at, token in enumerate(tokens) if _LITERAL.match(token)]
    for choice in islice(product(literals, repeat=len(slots)), _OFFICIAL_VARIANTS):
        for at, literal in zip(slots, choice, strict=True):
            tokens[at] = literal
        yield " ".join(tokens)
