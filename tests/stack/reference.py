"""Plain PyTorch, to hold engines and learners against."""

import asyncio

import torch
from transformers import AutoModelForCausalLM

from sparring.rollout.engines.base import Request
from sparring.rollout.rows import Row

CONTEXT = 256


def load(folder):
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


def logprobs(model, row, temperature=1.0):
    ids = torch.tensor(row.ids)
    scores = torch.log_softmax(model(ids[None]).logits[0, :-1] / temperature, dim=-1)
    return scores[torch.arange(len(ids) - 1), ids[1:]][torch.tensor(row.mask[1:]).bool()]


def generate(pool, requests):
    async def together():
        return await asyncio.gather(*map(pool.generate, requests))

    return asyncio.run(together())


def sample_rows(pool, count=6, temperature=1.0):
    """Rows of unlike lengths, with a gap of untrained tokens between two turns."""
    rows = [Row(tuple(range(20, 25 + 3 * i)), (0,) * (5 + 3 * i)) for i in range(count)]
    for glue in ((), (40, 41, 42)):
        requests = [Request(r.ids + glue, 3 + i, temperature, seed=i, conversation=str(i)) for i, r in enumerate(rows)]
        rows = [
            Row(r.ids + glue + s.ids, r.mask + (0,) * len(glue) + (1,) * len(s.ids), r.logprobs + s.logprobs)
            for r, s in zip(rows, generate(pool, requests), strict=True)
        ]
    return rows


@torch.no_grad()
def largest_gap(model, rows, temperature=1.0):
    return max(float((logprobs(model, row, temperature) - torch.tensor(row.logprobs)).abs().max()) for row in rows)
