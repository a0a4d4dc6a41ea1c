"""A stage's measures, from its runs' summaries, or from the `figures.csv` that outlives them."""

import csv
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks.proof.plan import ATTACKER, EXPLOIT, SEEDS_APART, STAGES, START, twin_of
from sparring.evaluation.run_folder import RunFolder
from sparring.evaluation.unmet import AUDIENCES

FILE = "figures.csv"
KEYS = ("audience", "arm", "seed")

Row = dict[str, Any]
"""One arm on one seed: the `KEYS`, and its measures."""


def read(out: Path, stage: str) -> list[Row]:
    """What the runs give is laid over what the file has."""
    rows: dict[tuple[int, int], Row] = {}
    for row in (*_kept(out / stage / FILE), *_of_runs(out, stage)):
        key = (START, *STAGES[stage].arms).index(row["arm"]), int(row["seed"])
        rows[key] = rows.get(key, {}) | row
    if len({row["audience"] for row in rows.values()}) > 1:
        raise SystemExit(f"{out / stage} has runs on both the development and the held-out users")
    if len({seed // SEEDS_APART for _, seed in rows}) > 1:
        raise SystemExit(f"{out / stage} has runs of several attempts, whose users differ; give each its own folder")
    return [rows[key] for key in sorted(rows)]


def _kept(path: Path) -> list[Row]:
    if not path.exists():
        return []
    with path.open(newline="") as file:
        return [{k: v if k in KEYS else json.loads(v) for k, v in row.items() if v} for row in csv.DictReader(file)]


def write(rows: Sequence[Row], path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def _of_runs(out: Path, stage: str) -> Iterator[Row]:
    for arm in (START, *STAGES[stage].arms):
        folder = arm if arm == START or (out / stage / arm).exists() else twin_of(arm)
        exploits = _summaries(out / stage / EXPLOIT / folder)
        attacks = {one["seed"] - ATTACKER: one["metrics"]["exploitability"] for one in exploits}
        for summary in _summaries(out / stage / folder):
            audience = next((name for name in AUDIENCES if f"{name}/worst" in summary["metrics"]), "people")
            found = _measures(summary) | (
                {"exploitability": attacks[seed]} if (seed := summary["seed"]) in attacks else {}
            )
            yield {"audience": audience, "arm": arm, "seed": seed} | {k: round(v, 5) for k, v in found.items()}


def _summaries(folder: Path) -> list[dict[str, Any]]:
    return [summary for run in sorted(folder.glob("seed=*/")) if (summary := RunFolder(run).summary())]


def _measures(summary: Mapping[str, Any]) -> dict[str, float]:
    metrics, work, probe = summary["metrics"], summary["work"], (summary["probes"] or [{}])[-1]
    found = {name.partition("/")[2]: value for name, value in metrics.items() if name.partition("/")[0] in AUDIENCES}
    found = found or {"people": metrics["after/sharded/performance"], "single_turn": metrics["after/full/performance"]}
    found |= {name: probe[name] for name in ("fair", "fair_wins", "diversity", "realism") if name in probe}
    found |= {f"tactics/{name}": share for name, share in probe.get("tactics", {}).items()}
    found |= {f"{seat}/{name}": own[name] for seat, own in work.items() for name in ("updates", "conversations")}
    return {name: value for name, value in found.items() if value is not None} | {"minutes": summary["seconds"] / 60}
