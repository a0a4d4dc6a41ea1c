"""A process group for weights, beside whatever default group its members already have."""

import socket
from datetime import timedelta
from typing import Any

import torch.distributed as dist
from torch.distributed import distributed_c10d as c10d

from sparring.rollout.engines.base import WeightGroup

_PATIENCE = timedelta(minutes=10)


def listen(host: str) -> socket.socket:
    """A socket for rank 0 to meet the others on. It is kept open, so that nobody else can take its port."""
    return socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET)


def meet(host: str, port: int, size: int, listener: socket.socket | None) -> Any:
    """The store of `size` ranks, which the one with the `listener` serves. PyTorch would listen on every address."""
    descriptor = listener.detach() if listener else None
    return dist.TCPStore(host, port, size, is_master=bool(listener), timeout=_PATIENCE, master_listen_fd=descriptor)


def join(group: WeightGroup, rank: int, listener: socket.socket | None = None) -> Any:
    """Blocks until all ranks have joined. The store's layout is the one that SGLang's ranks expect."""
    store = meet(group.host, group.port, group.size, listener)
    # torch has no public call for a group whose members lie outside the default one.
    handle: Any
    handle, _ = c10d._new_process_group_helper(
        group.size,
        rank,
        [],
        dist.Backend(group.backend),
        dist.PrefixStore(group.name, store),
        group_name=c10d.GroupName(group.name),
        timeout=_PATIENCE,
    )
    c10d._world.pg_group_ranks[handle] = {member: member for member in range(group.size)}
    return handle
