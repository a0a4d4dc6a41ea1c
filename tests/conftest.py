import json
import os

import pytest

from sparring.launch.ray_session import local_environment
from sparring.rl.specs import cpu_environment
from tests.stack.rig import Rig
from tests.tiny import tiny_model

ON_EITHER_DEVICE = ("stack/test_engines.py", "stack/test_forms.py", "stack/test_vllm.py")


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="run tests/gpu and the engines' contract on a GPU, and no more")
    parser.addoption("--sglang-options", default="{}", help="engine.options for SGLang on a GPU, as JSON")
    parser.addoption("--vllm-options", default="{}", help="engine.options for vLLM on a GPU, as JSON")


def pytest_configure(config):
    """Ray, verl and PyTorch read these on import, so one process can test only one device."""
    device = {} if config.getoption("--gpu") else cpu_environment()
    os.environ.update(local_environment() | device | {"WANDB_MODE": "offline", "OMP_NUM_THREADS": "1"})


def pytest_ignore_collect(collection_path, config):
    if not collection_path.is_file() or any(map(collection_path.match, ON_EITHER_DEVICE)):
        return None
    return (collection_path.parent.name == "gpu") != config.getoption("--gpu") or None


@pytest.fixture(scope="session")
def rig(pytestconfig):
    options = {kind: json.loads(pytestconfig.getoption(f"--{kind}-options")) for kind in ("sglang", "vllm")}
    return Rig(pytestconfig.getoption("--gpu"), options)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory, rig):
    """Two models that share neither tokenizer nor template."""
    folder = tmp_path_factory.mktemp("models")
    return {
        "target": tiny_model(folder / "chatml", width=rig.width),
        "simulator": tiny_model(folder / "bracket", flavor="bracket", seed=1, width=rig.width),
    }
