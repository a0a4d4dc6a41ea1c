import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.rollout.errors import InputError
from sparring.tasks.tabular import read_rows

ROWS = [
    {"question": 'Caf\u00e9, "Le Nord";\nwhere is it?', "right_answer": "Lille"},
    {"question": "One, two, then?", "right_answer": "=3"},
]


def table(delimiter=",", header=("question", "right_answer"), rows=ROWS):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows([header, *(row.values() for row in rows)])
    return text.getvalue()


def read(folder, data, known=frozenset()):
    path = folder / "data.txt"
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return read_rows(path, known)


SAVINGS = {
    "clean": table(),
    "bom": table().encode("utf-8-sig"),
    "utf-16 tabs": table("\t").encode("utf-16"),
    "cp1252": table().encode("cp1252"),
    "crlf": table().replace("\n", "\r\n"),
    "semicolons": table(";"),
    "sep line": "sep=;\r\n" + table(";"),
    "title": "My quiz\n\n" + table(),
    "padded title": "My quiz;\n;\n" + table(";"),
    "blank rows": "\n" + table() + ",\n \n",
    "header case": table(header=(" Question", "Right  Answer ")),
    "gzip": gzip.compress(table().encode()),
    "joined": table(rows=ROWS[:1]) + "\ufeff" + table(rows=ROWS[1:]),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_every_way_of_saving_gives_the_same_rows(tmp_path, saving):
    assert [row.fields for row in read(tmp_path, SAVINGS[saving])] == ROWS


@pytest.mark.parametrize("delimiter", ",;")
def test_known_names_tell_the_header_from_a_title_like_one(tmp_path, delimiter):
    assert [row.fields for row in read(tmp_path, "Quiz, March\n" + table(delimiter), {"question"})] == ROWS


def test_json_is_told_by_its_content(tmp_path):
    assert [row.fields for row in read(tmp_path, '\n[{"A": 1}, {"A": 2}]')] == [{"A": 1}, {"A": 2}]


def test_a_row_knows_the_line_that_it_starts_on(tmp_path):
    assert read(tmp_path, "sep=,\nTitle\n" + table())[1].place.endswith("line 6 (row 2)")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "empty"),
        ("a,b\n", "line 1: .*no rows"),
        ("a,b\n1,2,3\n4,5,6\n", r"line 2 \(row 1\): column 3 holds '3'"),
        ('a,b\n1,2\n"3,4\n5,6\n', "line 3: malformed table"),
        ("a,b,A\n1,2,3\n", "columns 1 and 3 are both `a`"),
        ("a,b\n\u00e9,1\n".encode() + b"\xe9,2\n", "line 3: not valid utf-8"),
        (b"PK\x03\x04", "save the sheet as CSV"),
        ('{"a": }', "malformed JSON"),
    ],
)
def test_a_bad_table_is_named_with_the_place_and_cause(tmp_path, data, message):
    with pytest.raises(InputError, match=rf"data\.txt.*{message}"):
        read(tmp_path, data)


CELLS = st.text('ab1,;\t|"\n \u00e9', min_size=1, max_size=8).map(lambda cell: f"{cell}.".strip())


@settings(derandomize=True, deadline=None, database=None, max_examples=50)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_any_cells_come_back_as_written(tmp_path_factory, cells, delimiter):
    rows = [{"question": question, "right_answer": answer} for question, answer in cells]
    found = read(tmp_path_factory.getbasetemp(), table(delimiter, rows=rows), {"question"})
    assert [row.fields for row in found] == rows
