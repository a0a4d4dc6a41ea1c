"""Makes the small model from random weights, on a GPU where there is one. `benchmarks/proof/model` is its result."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import LlamaConfig, LlamaForCausalLM, get_cosine_schedule_with_warmup

from benchmarks.proof import corpus

WIDTH, LAYERS = 128, 3
STEPS, LR = 6000, 2e-3
_BATCH = {"assistant": 256, "user": 48}


def write_corpus(out: Path) -> None:
    """With the tokenizer and the model's config. The corpus comes last, so that it marks them all as whole."""
    tokenizer = corpus.new_tokenizer()
    tokenizer.save_pretrained(out / "model")
    LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=WIDTH,
        intermediate_size=2 * WIDTH,
        num_hidden_layers=LAYERS,
        num_attention_heads=4,
        max_position_embeddings=1024,
        initializer_range=0.05,
        tie_word_embeddings=True,
        bos_token_id=None,
        eos_token_id=tokenizer.eos_token_id,
    ).save_pretrained(out / "model")
    tables = {"assistant": corpus.as_the_assistant(tokenizer), "user": corpus.as_the_user(out / "model")}
    np.savez_compressed(out / "corpus.npz", **tables)


def pretrain(out: Path, steps: int) -> None:
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = LlamaForCausalLM(LlamaConfig.from_pretrained(out / "model")).to(device)
    tables = {role: torch.from_numpy(table).to(device) for role, table in np.load(out / "corpus.npz").items()}
    optimizer = torch.optim.AdamW(model.parameters(), LR, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    schedule = get_cosine_schedule_with_warmup(optimizer, steps // 30, steps)
    for step in range(1, steps + 1):
        losses = {role: _loss(model, table, _BATCH[role]) for role, table in tables.items()}
        sum(losses.values()).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        if step % 250 == 0:
            print(f"step {step}:", *(f"{role} {loss.item():.4f}" for role, loss in losses.items()), flush=True)
    model.to(torch.bfloat16).save_pretrained(out / "model")


def _loss(model: LlamaForCausalLM, table: torch.Tensor, size: int) -> torch.Tensor:
    rows = table[torch.randint(len(table), (size,), device=table.device)].long()
    ids = rows.where(rows >= 0, ~rows)
    with torch.autocast("cuda", torch.bfloat16, enabled=table.is_cuda):
        return model(input_ids=ids, labels=ids.where(rows < 0, -100), use_cache=False).loss


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.proof.pretrain", description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=STEPS)
    options = parser.parse_args(arguments)
    if not (options.out / "corpus.npz").exists():
        write_corpus(options.out)
    pretrain(options.out, options.steps)


if __name__ == "__main__":
    main()
