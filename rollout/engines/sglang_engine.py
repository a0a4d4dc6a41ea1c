"""SGLang behind the engine interface."""

import asyncio
import multiprocessing
import tempfile
import uuid
from collections.abc import Callable, Sequence
from typing import Any

from sparring.rollout.engines.base import EngineSpec, Request, Sample, TensorInfo, WeightGroup
from sparring.rollout.engines.lifeline import Lifeline
from sparring.rollout.engines.prefix_gate import PrefixGate
from sparring.rollout.environment import environment_set
from sparring.rollout.errors import EngineError, RunError

CONTEXT_MARGIN = 8
"""SGLang refuses a prompt within a few tokens of its context length, so that length exceeds a seat's by this."""

_FLUSH_SECONDS = 30.0  # an aborted request may still be leaving the scheduler
_WORTH_A_PASS = {"cpu": 8, "cuda": 128}  # prompt tokens


def server_arguments(spec: EngineSpec) -> dict[str, Any]:
    common = {
        "model_path": spec.model,
        "dtype": spec.dtype,
        "context_length": spec.context + CONTEXT_MARGIN,
        "random_seed": spec.seed % 2**31,
        "tp_size": spec.tensor_parallel,
        "skip_tokenizer_init": not spec.takes_forms,  # a grammar needs the vocabulary
        "constrained_json_disable_any_whitespace": True,  # or a small model may write spaces without end
        "sampling_defaults": "openai",  # the model's own may hold a top-k or a penalty that no learner knows of
        "trust_remote_code": spec.trust_remote_code,
        "log_level": "warning",
    }
    on_cpu = {
        "device": "cpu",
        "attention_backend": "torch_native",
        "disable_overlap_schedule": True,
        "disable_custom_all_reduce": True,
        "sleep_on_idle": True,
        "max_total_tokens": max(16384, 2 * spec.context),
        "max_running_requests": 64,
    }
    on_gpu = {
        "mem_fraction_static": spec.memory_fraction,
        "enable_memory_saver": spec.can_sleep,
        "enable_weights_cpu_backup": spec.can_sleep,
    }
    return (
        common | (on_cpu if spec.device == "cpu" else on_gpu) | spec.options | {"incremental_streaming_output": False}
    )


class SGLangEngine:
    """Lives in an async actor, where the blocking methods of `sglang.Engine` fail; so it awaits the manager's."""

    def __init__(self, spec: EngineSpec) -> None:
        if spec.device == "cpu":
            from sparring.rollout.engines import sglang_cpu  # first: SGLang does not import on a CPU without it
        from sglang.srt.entrypoints.engine import Engine
        from sglang.srt.managers import io_struct

        class TokenEngine(Engine):
            @classmethod
            def _launch_detokenizer_subprocesses(cls, **_: Any) -> tuple[list[Any], list[str]]:
                return [], []  # ids bypass the detokenizer, whose process would only cost memory and start-up time

        if spec.device == "cpu":
            TokenEngine.run_scheduler_process_func = staticmethod(sglang_cpu.run_scheduler)
        if spec.takes_forms:
            del TokenEngine._launch_detokenizer_subprocesses
        # SGLang would choose a port for its ranks long before it binds it, and anyone may take it meanwhile.
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        meeting = {"SGLANG_DISTRIBUTED_INIT_METHOD_OVERRIDE": f"file://{self._folder.name}/ranks"}
        with environment_set({} if "dist_init_addr" in spec.options else meeting):
            self._engine, self._takes_forms = TokenEngine(**server_arguments(spec)), spec.takes_forms
        self._manager = self._engine.tokenizer_manager
        self._requests = io_struct
        self._gate = PrefixGate(_WORTH_A_PASS[spec.device])
        # A scheduler that fails sends SIGQUIT, which a job started with `&` ignores. Its calls would never return.
        self._lifeline = Lifeline(multiprocessing.active_children())

    async def generate(self, request: Request) -> Sample:
        async with self._gate.admitted(request) as has_been_read:
            return await self._generate(request, has_been_read)

    async def _generate(self, request: Request, has_been_read: Callable[[], None]) -> Sample:
        rid = uuid.uuid4().hex
        sampling = {
            "max_new_tokens": request.max_tokens,
            "temperature": request.temperature,
            "top_p": request.top_p,
            "stop_token_ids": list(request.stop_ids),
            "stream_interval": request.max_tokens + 1,  # it reports after the first token, and at the end
            **({"json_schema": request.form} if request.form and self._takes_forms else {}),
        }

        async def last_report() -> Any:
            reports = await self._engine.async_generate(
                input_ids=list(request.prompt), sampling_params=sampling, return_logprob=True, rid=rid, stream=True
            )
            async for report in reports:
                has_been_read()
                latest = report
            return latest

        reply = asyncio.ensure_future(last_report())
        try:
            output = await asyncio.shield(reply)  # SGLang must still know the request, or it ignores the abort
        except asyncio.CancelledError:
            self._manager.abort_request(rid)
            raise
        meta = output["meta_info"]
        if meta["finish_reason"]["type"] == "abort":
            raise EngineError(f"SGLang aborted the request: {meta['finish_reason'].get('message')}")
        return Sample(
            ids=tuple(output["output_ids"]),
            logprobs=tuple(entry[0] for entry in meta["output_token_logprobs"]),
            finished=meta["finish_reason"]["type"] == "stop" or output["output_ids"][-1] in request.stop_ids,
            cached_tokens=meta["cached_tokens"],
        )

    async def load_weights(self, folder: str) -> None:
        request = self._requests.UpdateWeightFromDiskReqInput(model_path=folder, flush_cache=False)
        _require(*await self._manager.update_weights_from_disk(request, None))

    async def join_group(self, group: WeightGroup, first_rank: int) -> None:
        request = self._requests.InitWeightsUpdateGroupReqInput(
            master_address=group.host,
            master_port=group.port,
            rank_offset=first_rank,
            world_size=group.size,
            group_name=group.name,
            backend=group.backend,
        )
        _require(*await self._manager.init_weights_update_group(request, None))

    async def receive_weights(self, group: WeightGroup, tensors: Sequence[TensorInfo]) -> None:
        request = self._requests.UpdateWeightsFromDistributedReqInput(
            names=[info.name for info in tensors],
            dtypes=[info.dtype for info in tensors],
            shapes=[list(info.shape) for info in tensors],
            group_name=group.name,
            flush_cache=False,
        )
        _require(*await self._manager.update_weights_from_distributed(request, None))

    async def flush_cache(self) -> bool:
        return bool((await self._manager.flush_cache(timeout_s=_FLUSH_SECONDS)).success)

    async def sleep(self) -> None:
        if not await self.flush_cache():  # it waits for aborted requests to leave; with one left, SGLang would crash
            raise RunError("SGLang still holds a request, so it cannot give up its GPU memory")
        await self._manager.release_memory_occupation(self._requests.ReleaseMemoryOccupationReqInput(), None)

    async def wake(self) -> None:
        await self._manager.resume_memory_occupation(self._requests.ResumeMemoryOccupationReqInput(), None)

    def close(self) -> None:
        self._lifeline.cut()
        self._engine.shutdown()  # ends every child of this process, which is why an actor hosts one engine
        self._folder.cleanup()


def _require(succeeded: bool, message: str, *_: object) -> None:
    if not succeeded:
        raise RunError(f"SGLang did not take the new weights: {message}")
