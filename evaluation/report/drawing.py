"""Lays a chart out in SVG coordinates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from sparring.evaluation.report.curves import Chart, Phase, Point

MAX_POINTS = 300  # for a series: about one for each unit of the plot's width


@dataclass(frozen=True, slots=True)
class Frame:
    width: int = 360
    height: int = 196
    left: int = 48
    right: int = 350
    top: int = 10
    bottom: int = 172


FRAME = Frame()


@dataclass(frozen=True, slots=True)
class Scale:
    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        value = min(max(value, self.low), self.high)
        return round(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start), 1)


@dataclass(frozen=True, slots=True)
class Drawing:
    """`window` is how many steps were averaged into each point."""

    chart: Chart
    window: int
    bands: Sequence[tuple[Phase, float, float]]  # left, width
    x_ticks: Sequence[tuple[float, str]]
    y_ticks: Sequence[tuple[float, str]]
    paths: Sequence[tuple[str, str]]  # colour, path data
    probes: Sequence[tuple[float, float, float, float, str]]  # x, y, the interval's ends, label


def draw(chart: Chart, phases: Sequence[Phase]) -> Drawing:
    counts = [sum(map(len, series.stretches)) for series in chart.series]
    window = math.ceil(max(counts, default=1) / MAX_POINTS)
    curves = [(series.colour, [_averaged(part, window) for part in series.stretches]) for series in chart.series]
    points = [point for _, stretches in curves for stretch in stretches for point in stretch]
    steps = [step for series in chart.series for stretch in series.stretches for step, _ in stretch]
    steps += [step + 0.5 for step, _ in chart.probes]  # a probe falls between two steps

    x = Scale(min(steps) - 0.5, max(steps) + 0.5, FRAME.left, FRAME.right)
    values = [0.0, 1.0] if chart.share else [0.0, *(value for _, value in points)]
    y_ticks = ticks(min(values), max(values)) if any(values) else ticks(0, 1)
    y = Scale(y_ticks[0], y_ticks[-1], FRAME.bottom, FRAME.top)
    bands = [(phase, x(phase.first - 0.5), round(x(phase.last + 0.5) - x(phase.first - 0.5), 1)) for phase in phases]
    return Drawing(
        chart,
        window,
        # Shading too narrow to tell apart would only add to the file.
        bands=[(phase, left, width) for phase, left, width in bands if width >= 1],
        x_ticks=[(x(tick), f"{tick:.0f}") for tick in ticks(x.low, x.high, least=1) if x.low <= tick <= x.high],
        y_ticks=[(y(tick), f"{100 * tick:.3g}%" if chart.percent else f"{tick:.3g}") for tick in y_ticks],
        paths=[(colour, "".join(path(stretch, x, y) for stretch in stretches)) for colour, stretches in curves],
        probes=[
            (x(step + 0.5), y(at.value), y(at.low), y(at.high), f"{at.value:.1%} [{at.low:.0%}, {at.high:.0%}]")
            for step, at in chart.probes
        ],
    )


def _averaged(points: Sequence[Point], window: int) -> list[Point]:
    groups = (points[start : start + window] for start in range(0, len(points), window))
    return [(fmean(step for step, _ in group), fmean(value for _, value in group)) for group in groups]


def ticks(low: float, high: float, least: float = 0) -> list[float]:
    """Round numbers that enclose the range."""
    rough = max((high - low) / 5, least)
    unit = 10.0 ** math.floor(math.log10(rough))
    gap = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough * 0.999)
    return [index * gap for index in range(math.floor(low / gap + 1e-9), math.ceil(high / gap - 1e-9) + 1)]


def path(points: Sequence[Point], x: Scale, y: Scale) -> str:
    # A lone point gets a short dash, since a line needs two.
    return "M" + "L".join(f"{x(step)} {y(value)}" for step, value in points) + ("m-2 0h4" if len(points) == 1 else "")
