"""All that differs between engines, and between a CPU and a GPU, so that one set of tests holds for each."""

import os
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

KINDS = [kind for kind in ("sglang", "vllm", "transformers") if find_spec(kind)]


@dataclass(frozen=True)
class Rig:
    on_gpu: bool
    given: dict  # by engine, the command line's options

    @property
    def width(self):
        """On a GPU, attention heads of 64 are the narrowest that SGLang's kernels are built for."""
        return 256 if self.on_gpu else 64

    @property
    def gpus(self):
        if not self.on_gpu:
            return ()
        import torch

        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        return tuple(visible.split(",") if visible else map(str, range(torch.cuda.device_count())))

    def ranks(self, kind, seat):
        """Replicas, and the ranks of each. The target has two in all, except that on one GPU none is split."""
        if seat != "target":
            return 1, 1
        return (2, 1) if kind == "transformers" else (1, 1 if len(self.gpus) == 1 else 2)

    def dtype(self, kind):
        """The engines' GPU kernels take no float32."""
        return "bfloat16" if self.on_gpu and kind != "transformers" else "float32"

    def rounding(self, kind):
        """The most by which a log-prob may differ from plain PyTorch's in float32."""
        return 1e-4 if self.dtype(kind) == "float32" else 0.1

    def options(self, kind):
        if kind == "vllm":
            on_cpu = {"enforce_eager": True, "block_size": 16, "max_num_batched_tokens": 1024}
            on_cpu["enable_chunked_prefill"] = False  # a seeded chunk rewinds its generator, which only CUDA's can
            return {"kv_cache_memory_bytes": 2**27} | (self.given[kind] if self.on_gpu else on_cpu)
        return {"max_total_tokens": 2**18} | self.given[kind] if kind == "sglang" and self.on_gpu else {}

    def environment(self, kind):
        if self.on_gpu or kind != "vllm":
            return {"OMP_NUM_THREADS": "1"}
        path = [str(Path(__file__).parent / "vllm_on_cpu"), *filter(None, [os.environ.get("PYTHONPATH")])]
        return {"OMP_NUM_THREADS": "1", "VLLM_CPU_OMP_THREADS_BIND": "nobind", "PYTHONPATH": os.pathsep.join(path)}

    def fitted(self, spec):
        spec = replace(spec, dtype=self.dtype(spec.kind), options=self.options(spec.kind) | spec.options)
        return replace(spec, device="cuda", memory_fraction=0.15) if self.on_gpu else spec

    def pool(self, spec, replicas=1):
        from sparring.rollout.engines.pool import EnginePool, Site

        sites = [Site(gpus=self.gpus[: spec.tensor_parallel])] * replicas
        return EnginePool(self.fitted(spec), sites, environment=self.environment(spec.kind))
