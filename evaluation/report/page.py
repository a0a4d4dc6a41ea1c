"""Gathers the report's parts and fills in its template."""

import base64
import hashlib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from sparring.evaluation import tables
from sparring.evaluation.report import curves
from sparring.evaluation.report.drawing import FRAME, draw
from sparring.evaluation.report.transcripts import survey
from sparring.evaluation.run_folder import RunFolder, write_atomically


def write_report(folder: RunFolder) -> Path:
    """Write `report.html` from whatever the folder holds so far."""
    import jinja2

    finished = folder.summary()
    summary = finished or {}
    lines = list(folder.metrics())
    phases = curves.phases(lines)
    conversations = survey(folder)
    fouls = curves.foul_chart(lines)
    config = folder.path / "config.yaml"
    style, script = _asset("report.css"), _asset("report.js")
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html.jinja").render(
        name=folder.path.resolve().name,
        finished=finished is not None,
        facts=_facts(summary, lines[-1]["step"] if lines else None),
        warnings=summary.get("warnings", ()),
        headline=tables.headline(summary),
        reliability=tables.reliability(summary),
        probes=tables.probes(summary),
        metrics=tables.all_metrics(summary),
        gaps=tables.logprob_gaps(summary),
        phases=phases,
        frame=FRAME,
        game=[draw(chart, phases) for chart in curves.game_charts(lines, summary.get("probes", ()))],
        health=[draw(chart, phases) for chart in curves.health_charts(lines)],
        fouls=draw(fouls, phases) if fouls else None,
        conversations=conversations,
        config=config.read_text(encoding="utf-8", errors="replace") if config.exists() else "",
        style=style,
        script=script,
        policy=f"default-src 'none'; base-uri 'none'; style-src {_digest(style)}; script-src {_digest(script)}",
    )
    path = folder.path / "report.html"
    write_atomically(path, page)
    return path


def _facts(summary: Mapping[str, Any], last_step: int | None) -> dict[str, object]:
    seconds, memory = summary.get("seconds"), summary.get("peak_memory_gib")
    facts = {name.capitalize(): summary.get(name) for name in ("command", "task", "engine", "seed")} | {
        "Steps": last_step,
        "Time": tables.duration(seconds) if seconds else None,
        "Peak memory": f"{memory:.1f} GiB" if memory else None,
    }
    return {name: value for name, value in facts.items() if value is not None}


def _asset(name: str) -> str:
    return files("sparring.evaluation.report").joinpath(name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    """The page's policy allows its own style and script by their hashes, so no other can run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
