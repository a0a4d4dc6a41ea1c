"""Prints the experiment's tables, and puts each stage's plot and figures.csv into its folder."""

import argparse
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import matplotlib.pyplot as plt

from benchmarks.proof import figures
from benchmarks.proof.findings import Findings
from benchmarks.proof.plan import GAME, STAGES
from sparring.evaluation.ablation import over_seeds
from sparring.evaluation.tables import percent_cell

_TARGET = ("worst", "mean", "people", "single_turn", "ratio", "unreliability", "exploitability")
_USER = ("fair", "fair_wins", "diversity", "realism")
_WORK = ("target/updates", "target/conversations", "simulator/updates", "simulator/conversations", "minutes")
_PLOTTED = {
    "worst": "success with the worst user",
    "mean": "mean success",
    "people": "success with people",
    "exploitability": "exploitability (lower is better)",
}


def tables(found: Findings) -> Iterator[str]:
    names = dict.fromkeys(name for own in found.figures.values() for name in own)
    users, tactics = ([name for name in names if name.startswith(kind)] for kind in ("users/", "tactics/"))
    yield _table(found, _TARGET, lambda values: _with_interval(over_seeds(values)))
    yield _table(found, _USER, lambda values: _with_interval(over_seeds(values)))
    yield from (_table(found, kind, lambda values: f"{100 * fmean(values):.0f}") for kind in (users, tactics) if kind)
    yield _table(found, _WORK, lambda values: f"{fmean(values):,.1f}".removesuffix(".0"))
    if aims := found.aims():
        rows = [[aim.text, _with_interval(aim.found), "met" if aim.met else "**missed**"] for aim in aims]
        yield _markdown([f"`{GAME}`'s aim", "found", ""], rows)


def draw(found: Findings, path: Path) -> None:
    plt.rcParams |= {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "proof"}
    arms = list(found.figures)
    shown = [name for name in _PLOTTED if any(found.of(arm, name) for arm in arms)]
    size = (1.2 + 2.8 * len(shown), 1.2 + 0.3 * len(arms))
    figure, panels = plt.subplots(1, len(shown), figsize=size, sharey=True, layout="constrained", squeeze=False)
    for panel, name in zip(panels[0], shown, strict=True):
        for row, arm in enumerate(arms):
            if values := [100 * value for value in found.of(arm, name).values()]:
                color, mean = "#d55e00" if arm == GAME else "#0072b2", over_seeds(values)
                reach = 0 if mean["low"] is None else mean["value"] - mean["low"]
                panel.plot(values, [row] * len(values), "|", color=color, alpha=0.5, markersize=9)
                panel.errorbar(mean["value"], row, xerr=reach, fmt="o", color=color, markersize=4)
        panel.set(xlabel=f"{_PLOTTED[name]}, %", xlim=(-2, 102), yticks=range(len(arms)), yticklabels=arms)
        panel.grid(axis="x", alpha=0.3)
    panels[0][0].invert_yaxis()
    figure.suptitle(f"Users: {found.audience.replace('_', '-')}. Ticks are seeds, bars 95% intervals.", fontsize=9)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def _table(found: Findings, measures: Sequence[str], write: Callable[[list[float]], str]) -> str:
    known = [name for name in measures if any(name in own for own in found.figures.values())]
    rows = [
        [f"`{arm}`", str(len(own["minutes"])), *(write([*own[name].values()]) if name in own else "" for name in known)]
        for arm, own in found.figures.items()
    ]
    return _markdown(["arm", "seeds", *(name.removeprefix("users/").removeprefix("tactics/") for name in known)], rows)


def _with_interval(found: Mapping[str, Any]) -> str:
    cell = percent_cell(found["value"], (found["low"], found["high"]))
    return f"{cell.text} {cell.interval}".strip()


def _markdown(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.proof.table", description=__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    stages = {stage: rows for stage in STAGES if (rows := figures.read(out, stage))}
    if not stages:
        parser.error(f"{out} has no finished run of `python -m benchmarks.proof`")
    for stage, rows in stages.items():
        found = Findings.from_rows(rows)
        figures.write(rows, out / stage / figures.FILE)
        print(f"## {stage}, {found.audience}", *tables(found), sep="\n\n", end="\n\n")
        draw(found, out / stage / "arms.svg")


if __name__ == "__main__":
    main()
