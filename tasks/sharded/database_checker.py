"""The checker of `database` records: Spider questions, where a query must give the reference's rows on every file."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

from sparring.tasks.records import Record
from sparring.tasks.sandbox import Sandbox
from sparring.tasks.sharded import database_queries as queries
from sparring.tasks.sharded.checker import Checker, Rules
from sparring.tasks.sharded.database_tables import Table, same_table, same_table_officially

SECONDS_A_FILE = 10.0
SECONDS_IN_ALL = 120.0
MAX_RESULT_BYTES = 128 * 2**20

_SYSTEM = (
    "You help the user query an SQLite database, and may ask when something is unclear. "
    "Give your query as one statement in a fenced code block. This is the schema:\n\n"
)
_UNPARSABLE = ("syntax error", "incomplete input", "unrecognized token", "one statement at a time")
_WRITTEN_SQL = re.compile(r"\bSELECT\b.{0,500}\bFROM\b", re.DOTALL)


class _Fault(NamedTuple):
    file: int
    error: str


@dataclass(frozen=True)
class DatabaseChecker(Checker):
    blocking: ClassVar[bool] = True
    span: ClassVar[str] = "the complete SQL query that it gives as its answer, and not a fragment or a template"

    reference: str
    folder: Path
    official: bool
    sandbox: Sandbox
    record: Record = field(repr=False, compare=False)

    @classmethod
    def read(cls, record: Record, rules: Rules) -> Self:
        name = record.text("db_id")
        if not re.fullmatch(r"\w[\w .-]{0,200}", name):
            raise record.wrong("db_id", "the name of one folder")
        return cls(
            _SYSTEM + record.text("schema_sql"),
            record.text("fully_specified_question"),
            record.text("reference_sql"),
            (rules.databases or rules.folder / "spider" / "databases") / name,
            rules.official,
            Sandbox(rules.sandbox),
            record,
        )

    def extract(self, reply: str) -> str | None:
        return queries.find_query(reply)

    def check(self, answer: str) -> float | None:
        if self.official:
            return float(self._passes_officially(answer.replace("```sql", "").replace("```", "")))
        query = (self.extract(answer) or answer) if "```" in answer else answer
        if len(query) > queries.MAX_CHARACTERS or not queries.words(query):
            return None
        golds = [[gold] for gold in self._golds]
        if queries.outermost_has(query, "select", "distinct"):  # leaving out the reference's repeats loses no fact
            golds = [[gold, gold.without_repeats()] for gold in self._golds]
        tables = next(self._run([query], [[len(gold.rows) for gold in accepted] for accepted in golds]))
        if isinstance(tables, _Fault):
            return None if any(cause in tables.error for cause in _UNPARSABLE) else 0.0
        ordered = queries.outermost_has(self.reference, "order", "by")
        return float(
            all(
                any(same_table(table.rounded(), gold.rounded(), ordered) for gold in accepted)
                for table, accepted in zip(tables, golds, strict=True)
            )
        )

    def leaks(self, words: str) -> bool:
        """Any written SQL counts, right or wrong. "Select the names from the list" is English."""
        reference, said = (" ".join(re.findall(r"\w+", text.lower())) for text in (self.reference, words))
        quoted = "`" in words and self.extract(words) is not None
        return quoted or bool(_WRITTEN_SQL.search(words)) or reference in said

    def solution(self) -> str:
        return f"```sql\n{queries.repaired(self.reference)}\n```"

    def prepare(self) -> None:
        self.sandbox.require()
        _ = self._golds

    def unavailable(self) -> str:
        if self._files:
            return ""
        return f"no .sqlite file in {self.folder}; set task.databases to the folder of Spider's databases"

    @cached_property
    def _files(self) -> list[Path]:
        """Without the `._` files that an archive made on macOS leaves beside the real ones."""
        found = self.folder.glob("*.sqlite")
        return sorted(path.resolve() for path in found if path.is_file() and not path.name.startswith("."))

    @cached_property
    def _golds(self) -> list[Table]:
        """From a run of its own, which no answer shares."""
        if cause := self.unavailable():
            raise self.record.error(cause)
        query = (queries.as_officially_run if self.official else queries.repaired)(self.reference)
        tables = next(self._run([query], [[] for _ in self._files]))
        if isinstance(tables, _Fault):
            raise self.record.error(f"`reference_sql` fails on {self._files[tables.file]}: {tables.error}")
        return tables

    def _passes_officially(self, answer: str) -> bool:
        query = queries.as_officially_run(" ".join(answer.split()))
        if len(query) > queries.MAX_CHARACTERS:
            return False
        ordered = "order by" in self.reference.lower()
        variants = list(queries.with_literals_of(queries.as_officially_run(self.reference), query))
        return any(
            not isinstance(tables, _Fault)
            and all(same_table_officially(*pair, ordered) for pair in zip(tables, self._golds, strict=True))
            for batch in ([query], variants)
            if batch
            for tables in self._run(batch, [[len(gold.rows)] for gold in self._golds])
        )

    def _run(self, batch: Sequence[str], lengths: list[list[int]]) -> Iterator[list[Table] | _Fault]:
        """A query stops at the first file where its number of rows is not among that file's `lengths`, if any."""
        files = list(zip(map(Path.as_uri, self._files), lengths, strict=True))
        result = self.sandbox.run(
            Path(__file__).with_name("database_driver.py").read_text(encoding="utf-8"),
            json.dumps({"queries": batch, "files": files, "seconds": SECONDS_A_FILE}),
            files=self._files,
            seconds=SECONDS_IN_ALL,
            output=MAX_RESULT_BYTES,
        )
        *lines, _ = result.stdout.split("\n")
        for found in map(json.loads, lines):
            yield _Fault(**found) if isinstance(found, dict) else [_table(*each) for each in found]
        if len(lines) < len(batch):
            yield _Fault(0, f"it was stopped ({result.exit})")


def _table(width: int, rows: list[list[object]]) -> Table:
    """A blob arrives as a list that holds its hex digits."""
    return Table(width, tuple(tuple(bytes.fromhex(v[0]) if isinstance(v, list) else v for v in row) for row in rows))
