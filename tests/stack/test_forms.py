"""A local judge on SGLang or vLLM is held to the form of its answer."""

import asyncio
from contextlib import closing
from typing import Literal

import pytest
from pydantic import BaseModel

from sparring.evaluation.seating import engine_spec, model_player
from sparring.evaluation.settings import EngineConfig, HardwareConfig, SeatConfig
from sparring.launch.seats import load_model
from sparring.rollout.structured import Consultant
from tests.stack.rig import KINDS

pytestmark = [pytest.mark.stack, pytest.mark.xdist_group("stack")]


class Pick(BaseModel):
    color: Literal["red", "blue"]


@pytest.mark.parametrize("name", [kind for kind in KINDS if kind != "transformers"])
def test_even_a_random_model_gives_a_readable_verdict(cluster, rig, tiny, name):
    seat = SeatConfig(model=str(tiny["target"]), max_tokens=40)
    model = load_model("judge", seat)
    spec = engine_spec(seat, model, EngineConfig(name=name), HardwareConfig().settled(0), 0, judges=True)

    async def ask(pool):
        await pool.start()
        return await Consultant(model_player(seat, model, pool)).ask("Pick one.", {"a": 1}, Pick)

    with closing(rig.pool(spec)) as pool:
        assert isinstance(asyncio.run(ask(pool)), Pick)
