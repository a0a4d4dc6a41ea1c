"""What every engine does: token ids in, ids and log-probs out, and new weights without a restart."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol


@dataclass(frozen=True, slots=True)
class Request:
    prompt: tuple[int, ...]
    max_tokens: int
    temperature: float = 1.0
    top_p: float = 1.0
    stop_ids: tuple[int, ...] = ()
    seed: int = 0
    conversation: str = ""
    form: str = ""  # a JSON Schema, to which an engine that `takes_forms` holds the sample
    known: int = 0  # how much of the prompt the conversation's last turn has left in the engine's cache


@dataclass(frozen=True, slots=True)
class Sample:
    """`ids` include the stop token if one was sampled. `logprobs` are after temperature and before top-p.

    vLLM gives them after top-p as well.
    """

    ids: tuple[int, ...]
    logprobs: tuple[float, ...]
    finished: bool
    cached_tokens: int = 0


@dataclass(frozen=True)
class EngineSpec:
    """One replica. `options` go to the engine's own constructor, over what Sparring would set."""

    kind: str
    model: str
    device: str = "cpu"
    dtype: str = "float32"
    context: int = 2048
    seed: int = 0
    tensor_parallel: int = 1
    memory_fraction: float = 0.8
    can_sleep: bool = False
    options: dict[str, Any] = field(default_factory=dict)
    takes_forms: bool = False
    trust_remote_code: bool = False


@dataclass(frozen=True)
class WeightGroup:
    """A collective group in which rank 0, a learner, broadcasts weights to every rank of a seat's engines."""

    name: str
    host: str
    port: int
    size: int
    backend: str


@dataclass(frozen=True, slots=True)
class TensorInfo:
    name: str
    dtype: str
    shape: tuple[int, ...]


class Sampler(Protocol):
    """What a player needs: something that samples, and says which weights it holds."""

    version: int

    async def generate(self, request: Request) -> Sample: ...


class Engine(Protocol):
    """One replica, inside its Ray actor. Cancelling `generate` aborts the request."""

    async def generate(self, request: Request) -> Sample: ...

    async def load_weights(self, folder: str) -> None: ...

    async def join_group(self, group: WeightGroup, first_rank: int) -> None: ...

    async def receive_weights(self, group: WeightGroup, tensors: Sequence[TensorInfo]) -> None: ...

    async def flush_cache(self) -> bool:
        """Forgets every cached prefix; False if the engine refused."""

    async def sleep(self) -> None:
        """Gives its GPU memory up, keeping the weights on the host."""

    async def wake(self) -> None: ...

    def close(self) -> None: ...
