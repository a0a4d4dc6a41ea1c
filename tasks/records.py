"""The one reader of users' record files: a JSON array or JSON Lines, gzipped or not, in UTF-8, -16 or -32."""

import gzip
import json
import math
import re
import reprlib
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sparring.rollout.errors import InputError

MAX_BYTES = 512 * 2**20
"""The largest file, counted after decompression."""

MAX_DEPTH = 64
"""How many objects and arrays deep a record may go, itself included."""

_GZIP_MAGIC = b"\x1f\x8b"
_BLANK = re.compile(r"[ \t\r\n\ufeff]*")  # files joined with `cat` have a byte-order mark at each seam
_OPENING = re.compile(r"\[[ \t\r\n]*")
_NOT_JSON = {"```": "a Markdown fence", "//": "a comment", "/*": "a comment", "#": "a comment"}
_SURROGATE = re.compile(r"[\ud800-\udfff]")


@dataclass(frozen=True)
class Record:
    """One JSON object. `place` names its file, line and number, for messages."""

    place: str
    fields: dict[str, Any]

    def labelled(self, label: str) -> "Record":
        """The same record, whose errors also give `label`: its id, say."""
        return replace(self, place=f"{self.place}, {label}")

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}")

    def wrong(self, field: str, expected: str) -> InputError:
        found = reprlib.repr(self.fields[field]) if field in self.fields else "missing"
        return self.error(f"`{field}` is {found}, but it must be {expected}")

    def text(self, field: str) -> str:
        """The field without the space around it. It must be a string that is not blank."""
        value = self.fields.get(field)
        if not isinstance(value, str) or not value.strip():
            raise self.wrong(field, "text that is not blank")
        return value.strip()


@dataclass(frozen=True)
class BareList:
    """Lets a record be an array alone, read as `{field: array}`. Its items have `item_key`, and no record does."""

    field: str
    item_key: str


def read_records(path: str | Path, bare: BareList | None = None) -> list[Record]:
    """Every record of the file, at least one. The content tells the format; the file's name does not matter."""
    return parse_records(decode(read_bytes(path), path), path, bare)


def parse_records(text: str, path: str | Path, bare: BareList | None = None) -> list[Record]:
    records = list(_Parser(text, path, bare).records())
    if not records:
        raise InputError(f"{path}: the file is empty: it holds no records")
    return records


def read_bytes(path: str | Path) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            data = (gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == _GZIP_MAGIC else file).read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except IsADirectoryError:
        raise InputError(f"{path}: this is a directory, not a JSON or JSON Lines file") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip data is damaged or cut short ({error})") from None
    except (OSError, ValueError, RuntimeError) as error:  # the last two: a NUL in the name, an unknown `~user`
        raise InputError(f"{path}: cannot be read ({error})") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES:,} bytes, counted after decompression")
    return data


def decode(data: bytes, path: str | Path) -> str:
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(encoding, errors="replace").count("\n") + 1
        raise InputError(f"{path}, line {line}: not valid {error.encoding} text; save the file as UTF-8") from None


class _Parser:
    """Decodes one record at a time, in arrays too, so that every fault has a line and a record number."""

    def __init__(self, text: str, path: str | Path, bare: BareList | None) -> None:
        self._text = text
        self._bare = bare
        self._path = path
        self._decoder = json.JSONDecoder(object_pairs_hook=_without_duplicates)
        self._at = 0
        self._line = 1
        self._count = 0
        self._move_to(0)

    def records(self) -> Iterator[Record]:
        if not self._at_bare_list() and self._take("["):
            yield from self._array()
        while self._at < len(self._text):
            yield self._record()

    def _at_bare_list(self) -> bool:
        if self._bare is None or not (opening := _OPENING.match(self._text, self._at)):
            return False
        try:
            first, _ = self._decoder.raw_decode(self._text, opening.end())
        except (ValueError, RecursionError):
            return False
        return isinstance(first, dict) and self._bare.item_key in map(str.lower, first)

    def _array(self) -> Iterator[Record]:
        if not self._take("]"):
            yield self._record()
            while self._take(","):
                yield self._record()
            if not self._take("]"):
                raise self._malformed(f"expecting ',' or ']' after record {self._count}")
        if self._at < len(self._text):
            raise self._malformed("text follows the end of the array")

    def _record(self) -> Record:
        self._count += 1
        place = f"{self._path}, line {self._line} (record {self._count})"
        try:
            fields, end = self._decoder.raw_decode(self._text, self._at)
            if self._bare and isinstance(fields, list):
                fields = {self._bare.field: fields}
            if not isinstance(fields, dict):
                raise ValueError(f"a record must be a JSON object, not {reprlib.repr(fields)}")
            _check(fields, "the record", depth=1)
        except json.JSONDecodeError as error:
            raise InputError(f"{place}: malformed JSON: {_explain(error)}") from None
        except RecursionError:
            raise InputError(f"{place}: nested more than {MAX_DEPTH} levels deep") from None
        except ValueError as error:
            raise InputError(f"{place}: {error}") from None
        self._move_to(end)
        return Record(place, fields)

    def _take(self, symbol: str) -> bool:
        found = self._text.startswith(symbol, self._at)
        if found:
            self._move_to(self._at + len(symbol))
        return found

    def _move_to(self, position: int) -> None:
        blank = _BLANK.match(self._text, position)
        position = blank.end() if blank else position
        self._line += self._text.count("\n", self._at, position)
        self._at = position

    def _malformed(self, cause: str) -> InputError:
        return InputError(f"{self._path}, line {self._line}: malformed JSON: {cause}")


def _explain(error: json.JSONDecodeError) -> str:
    """Names the slips of a file edited by hand, which the decoder reports only as "Expecting value"."""
    cause = next((name for start, name in _NOT_JSON.items() if error.doc.startswith(start, error.pos)), error.msg)
    if error.doc.startswith(("]", "}"), error.pos) and error.doc[: error.pos].rstrip().endswith(","):
        cause = "a trailing comma before the bracket"
    return f"{cause.removesuffix(' at')} at line {error.lineno}, column {error.colno}"


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"duplicate key {key!r}")
        fields[key] = value
    return fields


def _check(value: Any, field: str, depth: int) -> None:
    """Refuses what Python's decoder lets through, and what would fail far from here: in a tokenizer, or a mean."""
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{field} is {json.dumps(value)}, but numbers must be finite")
    if isinstance(value, str) and _SURROGATE.search(value):
        raise ValueError(f"{field} holds half of a surrogate pair, which is not a character")
    if isinstance(value, dict | list) and depth > MAX_DEPTH:
        raise ValueError(f"nested more than {MAX_DEPTH} levels deep")
    if isinstance(value, dict):
        for key, item in value.items():
            _check(key, "a key", depth)
            _check(item, f"`{key}`", depth + 1)
    elif isinstance(value, list):
        for item in value:
            _check(item, field, depth + 1)
