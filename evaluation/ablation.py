"""Runs that differ only by their seed, as arms, with intervals over seeds."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

from sparring.evaluation.figures import higher_is_better
from sparring.evaluation.run_folder import RunFolder
from sparring.evaluation.tables import Cell, Table, percent_cell, plain_cell

_OF_TRAINING = (
    *("after/sharded/performance", "gain/rl/sharded", "after/full/performance"),
    *("after/sharded/unreliability", "exploitability"),
    *(f"{audience}/{name}" for audience in ("held_out", "development") for name in ("worst", "mean", "ratio")),
)
_OF_STEPS = {"simulator": ("fair_wins", "fair", "diversity"), "target": ("success",)}
_LAST_STEPS = 3
_OF_AN_EVALUATION = re.compile(r"[^/]+/performance|gap|[^/]+/terms/[^/]+")
_SEED = re.compile(r"(?:^|,|/)seed=\d+(?=$|,|/)")


@dataclass(frozen=True)
class Member:
    """`settings` are those in which it differs from any other run. `curves` have a value for each step."""

    name: str
    settings: Mapping[str, Any]
    figures: Mapping[str, float]
    curves: Mapping[str, Mapping[int, float]]
    signs: Sequence[str]

    @classmethod
    def read(cls, name: str, folder: RunFolder, settings: Mapping[str, Any]) -> "Member":
        summary = folder.summary() or {}
        metrics, lines = summary.get("metrics", {}), [line for line in folder.metrics() if line["phase"] == "rl"]
        names = _OF_TRAINING if summary.get("command") == "train" else filter(_OF_AN_EVALUATION.fullmatch, metrics)
        curves = {
            f"{seat}/{key}": {
                one["step"]: one[key] for one in lines if one["seat"] == seat and one.get(key) is not None
            }
            for seat, keys in _OF_STEPS.items()
            for key in keys
        }
        figures = {metric: metrics[metric] for metric in names if metrics.get(metric) is not None}
        figures |= {f"last/{key}": fmean([*own.values()][-_LAST_STEPS:]) for key, own in curves.items() if own}
        signs = [text for text in summary.get("warnings", ()) if text.startswith("Possible reward hacking")]
        return cls(name, settings, figures, curves, signs)


def ablation(members: Sequence[Member]) -> dict[str, Any] | None:
    """None unless some runs differ by their seed alone. The first arm is the baseline."""
    grouped: dict[str, dict[Any, Member]] = {}
    for member in members:
        seeds = grouped.setdefault(json.dumps({**member.settings, "seed": None}), {})
        if seeds.setdefault(member.settings.get("seed"), member) is not member:
            return None  # two runs with the same settings differ by something that no setting shows
    if len(grouped) == len(members):
        return None
    arms = dict(zip(_names([list(seeds.values()) for seeds in grouped.values()]), grouped.values(), strict=True))
    baseline = next(iter(arms.values()))
    metrics = dict.fromkeys(metric for member in members for metric in member.figures)
    return {
        "arms": [
            {
                "name": name,
                "seeds": list(seeds),
                "settings": {key: value for key, value in next(iter(seeds.values())).settings.items() if key != "seed"},
                "figures": {metric: found for metric in metrics if (found := _figure(metric, seeds, baseline))},
                "curves": _curves(list(seeds.values())),
            }
            for name, seeds in arms.items()
        ],
        "metrics": list(metrics),
        "signs": [f"{member.name}: {sign}" for member in members for sign in member.signs],
    }


def flat(found: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Each estimate, by its name in the summary's metrics."""
    for arm in found["arms"]:
        for metric, figure in arm["figures"].items():
            yield f"arms/{arm['name']}/{metric}", figure
            if figure["difference"]:
                yield f"arms/{arm['name']}/difference/{metric}", figure["difference"]


def ablation_table(summary: Mapping[str, Any]) -> Table | None:
    if not (found := summary.get("ablation")):
        return None
    arms, rows = found["arms"], [[Cell("seeds"), *(Cell(str(len(arm["seeds"]))) for arm in found["arms"])]]
    for metric in found["metrics"]:
        figures = [arm["figures"].get(metric) for arm in arms]
        rows.append([Cell(metric), *(_cell(metric, figure) for figure in figures)])
        if any(differences := [figure and figure["difference"] for figure in figures]):
            # A step's figures depend on the arm's own opponent, so they are neither good nor bad.
            sign = 0 if metric.startswith("last/") else 1 if higher_is_better(metric) else -1
            rows.append([Cell("  difference"), *(_cell(metric, one, sign) if one else Cell("") for one in differences)])
    note = (
        f"Means over seeds, in % except terms, with 95% t intervals; none where the seeds agree exactly. "
        f"Differences are from {arms[0]['name']}, paired by seed. "
        f"`last/` is the mean of a seat's last {_LAST_STEPS} steps."
    )
    return Table("Arms, over seeds", ["", *(arm["name"] for arm in arms)], rows, note)


def over_seeds(values: Sequence[float]) -> dict[str, Any]:
    from scipy.special import stdtrit

    centre, spread = fmean(values), stdev(values) if len(values) > 1 else 0.0
    reach = float(stdtrit(len(values) - 1, 0.975)) * spread / math.sqrt(len(values)) if spread > 1e-12 else None
    ends = {"low": None, "high": None} if reach is None else {"low": centre - reach, "high": centre + reach}
    return {"value": centre, **ends, "seeds": len(values)}


def _figure(metric: str, seeds: Mapping[Any, Member], baseline: Mapping[Any, Member]) -> dict[str, Any] | None:
    own, theirs = ({k: m.figures[metric] for k, m in arm.items() if metric in m.figures} for arm in (seeds, baseline))
    changes = [own[seed] - theirs[seed] for seed in own if seed in theirs and seeds is not baseline]
    return over_seeds(list(own.values())) | {"difference": over_seeds(changes) if changes else None} if own else None


def _curves(members: Sequence[Member]) -> dict[str, list[tuple[int, float]]]:
    def curve(key: str) -> list[tuple[int, float]]:
        steps = sorted({step for member in members for step in member.curves[key]})
        return [(step, fmean(m.curves[key][step] for m in members if step in m.curves[key])) for step in steps]

    return {key: points for key in members[0].curves if (points := curve(key))}


def _names(arms: Sequence[Sequence[Member]]) -> list[str]:
    """A sweep's folder names without their seeds, since a group may change many settings; else the settings."""
    stems = [{_SEED.sub("", member.name).strip(",/") or "all" for member in arm} for arm in arms]
    if all(len(stem) == 1 for stem in stems) and len(set.union(*stems)) == len(arms):
        return [stem.pop() for stem in stems]
    return [",".join(f"{k}={v}" for k, v in arm[0].settings.items() if k != "seed") or "all" for arm in arms]


def _cell(metric: str, found: Mapping[str, Any] | None, sign: int | None = None) -> Cell:
    if found is None:
        return Cell("n/a")
    write = plain_cell if "/terms/" in metric else percent_cell
    cell = write(found["value"], (found["low"], found["high"]), signed=sign is not None)
    return Cell(cell.text, cell.interval, cell.sign * (sign or 0))
