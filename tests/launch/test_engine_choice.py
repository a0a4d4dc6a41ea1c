import pytest

from sparring.evaluation.settings import EngineConfig, SeatConfig
from sparring.launch import seats
from sparring.launch.cli import main
from sparring.rollout.errors import InputError


@pytest.fixture
def machine(monkeypatch):
    def has(*engines, gpus=0):
        monkeypatch.setattr(seats, "installed", lambda name: name in engines or name not in ("sglang", "vllm"))
        monkeypatch.setattr(seats, "usable_gpus", lambda device: gpus)

    return has


@pytest.mark.parametrize(
    ("engines", "gpus", "device", "remote", "chosen"),
    [
        (("sglang", "vllm"), 1, "auto", False, "sglang"),
        (("vllm",), 1, "auto", False, "vllm"),
        (("vllm",), 0, "auto", False, "transformers"),
        (("vllm",), 0, "auto", True, "vllm"),
        (("vllm",), 1, "cpu", True, "transformers"),
        ((), 1, "cuda", False, "transformers"),
    ],
)
def test_auto_takes_the_best_engine_that_can_run(machine, engines, gpus, device, remote, chosen):
    machine(*engines, gpus=gpus)
    assert seats.settled_engine(EngineConfig(), device, remote=remote).name == chosen


@pytest.mark.parametrize("command", ["train", "eval"])
@pytest.mark.parametrize(
    ("engines", "gpus", "settings", "complaint"),
    [
        ((), 1, ["engine=vllm"], "needs Sparring's `vllm` extra"),
        (("vllm",), 0, ["engine=vllm"], "needs a GPU"),
        (("vllm",), 1, ["engine=vllm", "hardware.device=cpu"], "needs a GPU"),
        (("vllm",), 0, ["target.tensor_parallel=2"], "only SGLang and vLLM can split"),
    ],
)
def test_vllm_is_refused_before_any_work(machine, tiny, tmp_path, capsys, command, engines, gpus, settings, complaint):
    machine(*engines, gpus=gpus)
    assert main([command, f"target.model={tiny['target']}", f"out={tmp_path / 'run'}", *settings]) == 2
    assert complaint in capsys.readouterr().err


def test_vllm_may_split_a_model_by_its_heads(machine, tiny):
    machine("vllm")
    seats.check_seat("target", SeatConfig(model=str(tiny["target"]), tensor_parallel=2), EngineConfig(name="vllm"))
    with pytest.raises(InputError, match="do not divide"):
        seats.check_seat("target", SeatConfig(model=str(tiny["target"]), tensor_parallel=3), EngineConfig(name="vllm"))
