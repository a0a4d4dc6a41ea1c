"""A model's sizes, from its config alone."""

from dataclasses import dataclass
from pathlib import Path

from sparring.rollout.errors import InputError

WIDTH = {"float32": 4, "bfloat16": 2}
"""The bytes of one number."""


@dataclass(frozen=True)
class Shape:
    """Counts of numbers, not of bytes."""

    parameters: int
    layers: int
    hidden: int
    vocabulary: int
    tied: bool
    cached: int  # keys and values of a token
    kept: int  # what one layer holds of a token for the backward pass
    adapted: int  # LoRA's parameters, for each unit of its rank

    @property
    def embeddings(self) -> int:
        return self.vocabulary * self.hidden * (1 if self.tied else 2)


def shape_of(folder: Path, trust_remote_code: bool = False) -> Shape:
    """Builds the model on PyTorch's meta device, so the count is exact and takes no memory."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM
    from transformers.pytorch_utils import Conv1D

    try:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=trust_remote_code)
        with torch.device("meta"):
            model = AutoModelForCausalLM.from_config(config, trust_remote_code=trust_remote_code)
        text = config.get_text_config()
        hidden, layers, heads = text.hidden_size, text.num_hidden_layers, text.num_attention_heads
    except Exception as error:  # each architecture refuses a config in its own way
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"the sizes of {folder} cannot be read from its config.json: {cause}") from None
    output = model.get_output_embeddings()
    linear = [one for one in model.modules() if isinstance(one, torch.nn.Linear | Conv1D) and one is not output]
    head = getattr(text, "head_dim", None) or hidden // heads
    experts = (getattr(text, "num_experts_per_tok", None) or 1) * (getattr(text, "moe_intermediate_size", None) or 0)
    inner = experts or getattr(text, "intermediate_size", None) or 4 * hidden
    return Shape(
        parameters=sum(weight.numel() for weight in model.parameters()),
        layers=layers,
        hidden=hidden,
        vocabulary=text.vocab_size,
        tied=output.weight is model.get_input_embeddings().weight,
        cached=2 * layers * head * (getattr(text, "num_key_value_heads", None) or heads),
        # Three tensors for each of two norms, four for attention, and four for a gated feed-forward block.
        kept=6 * hidden + 4 * heads * head + 4 * (max(inner) if isinstance(inner, list) else inner),
        adapted=sum(sum(one.weight.shape) for one in linear),
    )
