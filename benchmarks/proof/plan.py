"""The runs of the experiment, each as the arguments of one `sparring train`, in the order in which they are made."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sparring.launch.compose import load_config
from sparring.rollout.conversation import Seat

HERE = Path(__file__).parent
BASELINES = ("single_turn", "scripted", "frozen")
GAME = "adversarial"
ABLATIONS = ("zero_sum", "regret", "learnability", "no_league", "no_referee")
TUNED = "chatty_script"
START, EXPLOIT = "start", "exploit"
SEEDS_APART = 100
"""From one attempt to the next."""
ATTACKER = 50
"""Added to an attacker's seed. With the arm's own, it would begin as the very opponent that the target trained on."""


@dataclass(frozen=True)
class Stage:
    """`attack` has the settings of an exploit, for a stage that measures one."""

    settings: tuple[str, ...]
    arms: tuple[str, ...]
    seeds: int
    attack: tuple[str, ...] = ()


# The cache must hold every conversation in play, or each turn is read again from its beginning.
_CACHED = ("concurrency=64", "engine.options.cache_mib=2048")
STAGES = {
    "small": Stage(
        ("task=shop_small", "engine.options.max_batch=256"),
        (*BASELINES, GAME, TUNED, *ABLATIONS),
        seeds=5,
        attack=("schedule.simulator_steps=30", "eval.probes=256"),
    ),
    "135m": Stage(("task=shop_135m", *_CACHED), ("scripted", "frozen", GAME), seeds=3),
    # In `star` the script is a real person, so `scripted` would train on people, and so would a league.
    "star": Stage(("task=star_135m", *_CACHED, "league.share=0"), ("frozen", GAME), seeds=1),
}


@dataclass(frozen=True)
class Run:
    """`after` is the folder of the run whose models it needs."""

    out: Path
    settings: tuple[str, ...]
    after: Path | None = None


def folder_of(out: Path, stage: str, arm: str, seed: int) -> Path:
    return out / stage / arm / f"seed={seed}"


def twin_of(arm: str) -> str:
    """An ablation that changes nothing is the game itself, and is not run twice."""
    configs = [load_config([f"experiment=proof/{name}"]) for name in (arm, GAME)]
    return GAME if configs[0] == configs[1] else arm


def runs(out: Path, name: str, seed: int, arms: Sequence[str], given: Sequence[str]) -> Iterator[Run]:
    """One seed of a stage. The warm-up is made once, so that every arm starts from the very same weights."""
    stage, start = STAGES[name], folder_of(out, name, START, seed)
    common = ("engine=transformers", *stage.settings, *given)
    shared = (*common, f"seed={seed}")
    models = [f"{seat}.model={HERE / 'models' / seat}" for seat in Seat if name == "small"]
    attack = ("experiment=exploit", *common, f"seed={seed + ATTACKER}", *models, *stage.attack)
    yield Run(start, (*shared, *models, "schedule.rounds=0", "league.share=0"))
    warmed = (*shared, "warmup.steps=0", f"simulator.model={start}")
    for arm in dict.fromkeys(map(twin_of, arms)):
        trained = folder_of(out, name, arm, seed)
        yield Run(trained, (f"experiment=proof/{arm}", *warmed, f"target.model={start}"), start)
        if stage.attack and arm in (*BASELINES, GAME):
            settings = (*attack, "eval.users=none", f"target.model={trained}")
            yield Run(folder_of(out, name, f"{EXPLOIT}/{arm}", seed), settings, trained)
