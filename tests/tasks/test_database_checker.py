import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import replace
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.rollout.errors import InputError
from sparring.tasks.records import Record, read_records
from sparring.tasks.sharded import database_checker
from sparring.tasks.sharded.checker import Rules
from sparring.tasks.sharded.database_checker import DatabaseChecker
from sparring.tasks.sharded.database_queries import find_query
from sparring.tasks.sharded.database_tables import Table, same_table
from tests.shared_data import shared_file
from tests.tasks.sandboxes import working_sandbox

PEOPLE = [(1, "Peru", "Zoe", "1990", 0.1), (2, "Peru", "Abe", "1985", 0.2), (3, "Mali", "Mia", "1970", 0.3)]
NAMES = "SELECT Name FROM people"


@pytest.fixture(scope="module")
def record():
    records = read_records(shared_file("lost-in-conversation/sharded_instructions_600.json"))
    return next(record for record in records if record.fields["task"] == "database")


@pytest.fixture(scope="module")
def databases(record, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "odd ?#% name" / "poker_player"
    folder.mkdir(parents=True)
    (folder / "._first.sqlite").write_text("left by an archiver")
    for name, people in {"first": PEOPLE, "second": [*PEOPLE, (4, "Laos", "Bo", "2001", 1.5)]}.items():
        with closing(sqlite3.connect(folder / f"{name}.sqlite")) as database:
            database.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;" + record.fields["schema_sql"])
            database.executemany("INSERT INTO people VALUES (?, ?, ?, ?, ?)", people)
            database.commit()
    return folder.parent


@pytest.fixture
def read(record, databases):
    def read(official=False, sandbox="auto", **changes):
        working_sandbox(sandbox)
        rules = Rules(official=official, sandbox=sandbox, databases=databases)
        return DatabaseChecker.read(replace(record, fields=record.fields | changes), rules)

    return read


def test_the_real_record_is_scored_on_every_file(read):
    checker = read()
    checker.prepare()
    assert "CREATE TABLE people" in checker.system
    assert checker.score(checker.solution()) == 1
    assert checker.score("select p.birth_date, p.name from people p order by 2;") == 1
    assert checker.score("SELECT Name, Birth_Date FROM people ORDER BY Name DESC") == 0
    assert checker.score("SELECT Name, Birth_Date FROM people WHERE People_ID < 4 ORDER BY Name") == 0


@pytest.mark.parametrize(
    ("reference", "answer", "ours", "theirs"),
    [
        (f"{NAMES} WHERE Nationality = 'Peru'", f"{NAMES} WHERE Nationality = 'Chad'", 0, 1),
        (f"{NAMES} ORDER BY Height LIMIT 1", f"{NAMES} ORDER BY Height LIMIT 3", 0, 1),
        ("SELECT count(DISTINCT Nationality) FROM people", "SELECT count(Nationality) FROM people", 0, 1),
        ("SELECT DISTINCT Nationality FROM people", "SELECT Nationality FROM people GROUP BY 1", 1, 0),
        ("SELECT Nationality FROM people", "SELECT DISTINCT Nationality FROM people", 1, 1),
        (f"SELECT * FROM ({NAMES} ORDER BY Name LIMIT 9)", NAMES, 1, 0),
        ("SELECT 0.3, x'ff'", "SELECT 0.1 + 0.2, x'ff'", 1, 0),
        ("SELECT count(*) - count(*) + 1, 10 FROM people", "SELECT round(min(People_ID)), 10 FROM people", 1, 0),
        (f"{NAMES} WHERE Height > = 9", "SELECT * FROM poker_player", 0, 1),
        (NAMES, "SELECT Name -- of everyone\nFROM people", 1, 0),
        (NAMES, f"{NAMES}; SELECT Height FROM people", None, 1),
    ],
)
def test_where_the_official_scorer_differs(read, reference, answer, ours, theirs):
    assert [read(official, reference_sql=reference).check(answer) for official in (False, True)] == [ours, theirs]


def test_a_query_that_does_not_parse_has_no_score_and_one_that_fails_scores_0(read, monkeypatch):
    checker = read()
    checker.prepare()
    monkeypatch.setattr(database_checker, "SECONDS_A_FILE", 0.05)
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"
    answers = ["SELECT FROM", "-- nothing", "SELECT Age FROM people", endless.format("i"), endless.format("max(i)")]
    assert list(map(checker.check, answers)) == [None, None, 0, 0, 0]


def test_nothing_is_written_even_without_a_sandbox(read, databases):
    def contents():
        return {path: path.read_bytes() for path in databases.rglob("*") if path.is_file()}

    before, checker = contents(), read(sandbox="none", reference_sql=f"{NAMES} WHERE 0")
    for answer in ("DELETE FROM people RETURNING Name", f"VACUUM INTO '{databases}/a'", f"ATTACH '{databases}/b' AS b"):
        assert checker.check(answer) == 0
    assert contents() == before


def test_a_record_without_its_files_is_left_out(read, record, tmp_path):
    assert not read().unavailable()
    cause = DatabaseChecker.read(record, Rules(folder=tmp_path)).unavailable()
    assert str(tmp_path / "spider" / "databases" / "poker_player") in cause
    assert "task.databases" in cause


def test_a_reference_that_fails_is_named_before_the_run(read):
    with pytest.raises(InputError, match=r"`reference_sql` fails on .*first.sqlite: no such column: Age"):
        read(reference_sql="SELECT Age FROM people").prepare()


@pytest.mark.parametrize(("field", "value"), [("db_id", "../other"), ("schema_sql", None), ("reference_sql", "")])
def test_a_bad_field_is_named(field, value):
    fields = {"db_id": "a", "schema_sql": "b", "reference_sql": "c", "fully_specified_question": "d", field: value}
    with pytest.raises(InputError, match=f"line 1: `{field}`"):
        DatabaseChecker.read(Record("line 1", fields), Rules())


def test_written_sql_is_a_leak_and_english_is_not(record):
    checker = DatabaseChecker.read(record, Rules())
    assert checker.leaks("try SELECT x FROM y")
    assert checker.leaks("it's select name, birth_date from people order by name asc")
    assert not checker.leaks("Select the names from people, and order by name")


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (f"```sql\nSELECT 1\n```\nOr rather:\n```SQL\n{NAMES}\n```\n```\nZoe\n```", NAMES),
        (f"```sql\n-- all\n{NAMES};\n```", f"-- all\n{NAMES};"),
        (f"```sql {NAMES}```", NAMES),
        (f"Use `{NAMES}`. The `SELECT` picks them.", NAMES),
        (f"Here you are: {NAMES}; it lists them all.", NAMES),
        ("SELECT `Name`\n\nFROM people\n\nThis lists them.", "SELECT `Name`\nFROM people"),
        (f"with p as ({NAMES}) select * from p", f"with p as ({NAMES}) select * from p"),
        ("Select which columns you want from the table.", None),
        ("Should I SELECT the names FROM people?", None),
        ("```sql\nCREATE TABLE people (Name TEXT)\n```", None),
        pytest.param("SELECT ' ` WITH a (" * 10_000 + " \n" * 10_000, None, id="loop"),
    ],
)
def test_the_attempt_is_found(reply, expected):
    assert find_query(reply) == expected


@settings(derandomize=True, deadline=None)
@given(st.data(), st.integers(1, 4), st.booleans())
def test_tables_are_the_same_when_some_order_of_columns_makes_them_so(data, width, ordered):
    gold = data.draw(st.lists(st.tuples(*[st.sampled_from([0, 1, None])] * width), max_size=4))
    columns = [data.draw(st.permutations(column)) for column in zip(*gold, strict=True)]
    rows = list(zip(*data.draw(st.permutations(columns)), strict=True))
    collect = list if ordered else Counter
    expected = any(
        collect(tuple(row[at] for at in order) for row in rows) == collect(gold) for order in permutations(range(width))
    )
    assert same_table(Table(width, tuple(rows)), Table(width, tuple(gold)), ordered) == expected
