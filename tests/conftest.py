import os

import pytest

from sparring.launch.ray_session import local_environment
from sparring.rl.specs import cpu_environment
from tests.tiny import tiny_model

# Ray, verl and PyTorch read these on import, which happens as test modules are collected.
os.environ.update(local_environment() | cpu_environment() | {"WANDB_MODE": "offline", "OMP_NUM_THREADS": "1"})


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Two models that share neither tokenizer nor template."""
    folder = tmp_path_factory.mktemp("models")
    return {
        "target": tiny_model(folder / "chatml"),
        "simulator": tiny_model(folder / "bracket", flavor="bracket", seed=1),
    }
