"""Tabulates and draws finished runs: python benchmarks/duel.py RUN... [--plot docs/duel.svg]"""

import argparse
from collections.abc import Sequence
from itertools import groupby, pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

import matplotlib.pyplot as plt

from sparring.evaluation.run_folder import RunFolder

CURVES = {
    "fair_wins": ("simulator's fair wins", "#d55e00"),
    "success": ("target's success", "#0072b2"),
    "fair": ("fair conversations", "#777777"),
}
OWN_FIGURE = {"simulator": "fair_wins", "target": "success"}

Run = tuple[dict[str, Any], list[dict[str, Any]]]


def read(path: Path) -> Run:
    folder = RunFolder(path)
    summary = folder.summary()
    if summary is None or not summary["probes"]:
        raise SystemExit(f"{path} is not a finished run with eval.probes")
    return summary, [line for line in folder.metrics() if line["phase"] == "rl"]


def with_interval(holder: dict[str, Any], value: float | None, name: str) -> str:
    if value is None:
        return "n/a"
    low, high = holder["intervals"][name]
    return f"{100 * value:.0f} [{100 * low:.0f}, {100 * high:.0f}]"


def print_tables(runs: Sequence[Run]) -> None:
    print("| seed | phase | its seat's figure | before | after | fair after |\n" + "|---" * 6 + "|")
    for summary, _ in runs:
        for before, after in pairwise(summary["probes"]):
            name = OWN_FIGURE[after["seat"]]
            cells = [
                with_interval(probe, probe[key], key) for probe, key in ((before, name), (after, name), (after, "fair"))
            ]
            print(f"| {summary['seed']} | {after['seat']} {after['round']} | {name} | {' | '.join(cells)} |")
    names = [f"{stage}/sharded/performance" for stage in ("before", "warmed", "after")] + ["gain/rl/sharded"]
    print("\n| seed | before | warmed | after | RL's gain | fair in RL | minutes | GiB |\n" + "|---" * 8 + "|")
    for summary, lines in runs:
        cells = [with_interval(summary, summary["metrics"].get(name), name) for name in names]
        cells += [f"{100 * fmean(line['fair'] for line in lines):.0f}", f"{summary['seconds'] / 60:.1f}"]
        print(f"| {summary['seed']} | {' | '.join(cells)} | {summary['peak_memory_gib']:.1f} |")


def draw(runs: Sequence[Run], path: Path) -> None:
    plt.rcParams |= {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "duel"}
    figure, panels = plt.subplots(
        1, len(runs), figsize=(max(6, 3.6 * len(runs)), 3), sharey=True, layout="constrained", squeeze=False
    )
    for panel, (summary, lines) in zip(panels[0], runs, strict=True):
        start = summary["probes"][0]["step"]
        for (seat, _), phase in groupby(lines, key=lambda line: (line["seat"], line["round"])):
            steps = [line["step"] - start for line in phase]
            panel.axvspan(steps[0] - 1, steps[-1], color=CURVES[OWN_FIGURE[seat]][1], alpha=0.07, linewidth=0)
            panel.text((steps[0] - 1 + steps[-1]) / 2, 103, seat, ha="center", fontsize=8)
        for name, (label, color) in CURVES.items():
            # A step's batch is played before its update, so it stands one step to the left.
            batches = [(line["step"] - start - 1, 100 * line[name]) for line in lines if line[name] is not None]
            probes = [
                (probe["step"] - start, 100 * probe[name]) for probe in summary["probes"] if probe[name] is not None
            ]
            panel.plot(*zip(*batches, strict=True), color=color, linewidth=0.8, alpha=0.45)
            panel.plot(*zip(*probes, strict=True), "o-", color=color, linewidth=1.6, markersize=4, label=label)
        panel.set(title=f"seed {summary['seed']}", xlabel="RL step", ylim=(0, 110))
        panel.xaxis.get_major_locator().set_params(integer=True)
    panels[0][0].set_ylabel("%")
    figure.legend(*panels[0][0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    finished = [read(path) for path in options.runs]
    print_tables(finished)
    if options.plot:
        draw(finished, options.plot)
