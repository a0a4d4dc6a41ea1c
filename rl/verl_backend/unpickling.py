"""verl reads a checkpoint as a whole pickle, which can run any code. Here it may hold only tensors and plain values."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from sparring.rollout.environment import environment_set


@contextmanager
def tensors_only() -> Iterator[None]:
    """A checkpoint has NumPy's random state too, which is an array."""
    arrays: list[Any] = [np.ndarray, np.dtype, np.dtypes.UInt32DType, np.empty(0).__reduce__()[0]]
    with environment_set({"TORCH_FORCE_WEIGHTS_ONLY_LOAD": "1"}), torch.serialization.safe_globals(arrays):
        yield
