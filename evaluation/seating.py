"""From a seat's settings to its engine and its player."""

from typing import Any

from sparring.evaluation.settings import EngineConfig, HardwareConfig, SeatConfig
from sparring.rollout.engines.base import EngineSpec
from sparring.rollout.model_player import ModelPlayer
from sparring.rollout.models import ChatModel
from sparring.rollout.players import Player
from sparring.rollout.scorer import SCALE, SCORER, ScorerPlayer, read_scale


def engine_spec(
    seat: SeatConfig, model: ChatModel, engine: EngineConfig, hardware: HardwareConfig, seed: int, judges: bool = False
) -> EngineSpec:
    return EngineSpec(
        kind=SCORER if _scores(model) else engine.name,
        model=str(model.path),
        device=hardware.device,
        dtype=hardware.dtype,
        context=model.context,
        seed=seed,
        tensor_parallel=seat.tensor_parallel,
        memory_fraction=engine.memory_fraction,
        options=engine.options,
        takes_forms=judges,
        trust_remote_code=seat.trust_remote_code,
    )


def model_player(seat: SeatConfig, model: ChatModel, engine: Any) -> Player:
    if _scores(model):
        return ScorerPlayer(model.template, engine, read_scale(model.path))
    return ModelPlayer(seat.model, model.template, engine, model.context, seat.max_tokens, seat.temperature, seat.top_p)


def _scores(model: ChatModel) -> bool:
    return (model.path / SCALE).is_file()
