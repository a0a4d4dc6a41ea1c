"""Reads a file of rows: JSON or JSON Lines, or a CSV or TSV table as a spreadsheet saves it."""

import csv
import io
import logging
import re
import reprlib
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sparring.rollout.errors import InputError
from sparring.tasks.records import Record, decode, parse_records, read_bytes

log = logging.getLogger("sparring")

HEADER_WITHIN = 30
"""How many rows, blank ones aside, are searched for the header."""

_DELIMITERS = ",\t;|"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = re.compile(r'[\s\ufeff]*(?:\{|\[\s*[\[\]{"]|```|//|/\*|\Z)')
_DECLARED_DELIMITER = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)


@dataclass(frozen=True)
class _Row:
    line: int
    cells: list[str]


def column_name(heading: str) -> str:
    """`Task ID ` and `task-id` are both `task_id`."""
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", heading).lower()))


def read_rows(path: str | Path, known: Set[str] = frozenset()) -> list[Record]:
    """Every row, at least one. The content tells the format. A table's fields are text, keyed by `column_name`.

    `known` holds names that columns may have. They tell the header from a title above it that looks like one.
    """
    text = _text(read_bytes(path), path)
    if _JSON.match(text):
        return parse_records(text, path)
    delimiters = _DELIMITERS
    if declared := _DECLARED_DELIMITER.match(text):
        delimiters, text = declared[1], text[declared.end() :]
    delimiter, header_line = _layout(text, delimiters, known, path)
    header, *body = list(_rows(text, delimiter, path, first_line=header_line))
    names = _names(header, path)
    rows = [row for row in body if row.cells != header.cells]  # files joined with `cat` repeat their header
    if not rows:
        raise InputError(f"{path}, line {header.line}: the table has a header but no rows")
    return [_record(row, number, names, delimiter, path) for number, row in enumerate(rows, start=1)]


def _text(data: bytes, path: str | Path) -> str:
    if data.startswith(_WORKBOOKS):
        raise InputError(f"{path}: this is a workbook or an archive; save the sheet as CSV")
    try:
        text = decode(data, path)
    except InputError:
        text = data.decode("cp1252", errors="replace")
        if _JSON.match(text) or not data.decode(errors="ignore").isascii():  # JSON, or UTF-8 with a damaged byte
            raise
        if "\ufffd" in text or "\0" in text:
            raise
        log.warning("%s: not UTF-8, so it is read as Windows-1252", path)
    if "\0" in text:
        raise InputError(f"{path}: this is not a text file; save it as CSV or JSON Lines")
    return text


def _rows(text: str, delimiter: str, path: str | Path, first_line: int = 1, strict: bool = True) -> Iterator[_Row]:
    lines = islice(io.StringIO(text, newline=None), first_line - 1, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = first_line
    try:
        for cells in reader:
            if any(stripped := [cell.lstrip("\ufeff").strip() for cell in cells]):
                yield _Row(line, stripped)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: malformed table ({error}); a cell that opens with a quote must end with one, "
            'and a quote inside it is written twice ("")'
        ) from None


def _layout(text: str, delimiters: str, known: Set[str], path: str | Path) -> tuple[str, int]:
    """The delimiter and the header's line: those that give the most known names, and then the most even table."""
    ranks: dict[tuple[str, int], tuple[int, bool, float]] = {}
    for delimiter in delimiters:
        rows: list[_Row] = []
        with suppress(InputError):  # the fault is reported once the layout is known
            rows.extend(islice(_rows(text, delimiter, path, strict=False), HEADER_WITHIN))
        widths = Counter(len(row.cells) for row in reversed(rows))
        for row in rows:
            named = len(known & {column_name(cell) for cell in row.cells})
            ranks[delimiter, row.line] = named, sum(map(bool, row.cells)) > 1, widths[len(row.cells)] / len(rows)
    if not ranks:
        raise InputError(f"{path}: no table can be read: it is empty, or a cell is longer than the limit")
    best = max(ranks, key=ranks.__getitem__)
    if not ranks[best][0]:
        # A faulty table's rows may be wider than its header; none of them may be taken for one.
        wide = [place for place, rank in ranks.items() if place[0] == best[0] and rank[1]]
        return wide[0] if wide else best
    return best


def _names(header: _Row, path: str | Path) -> list[str]:
    names: dict[str, int] = {}
    for column, heading in enumerate(header.cells, start=1):
        name = column_name(heading) or f"column_{column}"
        if names.setdefault(name, column) != column:
            raise InputError(f"{path}, line {header.line}: columns {names[name]} and {column} are both `{name}`")
    return list(names)


def _record(row: _Row, number: int, names: Sequence[str], delimiter: str, path: str | Path) -> Record:
    record = Record(f"{path}, line {row.line} (row {number})", dict(zip(names, row.cells, strict=False)))
    for column, cell in enumerate(row.cells[len(names) :], start=len(names) + 1):
        if cell:
            raise record.error(
                f"column {column} holds {reprlib.repr(cell)}, but the header has {len(names)} columns; "
                f"put quotes around a cell that holds {delimiter!r}"
            )
    return record
