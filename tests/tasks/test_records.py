import gzip
import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.rollout.errors import InputError
from sparring.tasks import records
from sparring.tasks.records import MAX_DEPTH, read_records

RECORDS = [{"id": 1, "text": "caf\u00e9 \u2028 \U0001f600"}, {"id": 2, "list": [1.5, None, {"a": "]"}]}]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
ARRAY = json.dumps(RECORDS, indent=2, ensure_ascii=False)
SAVINGS = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without bom": lambda text: text.encode("utf-16-be"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "gzip": lambda text: gzip.compress(text.encode("utf-8-sig")),
}


def read(folder, data):
    path = folder / "data.json"
    path.write_bytes(data)
    return read_records(path)


@pytest.mark.parametrize("text", [LINES, ARRAY], ids=["lines", "array"])
@pytest.mark.parametrize("saving", SAVINGS)
def test_every_way_of_saving_gives_the_same_records(tmp_path, text, saving):
    assert [record.fields for record in read(tmp_path, SAVINGS[saving](text))] == RECORDS


def test_a_record_knows_its_line_and_number(tmp_path):
    assert read(tmp_path, ARRAY.encode())[1].place == f"{tmp_path / 'data.json'}, line 6 (record 2)"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"[]", "empty"),
        (b'{}\n\n{"a": }\n', r"line 3 \(record 2\): malformed JSON"),
        (b"[{},\n{}", "line 2: malformed JSON: expecting ',' or ']' after record 2"),
        (b"[{}]\n[{}]", "line 2: .*follows the end"),
        (b'[{},\n{"a": NaN}]', r"line 2 \(record 2\): `a` is NaN"),
        (b'{"a": [1e999]}', "`a` is Infinity"),
        (b'{}\n{"b": {"a": 1, "a": 2}}', r"record 2\): duplicate key 'a'"),
        (b'{"a": "\\ud800"}', "surrogate"),
        (b"[{},\n]", "trailing comma .* line 2"),
        (b'{"a": 1,}', "trailing comma"),
        (b"// mine\n{}", "a comment at line 1"),
        (b"```json\n{}\n```", "a Markdown fence"),
        (b"[1]", "must be a JSON object"),
        (b'{}\n{"a": "caf\xe9"}', "line 2: not valid utf-8"),
        (gzip.compress(LINES.encode(), mtime=0)[:-12], "gzip data is damaged"),
    ],
)
def test_a_bad_file_is_named_with_the_place_and_cause(tmp_path, data, message):
    with pytest.raises(InputError, match=rf"data\.json.*{message}"):
        read(tmp_path, data)


def test_a_missing_file_and_a_directory_are_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.json: no such file"):
        read_records(tmp_path / "absent.json")
    with pytest.raises(InputError, match="is a directory"):
        read_records(tmp_path)


def test_nesting_is_read_up_to_the_limit(tmp_path):
    def nested(depth):
        return b'{"a":' * depth + b"1" + b"}" * depth

    assert read(tmp_path, nested(MAX_DEPTH))
    for depth in (MAX_DEPTH + 1, 100_000):
        with pytest.raises(InputError, match=f"record 1.*more than {MAX_DEPTH} levels"):
            read(tmp_path, nested(depth))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_counts_decompressed_bytes(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(records, "MAX_BYTES", 1000)
    assert read(tmp_path, pack(b"{}".ljust(1000)))
    with pytest.raises(InputError, match="limit of 1,000 bytes"):
        read(tmp_path, pack(b"{}".ljust(1001)))


@settings(derandomize=True, deadline=None, database=None)
@given(st.integers(0, len(ARRAY)), st.binary(max_size=4), st.booleans())
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path_factory, at, junk, cut):
    data = ARRAY.encode()
    try:
        assert read(tmp_path_factory.getbasetemp(), data[:at] + junk + (b"" if cut else data[at:]))
    except InputError as error:
        assert "data.json" in str(error)


def test_tasks_load_without_the_training_stack():
    code = (
        "import sys, sparring.tasks.sharded, sparring.tasks.orders; print({'torch', 'transformers'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
