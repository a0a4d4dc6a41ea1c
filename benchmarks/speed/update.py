"""One update on a real step's rows: Sparring's learner, and verl's worker as it comes."""

import asyncio
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import median
from typing import Any
from unittest.mock import patch

from benchmarks.speed.bench import Bench, Result, ratios
from benchmarks.speed.step import steps_of, trained, warmed_model
from sparring import Seat, load_config
from sparring.evaluation.records import turn_from_record
from sparring.rl.credit import Episode, grpo_examples, live_groups
from sparring.rl.learner import Learner, policy_spec
from sparring.rl.specs import Example, LossSpec, cpu_environment
from sparring.rl.workers import Workers
from sparring.rollout.rows import rows_of

PEER_BUDGETS = {"cpu": (512, 1024), "cuda": (2048, 8192)}  # tokens in a micro-batch; the quicker counts


class _InProcess(Workers):
    """One rank with no Ray, so that its gradients can be read."""

    def __init__(self, device: str) -> None:
        os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT="0")  # verl reads them, though one rank meets nobody
        os.environ.update(RANK="0", LOCAL_RANK="0", WORLD_SIZE="1", **(cpu_environment() if device == "cpu" else {}))
        from sparring.rl.verl_backend.worker import LearnerWorker

        self.rank = LearnerWorker(device)

    async def call(self, method: str, *args: Any) -> list[Any]:
        return [getattr(self.rank, method)(*args)]

    def gradient(self, name: str, update: Callable[[], Any]) -> Any:
        import torch

        engine, seen = self.rank._models[name].engine, []
        hook = engine.optimizer.register_step_pre_hook(
            lambda *_: seen.append(torch.cat([one.grad.full_tensor().flatten() for one in engine.module.parameters()]))
        )
        asyncio.run(update())
        hook.remove()
        return seen[0].double()


def measure(bench: Bench) -> list[Result]:
    import torch

    plain_linear, run, workers = torch.nn.functional.linear, trained(bench), _InProcess(bench.device)
    from verl.workers.engine import EngineRegistry
    from verl.workers.engine.fsdp.transformer_impl import FSDPEngineWithLMHead

    hardware = [f"hardware.device={bench.device}", f"hardware.dtype={bench.dtype}", "hardware.share_gpus=false"]
    budget = PEER_BUDGETS[bench.device][-1]
    # The rate is too small to move a weight, so every repeat starts from the same ones.
    config = load_config(
        [*hardware, "target.lr=1e-30", "algorithm.grad_clip=1e9", f"learner.micro_batch_tokens={budget}"]
    )
    size, model = config.batch.group_size, warmed_model(run)
    steps = (
        [
            Episode(at // size, record["reward"], tuple(rows_of(Seat.TARGET, map(turn_from_record, record["turns"]))))
            for at, record in enumerate(step)
        ]
        for step in steps_of(run)
    )
    played = next(filter(live_groups, steps))
    lively = [replace(episode, reward=float(at % size)) for at, episode in enumerate(played)]

    learner = Learner(workers, config, Seat.TARGET, model)
    asyncio.run(learner.take_out(None))
    gradient = workers.gradient(learner.policy, lambda: learner.update(played, 1))
    as_played, all_live = (
        [_seconds(lambda own=own: learner.update(own, 1)) for _ in range(bench.repeats)] for own in (played, lively)
    )
    asyncio.run(learner.put_away())

    def peer() -> Any:
        return workers.train("peer", _every_row(played), LossSpec("policy"))

    def under(tokens: int) -> float:
        workers.rank._specs["peer"] = replace(workers.rank._specs["peer"], micro_batch_tokens=tokens)
        return _seconds(peer)

    torch.nn.functional.linear = plain_linear
    with patch.object(EngineRegistry, "get_engine_cls", return_value=FSDPEngineWithLMHead):
        workers.rank.build("peer", policy_spec(config, Seat.TARGET, model))
    expected = workers.gradient("peer", peer)
    trials = {tokens: under(tokens) for tokens in PEER_BUDGETS[bench.device]}
    best = min(trials, key=trials.__getitem__)
    theirs = [trials[best], *(under(best) for _ in range(bench.repeats - 1))]

    gap, against = float((gradient - expected).norm() / expected.norm()), "verl's worker on padded rows"
    live = f"{len(live_groups(played))} of {len(played) // size} groups live"
    detail = f"{median(as_played):.1f} s against {median(theirs):.1f}; {live}"
    return [
        Result("The update alone", against, ratios(theirs, as_played), least=3, detail=detail),
        Result(
            "Its gradient's error, over its norm", against, [gap], "", most=1e-4 if bench.dtype == "float32" else None
        ),
        Result(
            "The update with every group live", against, ratios(theirs, all_live), detail=f"{median(all_live):.1f} s"
        ),
    ]


def _seconds(update: Callable[[], Any]) -> float:
    began = time.monotonic()
    asyncio.run(update())
    return time.monotonic() - began


def _every_row(episodes: Sequence[Episode]) -> list[Example]:
    examples = grpo_examples(episodes, normalize=False)
    return [Example(one.row, {**one.columns, "engine_log_probs": one.row.logprobs}) for one in examples]
