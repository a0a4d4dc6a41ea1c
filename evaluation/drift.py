"""Performance over time, on conversations that carry a date."""

from collections.abc import Iterable
from dataclasses import asdict
from datetime import date, timedelta
from typing import Any, Literal

from sparring.evaluation.resampling import Figure, difference, estimate
from sparring.evaluation.tallies import Tally, scenario_means

Period = Literal["auto", "day", "week", "month"]

_LONGEST_SPAN: dict[Period, timedelta] = {"day": timedelta(days=31), "week": timedelta(weeks=26)}


def drift(protocol: str, tallies: Iterable[Tally], period: Period = "auto") -> dict[str, Any] | None:
    """None unless scored conversations fall in two periods or more."""
    dated = [(tally.time, tally) for tally in tallies if tally.time and tally.outcome is not None]
    if not dated:
        return None
    first, last = min(time for time, _ in dated), max(time for time, _ in dated)
    if period == "auto":
        period = _fitting(last - first)
    periods: dict[date, list[Tally]] = {}
    for time, tally in dated:
        periods.setdefault(_start(time.date(), period), []).append(tally)
    middle = first + (last - first) / 2
    change = difference(
        _performance(tally for time, tally in dated if time <= middle),
        _performance(tally for time, tally in dated if time > middle),
    )
    if len(periods) < 2 or change is None:
        return None
    points = [
        {"start": start.isoformat(), "conversations": len(periods[start]), **asdict(found)}
        for start in sorted(periods)
        if (found := estimate(_performance(periods[start])))
    ]
    return {"period": period, "protocol": protocol, "points": points, "change": asdict(change)}


def _fitting(span: timedelta) -> Period:
    for period, longest in _LONGEST_SPAN.items():
        if span <= longest:
            return period
    return "month"


def _start(day: date, period: Period) -> date:
    if period == "month":
        return day.replace(day=1)
    return day - timedelta(days=day.weekday()) if period == "week" else day


def _performance(tallies: Iterable[Tally]) -> Figure:
    return Figure.mean(scenario_means(tallies))
