"""Starts the learners' ranks as a verl worker group."""

from collections.abc import Mapping, Sequence
from typing import Any

import ray
from verl.single_controller.ray import RayClassWithInitArgs, RayResourcePool, RayWorkerGroup

from sparring.rl.verl_backend.worker import LearnerWorker


def start_workers(placements: Sequence[Any], device: str, environment: Mapping[str, str]) -> list[Any]:
    """An actor in each bundle of the placement groups, in rank order."""
    pool = RayResourcePool([group.bundle_count for group in placements], use_gpu=device != "cpu", max_colocate_count=1)
    pool.pgs = list(placements)
    worker = RayClassWithInitArgs(ray.remote(LearnerWorker), device=device)
    return list(RayWorkerGroup(pool, worker, device_name=device, worker_env=dict(environment)).workers)
