"""A model's own Python code runs only where its seat asks for it."""

import json
import shutil
from dataclasses import replace

import pytest

from sparring import InputError
from sparring.evaluation.seating import engine_spec
from sparring.evaluation.settings import EngineConfig, HardwareConfig, SeatConfig
from sparring.launch.seats import load_model
from sparring.rollout.engines.transformers_engine import TransformersEngine

CODE = """
import pathlib
from transformers import LlamaConfig, LlamaForCausalLM

pathlib.Path({mark!r}).touch()

class OwnConfig(LlamaConfig):
    model_type = {kind!r}

class OwnModel(LlamaForCausalLM):
    config_class = OwnConfig
"""


@pytest.fixture
def with_code(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))

    def seat(kind):
        folder = shutil.copytree(tiny["target"], tmp_path / kind)
        (folder / "own.py").write_text(CODE.format(mark=str(tmp_path / "ran"), kind=kind))
        names = {"AutoConfig": "own.OwnConfig", "AutoModelForCausalLM": "own.OwnModel"}
        config = json.loads((folder / "config.json").read_text()) | {"model_type": kind, "auto_map": names}
        (folder / "config.json").write_text(json.dumps(config))
        return SeatConfig(model=str(folder))

    return seat


def serve(seat):
    hardware = HardwareConfig().settled(0)
    TransformersEngine(engine_spec(seat, load_model("target", seat), EngineConfig("transformers"), hardware, 0)).close()


def test_a_known_architecture_is_loaded_without_its_code(with_code, tmp_path):
    serve(with_code("llama"))
    assert not (tmp_path / "ran").exists()


def test_a_model_that_needs_its_code_is_refused_until_it_is_trusted(with_code, tmp_path):
    seat = with_code("own")
    with pytest.raises(InputError, match=r"target\.model: .* trust_remote_code"):
        serve(seat)
    assert not (tmp_path / "ran").exists()
    serve(replace(seat, trust_remote_code=True))
    assert (tmp_path / "ran").exists()
