"""The script that runs queries in the sandbox. Each gets a line of JSON: its table from every file, or why not."""

import json
import sqlite3
import sys
import time
from contextlib import closing
from typing import Any

_STEPS_BETWEEN_CHECKS = 10_000


def _authorize(action: int, *_: str | None) -> int:
    return sqlite3.SQLITE_DENY if action in (sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_PRAGMA) else sqlite3.SQLITE_OK


def _table(uri: str, query: str, lengths: list[int], seconds: float) -> list[Any]:
    # `immutable`, or a file in write-ahead mode would need a lock file beside it.
    with closing(sqlite3.connect(f"{uri}?mode=ro&immutable=1", uri=True)) as database:
        database.text_factory = lambda data: data.decode(errors="ignore")  # some of Spider's text is not UTF-8
        database.executescript("PRAGMA temp_store = MEMORY; PRAGMA query_only = ON")
        database.set_authorizer(_authorize)
        deadline = time.process_time() + seconds
        database.set_progress_handler(lambda: time.process_time() > deadline, _STEPS_BETWEEN_CHECKS)
        cursor = database.execute(query)
        if cursor.description is None:
            raise ValueError("it is not a query")
        rows = cursor.fetchmany(max(lengths) + 1) if lengths else cursor.fetchall()
        if lengths and len(rows) not in lengths:
            raise ValueError("it gives the wrong number of rows")
        return [len(cursor.description), rows]


def main() -> None:
    request = json.load(sys.stdin)
    for query in request["queries"]:
        tables = []
        try:
            for uri, lengths in request["files"]:
                tables.append(_table(uri, query, lengths, request["seconds"]))
            line = json.dumps(tables, default=lambda blob: [blob.hex()], separators=(",", ":"))
        except (sqlite3.Error, sqlite3.Warning, ValueError, MemoryError) as error:
            line = json.dumps({"file": len(tables), "error": str(error)[-200:] or "out of memory"})
        print(line, flush=True)


if __name__ == "__main__":
    main()
