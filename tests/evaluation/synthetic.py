"""A made-up training run, in the stored formats."""

import random

from sparring.evaluation.run_folder import RunFolder


def record(**changes):
    return {
        "stage": "train",
        "protocol": "sharded",
        "step": 1,
        "seat": "target",
        "scenario": "orders-1",
        "outcome": 1.0,
        "fouls": [],
        "reward": 1.0,
        "id": "c1",
        "ending": "complete",
        "error": "",
        "turns": [
            {
                "speaker": "system",
                "text": "You want 2 teas and 3 buns. Say it your own way.",
                "visible_to": ["simulator"],
            },
            {"speaker": "simulator", "text": "Two teas and four buns, please."},
            {"speaker": "target", "text": "Order: 2 tea, 4 bun"},
            {"speaker": "note", "text": "Still to say: 3 buns.", "visible_to": ["simulator"]},
            {"speaker": "simulator", "text": "Sorry, make that 3 buns.", "written": "Sorry, make that [FACT]."},
            {"speaker": "target", "text": "Order: 2 tea, 3 bun", "reasoning": "The buns changed."},
        ],
        "rows": [[["<user>Two teas and four buns, please.\n<assistant>", False], ["Order: 2 tea, 4 bun<end>", True]]],
    } | changes


def summary(warmup=True):
    metrics = {}
    for protocol, before, warmed, after in (("sharded", 0.12, 0.41, 0.68), ("full", 0.35, 0.83, 0.82)):
        stages = {"before": before, "after": after} | ({"warmed": warmed} if warmup else {})
        for stage, score in stages.items():
            metrics[f"{stage}/{protocol}/performance"] = score
            metrics[f"{stage}/{protocol}/aptitude"] = score + 0.1
            metrics[f"{stage}/{protocol}/unreliability"] = 0.3
            metrics.setdefault(f"{stage}/pass^1", score)
            metrics.setdefault(f"{stage}/pass^4", score * 0.7)
        metrics[f"gain/total/{protocol}"] = after - before
        metrics[f"gain/rl/{protocol}"] = after - (warmed if warmup else before)
        if warmup:
            metrics[f"gain/warmup/{protocol}"] = warmed - before
    probes = [
        {"step": step, "round": (index + 1) // 2, "seat": seat, "conversations": 64}
        | shares
        | {"intervals": {name: [share - 0.08, share + 0.08] for name, share in shares.items()}}
        for index, (step, seat, success) in enumerate(
            [(20, None, 0.5), (30, "simulator", 0.3), (40, "target", 0.6), (50, "simulator", 0.45), (60, "target", 0.7)]
        )
        for shares in [{"fair": 0.85, "fair_wins": 0.85 * (1 - success), "success": success}]
    ]
    return {
        "command": "train",
        "engine": "transformers",
        "task": "orders",
        "seed": 0,
        "seconds": 1234.5,
        "peak_memory_gib": 5.2,
        "metrics": metrics | {"logprob_gap/target": 0.00012, "logprob_gap/simulator": 0.00034},
        "intervals": {name: [value - 0.06, value + 0.06] for name, value in metrics.items()},
        "held_out": {"scenarios": 48, "runs": 4},
        "probes": probes,
        "warnings": ["The dropped share rose from 4% to 15% in round 2."],
    }


def write_run(path, *, warmup=True, seats=("simulator", "target"), finished=True):
    rng = random.Random(0)
    folder = RunFolder(path)
    for step in range(1 if warmup else 21, 61):
        block, within = divmod(step - 1, 10)
        seat = seats[block % len(seats)]
        line = {"step": step, "seat": seat, "seconds": 5.0}
        if step <= 20:
            folder.append_metrics(line | {"phase": "warmup", "round": 0, "loss": 2 / (1 + within) + rng.random() / 9})
            continue
        success = 0.45 + (within - 5) * (0.03 if seat == "target" else -0.02) + rng.uniform(0, 0.15)
        fouls = {"fouls/withheld": rng.randrange(4) / 32, "fouls/false_claim": rng.randrange(3) / 32}
        fair = 1 - sum(fouls.values())
        line |= {"phase": "rl", "round": block // 2, "conversations": 32, "success": success, "fair": fair}
        line |= {"fair_wins": fair * (1 - success), "reward": success if seat == "target" else 0.6 - success}
        line |= {"logprob_gap": rng.uniform(1e-4, 4e-4), "kl": within / 300, "grad_norm": rng.uniform(0.5, 2)}
        folder.append_metrics(line | fouls | {"dropped": 1 - fair, "failed": 0, "dead_groups": rng.random() / 2})
        foul = {"reason": "withheld", "detail": "The buns were never mentioned.", "spoils": True}
        results = [{}, {"outcome": 0.0, "reward": 0.0}, {"outcome": 0.0, "reward": None, "fouls": [foul]}]
        folder.append_conversations(record(step=step, seat=seat, **result) for result in results)
    (path / "config.yaml").write_text("task: orders\nseed: 0\n")
    if finished:
        folder.append_conversations([record(stage="after", step=60, seat=None, reward=None, rows=[])])
        folder.write_summary(summary(warmup))
    return folder
