"""Teaches verl that a CPU is a device. verl loads this through `VERL_USE_EXTERNAL_MODULES`; see `cpu_environment`."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from verl.plugin.platform.platform_base import PlatformBase
from verl.plugin.platform.platform_manager import PlatformRegistry


def _always(value: Any) -> Any:
    return staticmethod(lambda *_, **__: value)


class _Device:
    """The part of `torch.cuda` that verl's workers call."""

    is_available = _always(True)
    device_count = _always(1)
    current_device = _always("cpu")
    get_device_name = _always("CPU")
    mem_get_info = _always((0, 0))
    memory_allocated = memory_reserved = max_memory_allocated = max_memory_reserved = _always(0)
    set_device = synchronize = empty_cache = reset_peak_memory_stats = _always(None)
    get_rng_state = staticmethod(torch.get_rng_state)
    set_rng_state = staticmethod(torch.set_rng_state)


@PlatformRegistry.register(platform="cpu")
class CpuPlatform(PlatformBase):
    device_name = vendor_name = "cpu"
    device_module = _Device

    is_available = _always(True)
    device_count = _always(1)
    current_device = _always("cpu")
    get_device_capability = _always((None, None))
    communication_backend_name = _always("gloo")
    visible_devices_envvar = _always("CUDA_VISIBLE_DEVICES")
    is_ipc_supported = _always(False)
    ray_resource_name = _always("GPU")  # never asked for: CPU learners use a pool without GPUs
    ray_resource_options = _always({})
    ray_noset_envvars = _always(())
    set_device = synchronize = empty_cache = set_allocator_settings = _always(None)
    profiler_start = profiler_stop = cudart = _always(None)
    manual_seed = manual_seed_all = staticmethod(torch.manual_seed)

    def nvtx_range(self, msg: str) -> AbstractContextManager[None]:
        return nullcontext()
