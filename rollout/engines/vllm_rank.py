"""What Sparring adds to each of vLLM's workers. vLLM makes `Rank` a base class of its own worker."""

import os
import threading
from collections.abc import Sequence
from typing import Any

import psutil
import torch
from vllm.model_executor.model_loader.reload import finalize_layerwise_reload, initialize_layerwise_reload

from sparring.rollout.engines import collective
from sparring.rollout.engines.base import WeightGroup
from sparring.rollout.engines.vllm_engine import HOST_PROCESS, MEETING_FILE

_groups: dict[str, Any] = {}
_received: set[str] = set()  # in the update that is under way


class Rank:
    """vLLM refuses a name that its worker already has, hence the prefix."""

    rank: int
    device: torch.device
    model_config: Any
    get_model: Any
    reload_weights: Any

    @property
    def distributed_init_method(self) -> str:
        """In place of vLLM's port, which anyone may take before it is bound, and which listens on every address."""
        return f"file://{os.environ[MEETING_FILE]}"

    @distributed_init_method.setter
    def distributed_init_method(self, _: str) -> None:
        """The worker's constructor sets it, which is the earliest that any code of ours runs there."""
        actor = psutil.Process(int(os.environ[HOST_PROCESS]))
        threading.Thread(target=_end_with, args=(actor,), daemon=True).start()

    def sparring_load(self, folder: str) -> None:
        self.sparring_settle()
        self.reload_weights(weights_path=folder)

    def sparring_join(self, group: Sequence[Any], first_rank: int) -> None:
        joined = WeightGroup(*group)
        _groups[joined.name] = collective.join(joined, first_rank + self.rank)

    def sparring_receive(self, group: str, tensors: Sequence[tuple[str, str, Sequence[int]]]) -> None:
        """Takes one bucket. A fused layer's parts may lie in two, so vLLM's reload spans the whole update."""
        names = {name for name, _, _ in tensors}
        if names & _received:  # an update was broken off, and vLLM would count its parts toward this one's layers
            self.sparring_settle()
        weights = []
        for name, dtype, shape in tensors:  # all of them first: a failure to load must not leave the sender waiting
            weights.append((name, torch.empty(tuple(shape), dtype=getattr(torch, dtype), device=self.device)))
            torch.distributed.broadcast(weights[-1][1], src=0, group=_groups[group])
        with torch.device(self.device):
            if not _received:
                initialize_layerwise_reload(self.get_model())
            _received.update(names)
            self.get_model().load_weights(weights)

    def sparring_settle(self) -> None:
        """Ends a broadcast. Until then, the layers that it has not reached hold no weights."""
        if _received:
            _received.clear()
            with torch.device(self.device):
                finalize_layerwise_reload(self.get_model(), self.model_config)


def _end_with(actor: psutil.Process) -> None:
    """vLLM's core would outlive a killed actor, and hold the GPU that its successor needs. It ends with any rank."""
    actor.wait()
    os._exit(1)
