"""An assessment, for the terminal."""

from math import inf

from rich.table import Table

from sparring.evaluation.terminal import literal
from sparring.launch.memory.engines import GIB
from sparring.launch.memory.fit import Assessment


def needs_table(assessment: Assessment) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column("Estimate")
    table.add_column("GiB", justify="right")
    table.add_column("here", justify="right")
    for need in assessment.needs:
        room = assessment.room.get(need.medium)
        table.add_row(literal(need.place, "bold"), _gib(need.total), "none" if room is None else _gib(room))
        for name, size in need.parts.items():
            table.add_row(literal(f"  {name}"), _gib(size), "")
    return table


def summary(assessment: Assessment) -> list[tuple[str, str]]:
    config = assessment.config
    sizes = (f"{role} {count / 1e6:,.0f}M" for role, count in assessment.parameters.items())
    return [
        ("This run", f"{config.engine.name}, on {config.hardware.device} in {config.hardware.dtype}"),
        ("Parameters", ", ".join(sizes)),
        ("Fits here", assessment.verdict),
    ]


def _gib(size: float) -> str:
    return "too much" if size == inf else f"{size / GIB:.1f}"
