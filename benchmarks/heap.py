"""How a CPU learner's memory grows over batches of ever new lengths, with its own kernel caches and with PyTorch's.

python -m benchmarks.heap
"""

import random
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import psutil
import torch
from transformers import LlamaConfig, LlamaForCausalLM

from sparring.evaluation.settings import SeatConfig
from sparring.launch.ray_session import KERNEL_CACHES, worker_environment
from sparring.rollout.engines.cpu_linear import use_fast_linear
from sparring.rollout.environment import environment_set

_SIZES = {"hidden_size": 576, "intermediate_size": 1536, "num_attention_heads": 9, "num_key_value_heads": 3}
_BATCHES, _WORDS = 60, 4096


def growth() -> list[int]:
    """In MiB after every tenth batch, for three layers as wide as SmolLM2-135M's."""
    use_fast_linear()
    model = LlamaForCausalLM(LlamaConfig.from_dict(_SIZES | {"num_hidden_layers": 3, "vocab_size": _WORDS}))
    lengths, process = random.Random(0), psutil.Process()
    sizes = [process.memory_info().rss]
    for _ in range(_BATCHES):
        tokens = torch.randint(_WORDS, (1, lengths.randint(300, 1024)))
        model(tokens, labels=tokens).loss.backward()
        sizes.append(process.memory_info().rss)
    return [(size - sizes[0]) // 2**20 for size in sizes[10::10]]


def main() -> None:
    ours = worker_environment([SeatConfig()], "cpu", cores=1)
    for name, environment in {"Sparring's": ours, "PyTorch's": ours | dict.fromkeys(KERNEL_CACHES, "1024")}.items():
        with environment_set(environment), ProcessPoolExecutor(1, get_context("spawn")) as pool:
            print(f"{name} caches, MiB: {pool.submit(growth).result()}")


if __name__ == "__main__":
    main()
