"""Makes a seat's small model from random weights. `benchmarks/proof/models` holds the results."""

import argparse
import random
from pathlib import Path
from statistics import fmean

import torch
from transformers import LlamaConfig, LlamaForCausalLM, get_wsd_schedule

from benchmarks.proof import corpus
from sparring.rollout.conversation import Seat
from sparring.rollout.engines.cpu_linear import use_fast_linear

WIDTH, LAYERS = 128, 3
STEPS, LR = {Seat.TARGET: 1800, Seat.SIMULATOR: 6000}, 3e-3
_TOKENS = 2048  # in a batch,
_NEAR = 2000  # whose rows are among this many of much the same length


def prepare(out: Path, seat: Seat) -> torch.Tensor:
    """Writes the tokenizer and the model's config, and returns the corpus."""
    tokenizer = corpus.new_tokenizer()
    tokenizer.save_pretrained(out)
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
    ).save_pretrained(out)
    return torch.from_numpy(corpus.as_the_assistant(tokenizer) if seat is Seat.TARGET else corpus.as_the_user(out))


def pretrain(out: Path, table: torch.Tensor, steps: int) -> None:
    """Short rows come first, since the model finds the pattern sooner in them."""
    use_fast_linear()
    torch.manual_seed(0)
    rng = random.Random(0)
    lengths, order = (table.shape[1] - (table < 0).flip(1).int().argmax(1)).sort(stable=True)
    model = LlamaForCausalLM(LlamaConfig.from_pretrained(out))
    matrices = {name: own for name, own in model.named_parameters() if name.endswith("proj.weight")}
    optimizers = [
        torch.optim.Muon(matrices.values(), LR, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([own for name, own in model.named_parameters() if name not in matrices], LR, (0.9, 0.98)),
    ]
    schedules = [get_wsd_schedule(one, 30, num_decay_steps=steps // 2, num_training_steps=steps) for one in optimizers]
    losses = []
    for step in range(1, steps + 1):
        last = rng.randrange(_NEAR, int(len(table) * min(1, 0.2 + 1.6 * step / steps)))
        length = int(lengths[last])
        chosen = order[rng.sample(range(last - _NEAR, last), _TOKENS // length)]
        loss = _loss(model, table[chosen, :length].long())
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        for one in (*optimizers, *schedules):
            one.step()
        model.zero_grad()
        losses.append(loss.item())
        if step % 100 == 0:
            print(f"step {step}: loss {fmean(losses[-100:]):.4f}", flush=True)
    model.to(torch.bfloat16).save_pretrained(out)


def _loss(model: LlamaForCausalLM, rows: torch.Tensor) -> torch.Tensor:
    ids, learned = rows.where(rows >= 0, ~rows), rows[:, 1:] < 0
    states = model.model(input_ids=ids[:, :-1], use_cache=False).last_hidden_state
    return torch.nn.functional.cross_entropy(model.lm_head(states[learned]), ids[:, 1:][learned])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.proof.pretrain", description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("seat", type=Seat, choices=Seat)
    parser.add_argument("--steps", type=int)
    options = parser.parse_args()
    pretrain(options.out, prepare(options.out, options.seat), options.steps or STEPS[options.seat])


if __name__ == "__main__":
    main()
