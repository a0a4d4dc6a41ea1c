"""Which of a node's addresses the job uses."""

import socket

import psutil

from sparring.rollout.errors import InputError

_CONNECT_SECONDS = 5.0


def own_address(peer: str, interface: str | None) -> tuple[str, str]:
    """An IPv4 address and its interface: the one named, or else the one that reaches `peer`.

    A node's own name will not do, since many a hosts file maps it to loopback.
    """
    known = [
        (address.address, name)
        for name, addresses in psutil.net_if_addrs().items()
        for address in addresses
        if address.family == socket.AF_INET
    ]
    wanted = interface or _facing(peer)
    for pair in known:
        if wanted in pair:
            return pair
    names = ", ".join(name for _, name in known)
    raise InputError(f"{socket.gethostname()} has no IPv4 interface {wanted}; set cluster.interface to one of {names}")


def free_port(address: str) -> int:
    """Jobs may share a node, so none can count on a fixed one."""
    with socket.socket() as probe:
        probe.bind((address, 0))
        return int(probe.getsockname()[1])


def listens(address: str) -> bool | None:
    """Whether HOST:PORT takes a connection; None if nothing answers either way."""
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host, int(port)), _CONNECT_SECONDS).close()
    except OSError as error:
        return False if isinstance(error, ConnectionRefusedError) else None
    return True


def _facing(peer: str) -> str:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            probe.connect((peer, 9))  # it picks a route, and sends nothing
        except OSError as error:
            raise InputError(
                f"{socket.gethostname()} finds no way to {peer} ({error}); set cluster.interface"
            ) from None
        return str(probe.getsockname()[0])
