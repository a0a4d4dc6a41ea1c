"""Float32 linear layers on a CPU, where PyTorch's default (MKL) takes slow paths.

On AMD processors that is everywhere, and oneDNN takes over. On Intel's it is with the few rows of a decoding step.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

_default_linear = torch.nn.functional.linear
_FEW_ROWS_ONEDNN, _FEW_ROWS_MKL = range(8, 97), range(4, 49)


def _product(left: torch.Tensor, right: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    """`left @ right.T + bias`."""
    product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(left, right, bias, "none", [], "")
    return product


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
        ctx.save_for_backward(inputs, weight)
        return _product(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, upstream: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        wants_inputs, wants_weight, wants_bias = ctx.needs_input_grad
        flat = upstream.reshape(-1, upstream.shape[-1])
        return (
            _product(flat, weight.t()).view(inputs.shape) if wants_inputs else None,
            _product(flat.t(), inputs.reshape(-1, inputs.shape[-1]).t()) if wants_weight else None,
            flat.sum(0) if wants_bias else None,
        )


def _is_plain(inputs: torch.Tensor, weight: torch.Tensor) -> bool:
    floats = type(inputs) is torch.Tensor and inputs.is_cpu and inputs.dtype == weight.dtype == torch.float32
    shaped = inputs.dim() >= 2 and weight.dim() == 2 and inputs.numel() > 0
    return floats and shaped and not torch.is_autocast_enabled("cpu")


def _flipped(
    product: Callable[..., torch.Tensor], inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None
) -> torch.Tensor:
    """Both libraries rearrange their right operand on every call; for a few rows, let that be them, not the weights."""
    output = product(weight, inputs.reshape(-1, inputs.shape[-1])).t().contiguous().view(*inputs.shape[:-1], -1)
    return output if bias is None else output + bias


def mkl_linear(input: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    """`torch.nn.functional.linear`, equal to it within rounding."""
    if not torch.is_grad_enabled() and _is_plain(input, weight) and input.shape[:-1].numel() in _FEW_ROWS_MKL:
        return _flipped(_default_linear, input, weight, bias)
    return _default_linear(input, weight, bias)


def linear(input: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    """`torch.nn.functional.linear`, equal to it within rounding."""
    if not _is_plain(input, weight):
        return _default_linear(input, weight, bias)
    if not torch.is_grad_enabled():
        few = input.shape[:-1].numel() in _FEW_ROWS_ONEDNN
        return _flipped(_product, input, weight, bias) if few else _product(input, weight, bias)
    output: torch.Tensor = _Linear.apply(input, weight, bias)
    return output


def use_fast_linear() -> None:
    """Switches this process over where it helps. Only Sparring's own engine and learner processes call it."""
    cpuinfo = Path("/proc/cpuinfo")
    described, vectors = cpuinfo.read_text() if cpuinfo.exists() else "", torch.backends.cpu.get_cpu_capability()
    if "AuthenticAMD" in described and vectors.startswith("AVX") and torch.backends.mkldnn.is_available():
        torch.nn.functional.linear = linear
    elif "GenuineIntel" in described and vectors == "AVX512":
        torch.nn.functional.linear = mkl_linear
