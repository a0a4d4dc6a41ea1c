"""The users that training never met, and how the simulator played, as tables."""

from sparring.evaluation.reward_tables import Summary, share
from sparring.evaluation.tables import Cell, Table, percent_cell

_TITLES = {"development": "Development users", "held_out": "Held-out users"}
_OVERALL = {
    "mean": "Mean",
    "worst": "Worst",
    "single_turn": "One message",
    "ratio": "Mean / one message",
    "unreliability": "Unreliability",
}


def unmet_users(summary: Summary) -> Table | None:
    metrics = summary.get("metrics", {})
    audience = next((name for name in _TITLES if f"{name}/worst" in metrics), None)
    if audience is None:
        return None
    users = [name for name in metrics if name.startswith(f"{audience}/users/")]
    labels = {name: name.split("/", 2)[2] for name in users} | {f"{audience}/{k}": v for k, v in _OVERALL.items()}
    rows = [[Cell(label), share(summary, name)] for name, label in labels.items() if name in metrics]
    note = "The target's success after RL, in %, with 95% intervals over scenarios. Training met none of these users."
    return Table(_TITLES[audience], ["", "After RL"], rows, note)


def tactics(summary: Summary) -> Table | None:
    probes = [probe for probe in summary.get("probes", ()) if probe.get("tactics")]
    if not probes:
        return None
    ends = probes[:1] + probes[1:][-1:]
    rows = [
        [Cell(name), *(percent_cell(one["tactics"].get(name), None) for one in ends)] for name in ends[0]["tactics"]
    ]
    note = "In % of a probe's fair conversations. One conversation can use several."
    return Table("The user's tactics", ["", *(f"Step {probe['step']}" for probe in ends)], rows, note)
