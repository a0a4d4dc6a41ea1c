"""`sparring doctor`: what this machine can run."""

import importlib.metadata
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil
from rich.console import Console
from rich.table import Table

from sparring.evaluation.screen import Screen
from sparring.evaluation.terminal import literal
from sparring.evaluation.tracking import resolve_mode
from sparring.launch.processes import usable_cores
from sparring.rollout.errors import InputError
from sparring.tasks.sandbox import Sandbox

_DEMO_GIB = 17
_LIST_GPUS = """
import torch
for i in range(torch.cuda.device_count()):
    card = torch.cuda.get_device_properties(i)
    print(f"{card.name} ({card.total_memory / 2**30:.0f} GiB)")
"""


def doctor(console: Console | None = None) -> None:
    table = Table(show_header=False, box=None, pad_edge=False)
    for name, finding in findings():
        table.add_row(literal(name, "bold"), literal(finding))
    (console or Screen()).print(table)


def findings() -> Iterator[tuple[str, str]]:
    versions = {
        name: _version(name) for name in ("sparring", "torch", "transformers", "ray", "verl", "sglang", "wandb")
    }
    memory = psutil.virtual_memory()
    gpus, trouble = _gpus() if versions["torch"] else ([], "")
    yield "System", f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    yield "Cores", f"{usable_cores()} usable of {os.cpu_count()}"
    yield "Memory", f"{memory.available / 2**30:.1f} GiB free of {memory.total / 2**30:.1f}"
    yield "Disk", f"{shutil.disk_usage(Path.cwd()).free / 2**30:.0f} GiB free here"
    yield "GPUs", ", ".join(gpus) or "none that PyTorch can use"
    yield "Packages", ", ".join(f"{name} {version or 'missing'}" for name, version in versions.items())
    yield "Tracking", f"wandb would be {resolve_mode('auto')}" if versions["wandb"] else "wandb is not installed"
    yield "Sandbox", _sandbox()
    yield "Evaluation", "yes, of endpoints and functions"
    if trouble or not all(versions[name] for name in ("torch", "transformers", "ray", "verl")):
        yield "Training", f"no: {trouble or 'install Sparring with its `train` extra'}"
        return
    engine = "sglang" if versions["sglang"] else "transformers"
    yield (
        "Training",
        f"yes: engine=auto takes {engine}, " + ("on GPUs in bfloat16" if gpus else "on the CPU in float32"),
    )
    if not gpus:
        fits = "fits" if memory.available >= _DEMO_GIB * 2**30 else "may not fit"
        yield "Default run", f"{fits}: two 135M models take about {_DEMO_GIB} GiB on SGLang"
    yield "8 x GPU config", "has its GPUs" if len(gpus) >= 8 else f"no: experiment=gpu_8b needs 8 GPUs, not {len(gpus)}"


def _sandbox() -> str:
    sandbox = Sandbox("auto")
    try:
        sandbox.require()
    except InputError:
        return "none, so model-written code and SQL are not run; see docs/sandbox.md"
    return str(sandbox.kind)


def _version(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


def _gpus() -> tuple[list[str], str]:
    """The cards, and why PyTorch does not load if it does not. A broken install may crash, so a child process asks."""
    asked = subprocess.run([sys.executable, "-P", "-c", _LIST_GPUS], capture_output=True, text=True, check=False)
    if asked.returncode:
        return [], f"PyTorch does not load ({asked.stderr.strip().rpartition(chr(10))[2]})"
    return asked.stdout.splitlines(), ""
