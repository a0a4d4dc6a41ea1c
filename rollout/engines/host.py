"""The Ray actor that hosts one engine."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from sparring.rollout.engines.base import Engine, EngineSpec, Request, Sample
from sparring.rollout.errors import EngineError
from sparring.rollout.shipping import borrowed


def build_engine(spec: EngineSpec) -> Engine:
    if spec.kind == "sglang":
        from sparring.rollout.engines.sglang_engine import SGLangEngine

        return SGLangEngine(spec)
    if spec.kind == "vllm":
        from sparring.rollout.engines.vllm_engine import VLLMEngine

        return VLLMEngine(spec)
    from sparring.rollout.engines.transformers_engine import TransformersEngine

    return TransformersEngine(spec)


def engine_environment(spec: EngineSpec) -> dict[str, str]:
    """What the actor's process must have in its environment before anything is imported."""
    if spec.kind == "vllm":
        return {
            "VLLM_HOST_IP": "127.0.0.1",  # on a cluster too, since a replica lies within one node
            "VLLM_NO_USAGE_STATS": "1",
            "VLLM_LOGGING_LEVEL": os.environ.get("VLLM_LOGGING_LEVEL", "WARNING"),
            "VLLM_WORKER_MULTIPROC_METHOD": "spawn",
        }
    if spec.kind != "sglang":
        return {}
    # The margin that SGLang keeps may reach past the model's own length; no token is ever placed there.
    environment = {"SGLANG_ALLOW_OVERWRITE_LONGER_CONTEXT_LEN": "1"}
    if spec.device == "cpu":
        ranks = "|".join(map(str, range(spec.tensor_parallel)))  # checked for its length; only Intel AMX binds to it
        environment |= {"SGLANG_USE_CPU_ENGINE": "1", "SGLANG_CPU_OMP_THREADS_BIND": ranks}
        environment["SGLANG_NCCL_SO_PATH"] = "absent"  # where it finds NCCL, a split model tries to use it
    return environment


class EngineHost:
    """It is given folders by their paths on the driver's disk."""

    async def start(self, spec: EngineSpec) -> None:
        self._held = ExitStack()
        spec = replace(spec, model=await asyncio.to_thread(self._held.enter_context, borrowed(spec.model)))
        if spec.kind == "scorer":
            from sparring.rollout.engines.scorer_engine import ScorerEngine

            self._engine: Any = ScorerEngine(spec)
        else:
            self._engine = build_engine(spec)

    async def call(self, method: str, *args: Any) -> Any:
        return await getattr(self if method in ("load_weights", "ping") else self._engine, method)(*args)

    async def load_weights(self, folder: str) -> None:
        with ExitStack() as held:
            await self._engine.load_weights(await asyncio.to_thread(held.enter_context, borrowed(folder)))

    async def ping(self) -> None:
        """Only a living actor answers."""

    async def generate_all(self, requests: Sequence[Request]) -> list[Sample | EngineError]:
        """One that fails does not fail the others."""
        results = await asyncio.gather(*map(self._engine.generate, requests), return_exceptions=True)
        return [one if isinstance(one, Sample) else EngineError(f"{type(one).__name__}: {one}") for one in results]

    async def close(self) -> None:
        if hasattr(self, "_engine"):
            self._engine.close()
            self._held.close()
