"""Serves a reward model on plain `transformers`. Requests that wait together share a forward pass."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForTokenClassification

from sparring.rollout.engines.base import EngineSpec, Request
from sparring.rollout.engines.cpu_linear import use_fast_linear

_BATCH_TOKENS = 8192


class ScorerEngine:
    def __init__(self, spec: EngineSpec) -> None:
        use_fast_linear()
        model = AutoModelForTokenClassification.from_pretrained(
            spec.model, dtype=getattr(torch, spec.dtype), trust_remote_code=spec.trust_remote_code
        )
        self._device, self._model = spec.device, model.to(spec.device).eval()
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._waiting: list[tuple[Request, asyncio.Future[float]]] = []
        self._busy = asyncio.Lock()

    async def score(self, request: Request) -> float:
        """The model's output at the prompt's last token."""
        loop = asyncio.get_running_loop()
        self._waiting.append((request, result := loop.create_future()))
        while not result.done():
            await asyncio.shield(self._serve(loop))  # the others in its batch must not suffer a cancelled request
        return float(result.result())

    async def sleep(self) -> None:
        self._model.to("cpu")
        torch.cuda.empty_cache()

    async def wake(self) -> None:
        self._model.to(self._device)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    async def _serve(self, loop: asyncio.AbstractEventLoop) -> None:
        async with self._busy:
            if not self._waiting:
                return
            self._waiting.sort(key=lambda job: -len(job[0].prompt))
            size = max(1, _BATCH_TOKENS // len(self._waiting[0][0].prompt))
            batch, self._waiting = self._waiting[:size], self._waiting[size:]
            try:
                outputs = await loop.run_in_executor(self._thread, self._outputs, [job.prompt for job, _ in batch])
            except Exception as error:
                for _, result in batch:
                    result.set_exception(error)
            else:
                for (_, result), output in zip(batch, outputs, strict=True):
                    result.set_result(output)

    @torch.no_grad()
    def _outputs(self, prompts: list[tuple[int, ...]]) -> list[float]:
        """A causal model never reads the padding that follows a prompt."""
        ids = pad_sequence([torch.tensor(prompt) for prompt in prompts], batch_first=True).to(self._device)
        logits = self._model(input_ids=ids, use_cache=False).logits
        return [float(logits[row, len(prompt) - 1, 0]) for row, prompt in enumerate(prompts)]
