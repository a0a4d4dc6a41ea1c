"""Sparring's speed beside its peers'. An interrupted run goes on, if the code and the machine are the same."""

import argparse
import json
import platform
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

import psutil

import sparring
from benchmarks.speed.bench import HERE, Bench, Result
from sparring.evaluation.settings import DEFAULT_MODEL, HardwareConfig, SeatConfig
from sparring.launch.processes import usable_cores, usable_gpus
from sparring.launch.ray_session import local_environment, worker_environment
from sparring.rollout.environment import environment_set
from sparring.rollout.seeds import derive_seed

MEASUREMENTS = ("step", "update", "endpoint", "waiting", "manager", "prefixes", "scaling", "startup", "overlap")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--only", nargs="+", choices=MEASUREMENTS, default=MEASUREMENTS)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")
    parser.add_argument("--repeats", type=int, choices=range(3, 100), default=3, metavar="N", help="at least 3")
    parser.add_argument("--peers", type=Path, default=Path(sys.prefix) / "peers", help="where `make bench` put them")
    options = parser.parse_args()
    device = HardwareConfig(options.device).settled(usable_gpus(options.device)).device
    dtype = HardwareConfig(device).settled(0).dtype
    setting = f"{_hardware(device)}; {options.model} in {dtype}; {options.repeats} repeats"
    out = options.out.resolve() / f"{derive_seed(setting, *_sources()):x}"[:8]
    out.mkdir(parents=True, exist_ok=True)
    bench = Bench(out, options.peers.resolve(), options.model, device, dtype, options.repeats)
    rows = [["work", "against", "median [range]", "aim", "detail"], ["---"] * 5]
    # The peers get the threads and the allocator's settings that Sparring's own workers do.
    with environment_set(local_environment() | worker_environment([SeatConfig()], device, usable_cores())):
        rows += [result.cells() for name in options.only for result in _results(name, bench)]
    print(setting, "", *(f"| {' | '.join(row)} |" for row in rows), sep="\n")


def _results(name: str, bench: Bench) -> list[Result]:
    file = bench.out / f"{name}.json"
    if not file.exists():
        print(f"measuring {name}", file=sys.stderr)
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            results = fresh.submit(import_module(f"benchmarks.speed.{name}").measure, bench).result()
        file.write_text(json.dumps([*map(asdict, results)], indent=1))
    return [Result(**stored) for stored in json.loads(file.read_text())]


def _sources() -> list[bytes]:
    folders = [HERE, *(entry.resolve() for entry in sorted(Path(sparring.__file__).parent.iterdir()))]
    files = (file for folder in folders for file in sorted(folder.rglob("*")))
    return [file.read_bytes() for file in files if file.suffix in (".py", ".yaml", ".txt")]


def _hardware(device: str) -> str:
    import torch

    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    processor = f"{named[1] if named else platform.processor()} ({torch.backends.cpu.get_cpu_capability()})"
    gpu = "no GPU" if device == "cpu" else torch.cuda.get_device_name()
    return f"{usable_cores()} cores of {processor}, {psutil.virtual_memory().total / 2**30:.0f} GiB, {gpu}"


if __name__ == "__main__":
    main()
