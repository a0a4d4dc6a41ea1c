"""vLLM behind the engine interface."""

import multiprocessing
import os
import sys
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple
from typing import Any

from sparring.rollout.engines.base import EngineSpec, Request, Sample, TensorInfo, WeightGroup
from sparring.rollout.engines.lifeline import Lifeline
from sparring.rollout.environment import environment_set
from sparring.rollout.errors import EngineError

MEETING_FILE, HOST_PROCESS = "SPARRING_VLLM_MEETING_FILE", "SPARRING_VLLM_HOST_PROCESS"
"""The variables that tell an engine's ranks where to meet, and which process they must not outlive."""


def engine_arguments(spec: EngineSpec) -> dict[str, Any]:
    defaults = {
        "model": spec.model,
        "dtype": spec.dtype,
        "max_model_len": spec.context,
        "seed": spec.seed % 2**31,
        "tensor_parallel_size": spec.tensor_parallel,
        "trust_remote_code": spec.trust_remote_code,
        "gpu_memory_utilization": spec.memory_fraction,  # of the GPU's whole memory, where SGLang's is of the free
        "enable_sleep_mode": spec.can_sleep,
        "logprobs_mode": "processed_logprobs",  # the only mode after temperature, though it is after top-p too
        "generation_config": "vllm",  # the model's own may hold a top-k or a penalty that no learner knows of
        # Or a small model may write spaces without end.
        "structured_outputs_config": {"backend": "xgrammar", "disable_any_whitespace": True},
        "disable_log_stats": True,
        "use_tqdm_on_load": False,
    }
    required = {
        "distributed_executor_backend": "mp",  # inside an actor it would ask Ray for GPUs that are already reserved
        "worker_extension_cls": "sparring.rollout.engines.vllm_rank.Rank",
    }
    return defaults | spec.options | required


def sampling_parameters(request: Request, takes_forms: bool) -> Any:
    from vllm.sampling_params import RequestOutputKind, SamplingParams, StructuredOutputsParams

    form = StructuredOutputsParams(json=request.form) if request.form and takes_forms else None
    return SamplingParams(
        max_tokens=request.max_tokens,
        temperature=request.temperature,
        top_p=request.top_p,
        seed=request.seed % 2**63,
        stop_token_ids=list(request.stop_ids),
        ignore_eos=form is None,  # a grammar ends with the tokenizer's own, and takes no token after it
        logprobs=0,  # of the sampled token only
        detokenize=False,
        output_kind=RequestOutputKind.FINAL_ONLY,
        structured_outputs=form,
    )


class VLLMEngine:
    """Weights change while the scheduler is paused, and `flush_cache`, which ends every update, lets it go on."""

    def __init__(self, spec: EngineSpec) -> None:
        from vllm.config import StructuredOutputsConfig
        from vllm.engine.arg_utils import AsyncEngineArgs
        from vllm.v1.engine.async_llm import AsyncLLM

        arguments = engine_arguments(spec)
        arguments["structured_outputs_config"] = StructuredOutputsConfig(**arguments["structured_outputs_config"])
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        elders = multiprocessing.active_children()
        with environment_set({MEETING_FILE: f"{self._folder.name}/ranks", HOST_PROCESS: str(os.getpid())}):
            self._engine = AsyncLLM.from_engine_args(AsyncEngineArgs(**arguments))
        self._lifeline = Lifeline([child for child in multiprocessing.active_children() if child not in elders])
        self._takes_forms = spec.takes_forms
        self._paused = self._asleep = self._closed = False

    async def generate(self, request: Request) -> Sample:
        from vllm.inputs import tokens_input

        prompt, sampling = tokens_input(list(request.prompt)), sampling_parameters(request, self._takes_forms)
        with self._ending_with_the_core():  # vLLM aborts the request when this is cancelled
            reports = [report async for report in self._engine.generate(prompt, sampling, uuid.uuid4().hex)]
        (reply,) = reports[-1].outputs
        if reply.finish_reason not in ("stop", "length"):
            raise EngineError(f"vLLM ended the request: {reply.finish_reason}")
        return Sample(
            ids=tuple(reply.token_ids),
            logprobs=tuple(own[token].logprob for token, own in zip(reply.token_ids, reply.logprobs, strict=True)),
            finished=reply.finish_reason == "stop",
            cached_tokens=reports[-1].num_cached_tokens or 0,
        )

    async def load_weights(self, folder: str) -> None:
        await self._pause()
        await self._on_ranks("sparring_load", folder)

    async def join_group(self, group: WeightGroup, first_rank: int) -> None:
        await self._on_ranks("sparring_join", astuple(group), first_rank)

    async def receive_weights(self, group: WeightGroup, tensors: Sequence[TensorInfo]) -> None:
        await self._pause()
        await self._on_ranks("sparring_receive", group.name, [astuple(info) for info in tensors])

    async def flush_cache(self) -> bool:
        if self._asleep:
            return True  # sleep has emptied it
        await self._pause()  # an aborted request may still be leaving the scheduler
        await self._on_ranks("sparring_settle")
        with self._ending_with_the_core():
            flushed = await self._engine.reset_prefix_cache()
            await self._engine.resume_generation()
        self._paused = False
        return bool(flushed)

    async def sleep(self) -> None:
        with self._ending_with_the_core():
            await self._engine.sleep(level=1)
        self._asleep = True

    async def wake(self) -> None:
        with self._ending_with_the_core():
            await self._engine.wake_up()
        self._asleep = False

    def close(self) -> None:
        self._closed = True
        self._lifeline.cut()
        self._engine.shutdown()
        self._folder.cleanup()

    async def _pause(self) -> None:
        """Lets running requests end, so that none is sampled from two versions, and holds new ones back."""
        if not self._paused:
            with self._ending_with_the_core():
                await self._engine.pause_generation(mode="wait", clear_cache=False)
            self._paused = True

    async def _on_ranks(self, method: str, *args: Any) -> None:
        """Only plain values travel, since vLLM would need leave to unpickle any other."""
        with self._ending_with_the_core():
            await self._engine.collective_rpc(method, args=args)

    @contextmanager
    def _ending_with_the_core(self) -> Iterator[None]:
        """A failed core lingers for seconds. A call that failed then would not be repeated on a restarted engine."""
        from vllm.v1.engine.exceptions import EngineDeadError

        try:
            yield
        except EngineDeadError:
            if self._closed:
                raise
            print("vLLM's engine core has failed", file=sys.stderr, flush=True)
            os._exit(1)
