"""What `sft` and `reward-model` share: one model on verl's workers, and no engines."""

import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from sparring.evaluation.report import write_report
from sparring.evaluation.run_folder import SUMMARY, RunFolder
from sparring.evaluation.settings import SeatConfig
from sparring.evaluation.terminal import Display
from sparring.evaluation.tracking import Tracker
from sparring.launch.compose import as_mapping, command_of
from sparring.launch.processes import Brood, usable_cores, usable_gpus
from sparring.launch.quiet import failures_explained, libraries_logging_to, warnings_sent_to
from sparring.launch.ray_session import largest_node, ray_session, worker_environment
from sparring.launch.run_config import check_folder, write_config
from sparring.rl.checkpoints import Checkpoints
from sparring.rl.resources import check_learners
from sparring.rl.scorer.config import RewardModelConfig
from sparring.rl.sft.config import SftConfig
from sparring.rl.specs import cpu_environment
from sparring.rollout.environment import environment_set

if TYPE_CHECKING:
    from sparring.rl.workers import Workers

Config = TypeVar("Config", SftConfig, RewardModelConfig)


@contextmanager
def progress(config: SftConfig | RewardModelConfig, run: RunFolder, steps: int, done: int) -> Iterator[Display]:
    log = run.path / f"{command_of(config)}.log"
    with (
        libraries_logging_to(log) as console,
        Display(steps, done, console=console) as display,
        warnings_sent_to(display.warn),
        failures_explained(log),
    ):
        if done:
            display.say(f"resuming after step {done} of {steps}")
        yield display


@dataclass(frozen=True)
class Session(Generic[Config]):
    """A running Ray, and a folder that is cut back to its checkpoint. `config` has its hardware settled."""

    config: Config
    run: RunFolder
    tracker: Tracker
    brood: Brood
    cores: int

    @contextmanager
    def workers(self, seat: SeatConfig) -> Iterator["Workers"]:
        from sparring.rl.placement import place_learners
        from sparring.rl.workers import Workers

        learner, device = self.config.learner, self.config.hardware.device
        platform = cpu_environment() if device == "cpu" else {}
        with ExitStack() as cleanup:
            cleanup.enter_context(environment_set(platform))
            placement = place_learners(learner, device)
            cleanup.callback(placement.release)
            environment = worker_environment([seat], device, self.cores, learner.ranks) | platform
            workers = Workers(placement.learners, device, environment, self.config.faults.skips)
            cleanup.callback(workers.close)
            yield workers
            self.brood.look()

    def finish(self, figures: Mapping[str, Any], began: float) -> dict[str, Any]:
        summary = {
            "command": command_of(self.config),
            "seed": self.config.seed,
            "seconds": time.monotonic() - began,
            "peak_memory_gib": self.brood.peak_bytes / 2**30,
            **figures,
        }
        self.run.write_summary(summary)
        self.tracker.log_summary(summary)
        write_report(self.run)
        return summary


@contextmanager
def session(config: Config, run: RunFolder, checkpoints: Checkpoints, display: Display) -> Iterator[Session[Config]]:
    gpus = 0
    if config.ray.address is None:
        gpus = usable_gpus(config.hardware.device)
        check_learners(config.learner.ranks, config.hardware.settled(gpus).device, cpus=usable_cores(), gpus=gpus)
    display.describe("starting the learner")
    with ray_session(config.ray.address, gpus) as brood:
        cores, gpus = largest_node()
        config = replace(config, hardware=config.hardware.settled(gpus))
        check_folder(run, config, resuming=checkpoints.started)
        checkpoints.rewind()
        write_config(run, config)
        (run.path / SUMMARY).unlink(missing_ok=True)
        with Tracker(
            run.path, mode=config.wandb.mode, project=config.wandb.project, config=as_mapping(config)
        ) as tracker:
            yield Session(config, run, tracker, brood, cores)
