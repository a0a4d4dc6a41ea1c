"""What SGLang needs to run on a CPU. Import it before SGLang, and only in an engine's own processes.

SGLang imports its CUDA kernels whether or not it will call them, and they do not load without a GPU. Importing this
module puts hollow ones in their place. That must happen on import: the scheduler's process unpickles `run_scheduler`,
and then arguments whose classes import SGLang, before any of our code is called.
"""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

_KERNELS = "sgl_kernel"
_HAS_FALLBACK = f"{_KERNELS}.scalar_type"  # SGLang has its own version of this one, for when the import fails


class _HollowModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)

        def refuse(*_: Any, **__: Any) -> NoReturn:
            raise NotImplementedError(f"this model needs the GPU kernel {name}; on a CPU, use engine=transformers")

        return refuse


class _HollowKernels:
    """A finder and loader for the kernel package and all below it."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        loader: Any = self
        hollow = name.partition(".")[0] == _KERNELS and name != _HAS_FALLBACK
        return ModuleSpec(name, loader, is_package=True) if hollow else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _HollowModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


sys.meta_path.insert(0, _HollowKernels())


def run_scheduler(*args: Any, **kwargs: Any) -> None:
    from sglang.srt.layers.attention.torch_native_backend import TorchNativeAttnBackend
    from sglang.srt.layers.logits_processor import LogitsProcessor
    from sglang.srt.managers.scheduler import run_scheduler_process

    from sparring.rollout.engines.cpu_attention import batch_attention
    from sparring.rollout.engines.cpu_linear import use_fast_linear

    use_fast_linear()
    batch_attention(TorchNativeAttnBackend)
    _output_layer_as_linear(LogitsProcessor)
    _one_draw_a_token()
    _grammars_on_a_cpu()
    run_scheduler_process(*args, **kwargs)


def _one_draw_a_token() -> None:
    from sglang.srt.layers import sampler

    from sparring.rollout.engines.cpu_sampling import draw_tokens

    original = sampler.sampling_from_probs_torch

    def sample(probs: Any, sampling_seed: Any = None, positions: Any = None) -> Any:
        return draw_tokens(probs) if sampling_seed is None else original(probs, sampling_seed, positions)

    sampler.sampling_from_probs_torch = sample


def _grammars_on_a_cpu() -> None:
    """SGLang masks logits on a GPU only, though XGrammar has a kernel for a CPU."""
    from sglang.srt.constrained.xgrammar_backend import XGrammarGrammar
    from xgrammar import apply_token_bitmask_inplace

    XGrammarGrammar.apply_vocab_mask = lambda _, logits, vocab_mask: apply_token_bitmask_inplace(logits, vocab_mask)


def _output_layer_as_linear(processor: Any) -> None:
    """SGLang computes logits by `matmul`, which `use_fast_linear` does not reach."""
    import torch

    original = processor._compute_lm_head

    def compute(self: Any, hidden: torch.Tensor, head: Any, bias: torch.Tensor | None = None) -> Any:
        weight = getattr(head, "weight", None)
        if weight is not None and bias is None and weight.dtype == hidden.dtype == torch.float32:
            return torch.nn.functional.linear(hidden, weight)
        return original(self, hidden, head, bias)

    processor._compute_lm_head = compute
