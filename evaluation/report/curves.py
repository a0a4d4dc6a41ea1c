"""Which curves the report shows, read from the lines of metrics.jsonl."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from sparring.evaluation.resampling import Estimate
from sparring.rollout.conversation import Seat

Line = Mapping[str, Any]
Point = tuple[float, float]

FOUL_COLOURS = 6  # as many as report.css has
PROBED = {
    "fair_wins": ("Fair wins", "The simulator played fair and the target failed."),
    "success": ("Target success", "Its mean outcome among fair conversations."),
    "fair": ("Fair share", "Conversations in which the referee found no foul."),
}
HEALTH = {
    "logprob_gap": ("Log-prob gap", "Engine against trainer, mean absolute."),
    "stale_gap": ("Stale gap", "The same, where the engine was one update behind."),
    "kl": ("KL", "Divergence from the reference model."),
    "grad_norm": ("Gradient norm", "Of the seat in training."),
    "words": ("Words a turn", "Of the seat in training."),
    "value_loss": ("Value loss", "Of the seat's critic."),
}
HEALTH_SHARES = {
    "realism": ("Realism", "How like people's the simulator's turns are."),
    "diversity": ("Diversity", "The distinct lines of the seat in training, as a share of its turns."),
    "dead_groups": ("Dead groups", "Groups with nothing to teach."),
    "dropped": ("Dropped", "Conversations that were not trained on."),
}
TIMES = {
    "generation/target": ("target's turns", "target"),
    "generation/simulator": ("simulator's turns", "simulator"),
    "rewards": ("rewards", "hue-5"),
    "update": ("update", "hue-1"),
    "sync": ("sync", "hue-3"),
    "idle": ("idle", "hue-6"),
}


@dataclass(frozen=True, slots=True)
class Phase:
    seat: str
    warmup: bool
    round: int
    first: int
    last: int


@dataclass(frozen=True, slots=True)
class Series:
    """Each stretch is drawn as a line of its own, so that none crosses steps at which nothing was measured."""

    label: str
    colour: str
    stretches: Sequence[Sequence[Point]]


@dataclass(frozen=True, slots=True)
class Chart:
    """`share` fixes the axis at 0 to 100%; `percent` only labels it so."""

    title: str
    note: str
    series: Sequence[Series]
    probes: Sequence[tuple[int, Estimate]] = ()
    percent: bool = False
    share: bool = False


def phases(lines: Sequence[Line]) -> list[Phase]:
    found = []
    for (seat, phase, round_), group in groupby(lines, lambda line: (line["seat"], line["phase"], line["round"])):
        steps = [line["step"] for line in group]
        found.append(Phase(seat, phase == "warmup", round_, steps[0], steps[-1]))
    return found


def game_charts(lines: Sequence[Line], probes: Sequence[Line]) -> list[Chart]:
    charts = [
        Chart(*words, _by_seat(lines, key), _probed(probes, key), percent=True, share=True)
        for key, words in PROBED.items()
    ]
    for seat in Seat:
        series = [series for series in _by_seat(lines, "reward") if series.label == seat]
        charts.append(Chart(f"{seat.capitalize()} reward", "The mean of each batch that it trained on.", series))
    charts.append(Chart("Warm-up loss", "Supervised, before any RL.", _by_seat(lines, "loss", "warmup")))
    return [chart for chart in charts if chart.series or chart.probes]


def term_charts(lines: Sequence[Line]) -> list[Chart]:
    keys = dict.fromkeys(key for line in lines for key in line if key.startswith("terms/"))
    return [Chart(key.removeprefix("terms/"), "Its mean, before its weight.", _by_seat(lines, key)) for key in keys]


def health_charts(lines: Sequence[Line]) -> list[Chart]:
    charts = [
        Chart(*words, _by_seat(lines, key), percent=key in HEALTH_SHARES)
        for key, words in (HEALTH | HEALTH_SHARES).items()
    ]
    return [chart for chart in charts if chart.series]


def time_charts(lines: Sequence[Line]) -> list[Chart]:
    """Each key says what share of all steps' time it took."""
    played = [line for line in lines if line["phase"] == "rl" and line.get("seconds")]
    total, series = sum(line["seconds"] for line in played), []
    for name, (label, colour) in TIMES.items():
        points = [(line["step"], line[key]) for line in played if (key := f"seconds/{name}") in line]
        if spent := sum(seconds for _, seconds in points):
            series.append(Series(f"{label}, {spent / total:.0%}", colour, [points]))
    charts = [
        Chart("Where the time went", "Seconds in each step. Work that ran at once counts for each kind.", series),
        Chart("Seconds a step", "From its first turn to its weights' arrival.", _by_seat(played, "seconds")),
    ]
    return [chart for chart in charts if chart.series]


def foul_chart(lines: Sequence[Line]) -> Chart | None:
    played = [line for line in lines if line["phase"] == "rl"]
    totals: Counter[str] = Counter()
    for line in played:
        totals.update({key: share for key, share in line.items() if key.startswith("fouls/") and share})
    # A step does not list the reasons that it never saw, so a missing one is zero.
    series = [
        Series(key.removeprefix("fouls/"), f"foul-{rank}", [[(line["step"], line.get(key) or 0) for line in played]])
        for rank, (key, _) in enumerate(totals.most_common(FOUL_COLOURS))
    ]
    note = "The commonest reasons, as shares of each step's conversations."
    return Chart("Fouls over time", note, series, percent=True) if series else None


def _by_seat(lines: Sequence[Line], key: str, phase: str = "rl") -> list[Series]:
    def stretches(wanted: Callable[[Line], bool]) -> list[list[Point]]:
        groups = (group for keep, group in groupby(lines, wanted) if keep)
        found = ([(line["step"], line[key]) for line in group if line.get(key) is not None] for group in groups)
        return [stretch for stretch in found if stretch]

    def of(seat: str) -> Series:
        return Series(seat, seat, stretches(lambda line: (line["seat"], line["phase"]) == (seat, phase)))

    return [series for seat in Seat if (series := of(seat.value)).stretches]


def _probed(probes: Sequence[Line], key: str) -> list[tuple[int, Estimate]]:
    found = []
    for probe in probes:
        if (value := probe.get(key)) is not None:
            interval = probe.get("intervals", {}).get(key)
            low, high = interval if interval and None not in interval else (value, value)
            found.append((probe["step"], Estimate(value, low, high)))
    return found
