"""A vLLM plug-in, for tests only, with which its CUDA wheel runs a tiny Llama on a CPU.

The wheel has the Python of vLLM's CPU back end, but not its compiled kernels. Plain PyTorch stands in for those, so
the scheduler, the sampler, the prefix cache and the loading of weights are all vLLM's own.
"""

import os

import torch


def platform():
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)  # if it is empty, vLLM expects a GPU later, and uses Triton
    return "vllm.platforms.cpu.CpuPlatform"


def install():
    from vllm import _custom_ops as ops
    from vllm.model_executor.layers.rotary_embedding import RotaryEmbedding

    torch.ops._C.init_cpu_memory_env = lambda nodes: None
    torch.ops._C.silu_and_mul = None  # looked up, but never called
    torch.ops._C.compute_slot_mapping_kernel_impl = _place
    ops.cpu_attn_get_scheduler_metadata = lambda **_: None
    ops.cpu_attn_reshape_and_cache = _store
    ops.cpu_attention_with_kv_cache = _attend
    RotaryEmbedding.forward_cpu = RotaryEmbedding.forward_native


def _place(starts, positions, block_table, slots, block_size):
    owners = torch.arange(len(starts) - 1).repeat_interleave(starts.diff())
    positions = positions[: len(owners)]
    slots[: len(owners)] = block_table[owners, positions // block_size] * block_size + positions % block_size


def _store(key, value, key_cache, value_cache, slots, isa, **_):
    size = key_cache.shape[2]
    key_cache[slots // size, :, slots % size] = key[: len(slots)]
    value_cache[slots // size, :, slots % size] = value[: len(slots)]


def _attend(query, key_cache, value_cache, output, query_start_loc, seq_lens, scale, block_table, **_):
    starts = query_start_loc.tolist()
    for start, end, length, blocks in zip(starts, starts[1:], seq_lens.tolist(), block_table, strict=False):
        keys, values = (cache[blocks].transpose(0, 1).flatten(1, 2)[:, :length] for cache in (key_cache, value_cache))
        visible = torch.ones(end - start, length, dtype=torch.bool).tril(length - (end - start))
        output[start:end] = torch.nn.functional.scaled_dot_product_attention(
            query[start:end].transpose(0, 1), keys, values, visible, scale=scale, enable_gqa=True
        ).transpose(0, 1)
