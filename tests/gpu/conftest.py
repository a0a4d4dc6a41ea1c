"""Both seats' engines and a learner on one GPU, placed and started as a run does it."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace

import pytest

from sparring import Seat, load_config
from sparring.launch.ray_session import ray_session, worker_environment
from sparring.launch.seats import load_model
from sparring.rl.stack import running_stack
from tests.stack.reference import CONTEXT
from tests.stack.rig import KINDS


@pytest.fixture(scope="module", params=[pytest.param(kind, marks=pytest.mark.xdist_group(kind)) for kind in KINDS])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def configure(kind, tiny, tmp_path_factory, rig):
    base = [f"engine={kind}", "hardware.device=cuda", f"hardware.dtype={rig.dtype(kind)}"]
    base += ["learner.micro_batch_tokens=64", f"out={tmp_path_factory.mktemp('run')}"]
    for seat in Seat:
        base += [f"{seat}.model={tiny[seat]}", f"{seat}.context={CONTEXT}", f"{seat}.lr=3e-3"]

    def config(*overrides):
        made = load_config([*base, *overrides])
        return replace(made, engine=replace(made.engine, options=rig.options(kind)))

    return config


@pytest.fixture(scope="module")
def running(configure):
    config = configure()
    models = {seat: load_model(seat, config.seat(seat)) for seat in Seat}
    environment = worker_environment(map(config.seat, Seat), "cuda", cores=1)
    with ray_session(None, gpus=1), asyncio.Runner() as runner:
        cleanup = AsyncExitStack()
        yield runner.run(cleanup.enter_async_context(running_stack(config, models, environment, learning=True)))
        runner.run(cleanup.aclose())


@pytest.fixture
def stack(running, tiny):
    """The engines hold their first weights."""
    for seat in Seat:
        asyncio.run(running.pools[seat].load_weights(tiny[seat], 0))
    return running
