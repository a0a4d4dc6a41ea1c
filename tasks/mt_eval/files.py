"""Finds and reads MT-Eval's files, and gives each dialogue its kind, group and scenario id."""

import logging
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from sparring.rollout.errors import InputError
from sparring.tasks.mt_eval.dialogues import Dialogue, Family, read_dialogue
from sparring.tasks.records import Record, read_records

log = logging.getLogger("sparring")

TASKS = ("recollection", "expansion", "refinement", "follow-up")
ABLATIONS = ("cls_ablation", "refinement_ablation")

_JSON = re.compile(r"[^.].*\.(?:jsonl?|ndjson)(?:\.gz)?", re.IGNORECASE)
_COMPANION = re.compile(rf"(?:documents|(?:{'|'.join(TASKS)})_single(?:_cls|_global-inst)?)\.jsonl?(?:\.gz)?")
_CONTEXT = re.compile(r"(?<![a-z])(?:gold|dgc|sgc|rc)(?![a-z])")

Twins = Mapping[tuple[Family, str], Dialogue]


@dataclass(frozen=True, slots=True)
class Entry:
    scenario: str
    kind: str
    group: str
    dialogue: Dialogue


def read_data(data: Path) -> tuple[list[Entry], Twins]:
    """Every JSON file of a folder; or one file, with the twins and documents that lie beside it by official names."""
    if data.is_dir():
        files = {path: read_records(path) for path in _listed(data, _JSON)}
    else:
        files = {data: read_records(data)}
        files |= {path: read_records(path) for path in _listed(data.parent, _COMPANION) if path not in files}
    documents: list[str] = []
    for path, records in list(files.items()):
        if path != data and not any("conv" in record.fields for record in records):
            del files[path]
            if "gen_resp" in records[0].fields:
                documents = [record.text("gen_resp").split("\n\n", 1)[-1] for record in records]
            else:
                log.warning("%s: left out, since no record has the `conv` of an MT-Eval dialogue", path)
    return _sorted_out(((path, record) for path, records in files.items() for record in records), documents)


def _listed(folder: Path, names: re.Pattern[str]) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if names.fullmatch(path.name) and path.is_file())
    except OSError as error:
        raise InputError(f"{folder}: cannot be read ({error})") from None


def _sorted_out(records: Iterable[tuple[Path, Record]], documents: list[str]) -> tuple[list[Entry], Twins]:
    entries, twins = [], {}
    places: dict[tuple[bool, str], str] = {}
    for path, record in records:
        dialogue = read_dialogue(record, documents)
        entry = _entry(dialogue, path)
        if (key := (dialogue.is_twin, entry.scenario)) in places:
            raise record.error(f"`id` {dialogue.id!r} is also that of {places[key]}")
        places[key] = record.place
        if dialogue.is_twin:
            twins[dialogue.family, dialogue.id] = dialogue
        else:
            entries.append(entry)
    return entries, twins


def _entry(dialogue: Dialogue, path: Path) -> Entry:
    steps = dialogue.steps
    if dialogue.family is Family.LABELS and not all(step.scored for step in steps[1:]):
        # Only its name tells one context from another. An id may recur in a file, with another number of documents.
        stem = path.name.lower().partition(".")[0]
        group = f"cls_ablation_{found[0] if (found := _CONTEXT.search(stem)) else stem}"
        return Entry(f"{group}/{dialogue.id}x{len(steps) - 1}", "cls_ablation", group, dialogue)
    if asides := sum(step.aside for step in steps):
        name = f"{dialogue.family}_{'front' if steps[0].aside else 'between'}"
        return Entry(f"{name}/{dialogue.id}", "refinement_ablation", f"{name}_{asides}", dialogue)
    task = dialogue.family.value.partition("_")[0]
    return Entry(f"{dialogue.family}/{dialogue.id}", task, task, dialogue)
