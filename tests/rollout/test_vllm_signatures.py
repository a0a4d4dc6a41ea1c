"""The calls that only a GPU makes, against the installed vLLM. Those of a CPU are run in `tests/stack`."""

import inspect

import pytest

from sparring.rollout.engines.base import EngineSpec
from sparring.rollout.engines.vllm_engine import engine_arguments
from tests.stack.rig import KINDS

needs_vllm = pytest.mark.skipif("vllm" not in KINDS, reason="vLLM is not installed")


def test_options_override_all_but_what_the_engine_rests_on():
    options = {"max_model_len": 7, "distributed_executor_backend": "ray"}
    arguments = engine_arguments(EngineSpec("vllm", "model", options=options, trust_remote_code=True))
    assert (arguments["max_model_len"], arguments["distributed_executor_backend"]) == (7, "mp")
    assert arguments["trust_remote_code"]
    assert not engine_arguments(EngineSpec("vllm", "model"))["trust_remote_code"]


@needs_vllm
def test_vllm_has_every_argument_of_a_sleeping_split_engine():
    from vllm.engine.arg_utils import AsyncEngineArgs

    spec = EngineSpec("vllm", "model", "cuda", "bfloat16", tensor_parallel=2, can_sleep=True)
    inspect.signature(AsyncEngineArgs).bind(**engine_arguments(spec))


@needs_vllm
def test_the_gpu_worker_and_both_its_runners_have_what_a_rank_uses():
    from vllm.v1.worker import gpu_model_runner
    from vllm.v1.worker.gpu import model_runner
    from vllm.v1.worker.gpu_worker import Worker

    from sparring.rollout.engines.vllm_rank import Rank

    assert not [name for name in vars(Rank) if not name.startswith("__") and hasattr(Worker, name)]
    assert "self.distributed_init_method" in inspect.getsource(Worker.init_device)
    inspect.signature(Worker.sleep).bind(None, level=1)
    for runner in (gpu_model_runner.GPUModelRunner, model_runner.GPUModelRunner):
        inspect.signature(runner.reload_weights).bind(None, weights_path="folder")
        inspect.signature(runner.get_model).bind(None)
