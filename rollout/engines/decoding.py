"""The `transformers` engine's two ways to decode: packed over a cache of prefixes, or padded for any model."""

import asyncio
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch

from sparring.rollout.engines.base import Request, Sample
from sparring.rollout.engines.packed import model_inputs
from sparring.rollout.engines.prefix_cache import PrefixCache
from sparring.rollout.prefixes import Pack


@dataclass
class Job:
    request: Request
    result: asyncio.Future[Sample]
    rng: random.Random
    ids: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    cached: int = 0

    def advance(self, token: int, logprob: float) -> bool:
        """Takes one token, and says whether the job wants another."""
        self.ids.append(token)
        self.logprobs.append(logprob)
        finished = token in self.request.stop_ids
        if finished or len(self.ids) >= self.request.max_tokens:
            self.result.get_loop().call_soon_threadsafe(self._settle, finished)
            return False
        return not self.result.cancelled()

    def _settle(self, finished: bool) -> None:
        if not self.result.done():
            self.result.set_result(Sample(tuple(self.ids), tuple(self.logprobs), finished, self.cached))


def sample_tokens(logits: torch.Tensor, requests: Sequence[Request], draws: Sequence[float]) -> list[tuple[int, float]]:
    """For each row, the token at quantile `draw`, and its log-prob after temperature and before top-p.

    All rows go together, since each value that is read from a GPU makes the host wait for it.
    """
    settings = [(one.temperature, one.top_p, draw) for one, draw in zip(requests, draws, strict=True)]
    temperature, top_p, draw = torch.tensor(settings, dtype=torch.float64, device=logits.device).split(1, dim=1)
    logprobs = torch.log_softmax(logits.float() / temperature.where(temperature > 0, 1.0).float(), dim=-1)
    weights = logprobs.exp().double()
    if any(one.top_p < 1 for one in requests):
        ranked, order = weights.sort(descending=True)
        weights.scatter_(1, order, ranked.masked_fill((ranked.cumsum(1) - ranked >= top_p) & (top_p < 1), 0))
    cumulative = weights.cumsum_(1)
    tokens = torch.searchsorted(cumulative, cumulative[:, -1:] * draw, right=True)
    if any(one.temperature == 0 for one in requests):
        tokens = tokens.where(temperature > 0, logprobs.argmax(1, keepdim=True))
    return list(zip(tokens[:, 0].tolist(), logprobs.gather(1, tokens)[:, 0].tolist(), strict=True))


def _advance(jobs: Sequence[Job], logits: torch.Tensor) -> list[bool]:
    sampled = sample_tokens(logits, [job.request for job in jobs], [job.rng.random() for job in jobs])
    return [job.advance(*own) for job, own in zip(jobs, sampled, strict=True)]


Admit = Callable[[int], list[Job]]
"""Given how many jobs are running, hands over waiting ones."""


@torch.no_grad()
def decode_packed(model: Any, cache: PrefixCache, admit: Admit) -> None:
    """Jobs join at any token. What several of them share, in their prompts or their samples, is computed once."""
    running: list[tuple[Job, list[int]]] = []
    while True:
        if joining := admit(len(running)):
            cache.trim([path for _, path in running])
        if not (running := running + [(job, []) for job in joining]):
            return
        pack, places = Pack(), dict[int, int]()  # each computed slot's place in the pack
        for job, path in running:
            ids = job.ids[-1:] or job.request.prompt
            fresh = cache.extend(path, ids) or int(path[-1] not in places)  # logits are not kept
            job.cached += 0 if job.ids else len(ids) - fresh
            if fresh:
                places.update(zip(path[-fresh:], range(len(places), len(places) + fresh), strict=True))
                pack.ids += ids[-fresh:]
                pack.positions += range(len(path) - fresh, len(path))
                pack.paths.append(path)
                pack.fresh.append(fresh)
        rows = {slot: row for row, slot in enumerate(dict.fromkeys(path[-1] for _, path in running))}
        inputs = model_inputs(pack, model.device, partial(cache.write, torch.tensor([*places], device=model.device)))
        wanted = torch.tensor([places[slot] for slot in rows], device=model.device)
        logits = model(**inputs, use_cache=False, logits_to_keep=wanted).logits[0]
        stepped, running = running, []
        going = _advance([job for job, _ in stepped], logits[[rows[path[-1]] for _, path in stepped]])
        for (job, path), goes in zip(stepped, going, strict=True):
            if goes:
                running.append((job, path))
            else:
                cache.release(path)


@torch.no_grad()
def decode_padded(model: Any, admit: Admit) -> None:
    """One batch to its end, from whole prompts."""
    if not (jobs := admit(0)):
        return
    width = max(len(job.request.prompt) for job in jobs)
    ids = torch.zeros(len(jobs), width, dtype=torch.long, device=model.device)
    visible = torch.zeros_like(ids)
    for row, job in enumerate(jobs):
        ids[row, -len(job.request.prompt) :] = torch.tensor(job.request.prompt)
        visible[row, -len(job.request.prompt) :] = 1
    cache = None
    while True:
        positions = (visible.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        output = model(
            input_ids=ids,
            attention_mask=visible,
            position_ids=positions,
            past_key_values=cache,
            use_cache=True,
            logits_to_keep=1,
        )
        going = [row for row, goes in enumerate(_advance(jobs, output.logits[:, -1])) if goes]
        if not going:
            return
        cache = output.past_key_values
        if len(going) < len(jobs):
            cache.reorder_cache(torch.tensor(going, device=ids.device))
            jobs, visible = [jobs[row] for row in going], visible[going]
        ids = torch.tensor([[job.ids[-1]] for job in jobs], device=ids.device)
        visible = torch.cat([visible, torch.ones_like(ids)], dim=1)
