"""The experiment's verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Self

from benchmarks.proof.figures import KEYS, Row
from benchmarks.proof.plan import BASELINES, GAME, START
from sparring.evaluation.ablation import over_seeds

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
    def from_rows(cls, rows: Sequence[Row]) -> Self:
        figures: dict[str, dict[str, dict[int, float]]] = {}
        for row in rows:
            for name in (name for name in row if name not in KEYS):
                figures.setdefault(row["arm"], {}).setdefault(name, {})[int(row["seed"])] = row[name]
        return cls(figures, rows[0]["audience"])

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
