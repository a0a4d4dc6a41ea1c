"""The experiment's measures and its verdict, from the runs' summaries alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, Self

from benchmarks.proof.plan import BASELINES, EXPLOIT, GAME, STAGES, START, twin_of
from sparring.evaluation.ablation import over_seeds
from sparring.evaluation.run_folder import RunFolder
from sparring.evaluation.unmet import AUDIENCES

LEAD, EXPLOITABILITY, RATIO = 0.10, 0.5, 0.95

BySeed = Mapping[int, float]


@dataclass(frozen=True)
class Aim:
    """`found` is a mean over seeds with its interval."""

    text: str
    found: Mapping[str, Any]
    met: bool


@dataclass(frozen=True)
class Findings:
    """`figures` are by arm, then by measure, then by seed."""

    figures: Mapping[str, Mapping[str, BySeed]]
    audience: str

    @classmethod
    def read(cls, out: Path, stage: str) -> Self:
        figures: dict[str, dict[str, dict[int, float]]] = {}
        audiences = set()
        for arm in (START, *STAGES[stage].arms):
            folder = arm if arm == START else twin_of(arm)
            for summary in _summaries(out / stage / folder):
                audiences |= {name for name in AUDIENCES if f"{name}/worst" in summary["metrics"]}
                for name, value in _measures(summary).items():
                    figures.setdefault(arm, {}).setdefault(name, {})[summary["seed"]] = value
            for summary in _summaries(out / stage / EXPLOIT / folder) if arm in figures else ():
                figures[arm].setdefault("exploitability", {})[summary["seed"]] = summary["metrics"]["exploitability"]
        if len(audiences) > 1:
            raise SystemExit(f"{out / stage} has runs on both the development and the held-out users")
        return cls(figures, audiences.pop() if audiences else "people")

    def of(self, arm: str, measure: str) -> BySeed:
        return self.figures.get(arm, {}).get(measure, {})

    def aims(self) -> list[Aim]:
        """Each is against the baseline that is best by its own measure, paired by seed."""
        aims, main = [], "people" if self.audience == "people" else "worst"
        if (rival := self._best(main, 1)) and (lead := self._paired(main, rival)):
            met = lead["value"] >= LEAD and lead["low"] is not None and lead["low"] > 0
            aims.append(Aim(f"{main}: {LEAD:.0%} above `{rival}`, with an interval clear of zero", lead, met))
        if (rival := self._best("exploitability", -1)) and (change := self._paired("exploitability", rival)):
            theirs = fmean(self.of(rival, "exploitability").values())
            text = f"exploitability: less that of `{rival}`, at most {100 * (EXPLOITABILITY - 1) * theirs:.1f}"
            aims.append(Aim(text, change, change["value"] <= (EXPLOITABILITY - 1) * theirs))
        if ratios := list(self.of(GAME, "ratio").values()):
            aims.append(Aim(f"ratio: at least {RATIO:.0%}", over_seeds(ratios), fmean(ratios) >= RATIO))
        if change := self._paired("single_turn", START):
            fell = (change["value"] if change["high"] is None else change["high"]) < 0
            aims.append(Aim("single turn: less the start's, with no fall beyond its interval", change, not fell))
        return aims

    def _best(self, measure: str, sign: int) -> str | None:
        means = {arm: sign * fmean(own.values()) for arm in BASELINES if (own := self.of(arm, measure))}
        return max(means, key=means.__getitem__, default=None)

    def _paired(self, measure: str, rival: str) -> dict[str, Any] | None:
        ours, theirs = self.of(GAME, measure), self.of(rival, measure)
        changes = [ours[seed] - theirs[seed] for seed in ours if seed in theirs]
        return over_seeds(changes) if changes else None


def _summaries(folder: Path) -> list[dict[str, Any]]:
    return [summary for run in sorted(folder.glob("seed=*/")) if (summary := RunFolder(run).summary())]


def _measures(summary: Mapping[str, Any]) -> dict[str, float]:
    metrics, work, probe = summary["metrics"], summary["work"], (summary["probes"] or [{}])[-1]
    found = {name.partition("/")[2]: value for name, value in metrics.items() if name.partition("/")[0] in AUDIENCES}
    found = found or {"people": metrics["after/sharded/performance"], "single_turn": metrics["after/full/performance"]}
    found |= {name: probe[name] for name in ("fair", "fair_wins", "diversity", "realism") if name in probe}
    found |= {f"tactics/{name}": share for name, share in probe.get("tactics", {}).items()}
    found |= {f"{seat}/{name}": own[name] for seat, own in work.items() for name in ("updates", "conversations")}
    return found | {"minutes": summary["seconds"] / 60}
