"""From a seat's settings to its engine and its player."""

from sparring.evaluation.settings import EngineConfig, HardwareConfig, SeatConfig
from sparring.rollout.engines.base import EngineSpec, Sampler
from sparring.rollout.model_player import ModelPlayer
from sparring.rollout.models import ChatModel


def engine_spec(
    seat: SeatConfig, model: ChatModel, engine: EngineConfig, hardware: HardwareConfig, seed: int
) -> EngineSpec:
    return EngineSpec(
        kind=engine.name,
        model=str(model.path),
        device=hardware.device,
        dtype=hardware.dtype,
        context=model.context,
        seed=seed,
        tensor_parallel=seat.tensor_parallel,
        memory_fraction=engine.memory_fraction,
        options=engine.options,
    )


def model_player(seat: SeatConfig, model: ChatModel, engine: Sampler) -> ModelPlayer:
    return ModelPlayer(seat.model, model.template, engine, model.context, seat.max_tokens, seat.temperature, seat.top_p)
