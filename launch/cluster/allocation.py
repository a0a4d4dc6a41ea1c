"""How much of a cluster a launch asks for, and whether its runs fit on that."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from sparring.evaluation.config import EvaluationConfig
from sparring.evaluation.settings import SeatConfig
from sparring.launch.cluster.settings import Cluster
from sparring.rl.config import TrainConfig
from sparring.rl.resources import check_fit
from sparring.rollout.errors import InputError

RunConfig = TrainConfig | EvaluationConfig
_CPUS_A_GPU = 8
_LEAST_CPUS = 4
_MOST_GPUS = 16


@dataclass(frozen=True)
class Allocation:
    """`cpus` and `gpus` are each node's."""

    nodes: int
    cpus: int
    gpus: int

    def __str__(self) -> str:
        return f"{self.nodes} node(s) with {self.cpus} CPU(s) and {self.gpus} GPU(s) each"


def allocate(cluster: Cluster, configs: Sequence[RunConfig]) -> Allocation:
    """What `cluster` sets, and for the rest what the most demanding of the runs needs."""
    learners = [config.learner for config in configs if isinstance(config, TrainConfig)]
    nodes = cluster.nodes or max((learner.nodes for learner in learners), default=1)
    ranks = max((learner.ranks // learner.nodes for learner in learners), default=1)
    gpus = max(_least_gpus(config, nodes, ranks) for config in configs) if cluster.gpus is None else cluster.gpus
    allocation = Allocation(nodes, cluster.cpus or max(_LEAST_CPUS, ranks, _CPUS_A_GPU * gpus), gpus)
    for config in configs:
        try:
            _check(config, allocation)
        except InputError as error:
            raise InputError(
                f"{error}. The job asks for {allocation}: see cluster.nodes, cluster.cpus and cluster.gpus."
            ) from None
    return allocation


def _least_gpus(config: RunConfig, nodes: int, cpus: int) -> int:
    if config.hardware.device == "cpu" or not _on_engines(config):
        return 0
    for gpus in range(1, _MOST_GPUS):
        with suppress(InputError):
            _check(config, Allocation(nodes, cpus, gpus))
            return gpus
    _check(config, Allocation(nodes, cpus, _MOST_GPUS))  # what is wrong is no matter of size
    return _MOST_GPUS


def _check(config: RunConfig, allocation: Allocation) -> None:
    nodes, cpus, gpus = allocation.nodes, allocation.cpus, allocation.gpus
    hardware = config.hardware.settled(gpus)
    if isinstance(config, TrainConfig):
        if config.learner.nodes > nodes:
            raise InputError(f"learner.nodes is {config.learner.nodes}")
        check_fit(replace(config, hardware=hardware), cpus=nodes * cpus, gpus=nodes * gpus, learning=True)
        for part, names in vars(config.placement).items():
            if beyond := [name for name in names if name.isdecimal() and int(name) >= nodes]:
                raise InputError(f"placement.{part} names node {beyond[0]}, and the first is 0")
        ranks = config.learner.ranks // config.learner.nodes
        if ranks > (cpus if hardware.device == "cpu" else min(cpus, gpus)):
            raise InputError(f"learner.ranks and learner.nodes put {ranks} ranks on one node")
    elif nodes > 1 and not _on_engines(config):
        raise InputError("no player is a local model, so one node does all the work")
    widest = max((seat.tensor_parallel for seat in _on_engines(config)), default=0)
    if hardware.device != "cpu" and widest > gpus:
        raise InputError(f"an engine needs {widest} GPU(s) on one node")


def _on_engines(config: RunConfig) -> list[SeatConfig]:
    if isinstance(config, TrainConfig):
        return list(config.on_engines.values())
    seats: list[SeatConfig] = [config.target, *config.user_seats.values()]
    seats += config.officials(config.measured.values()).values()
    seats += [config.simulator] if config.user == "model" or (config.user == "auto" and config.simulator.named) else []
    return [seat for seat in seats if seat.local]
