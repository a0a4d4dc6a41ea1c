"""The seccomp filter. It keeps a program to one process, which makes the caps on a process caps on the whole.

`RLIMIT_NPROC` cannot do that: it does not bind root, and root is the usual user of a container.
"""

import errno
import platform
import struct
import sys

_ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
"""Each machine's column in the tables below, and its AUDIT_ARCH."""

_CLONE = (56, 220)
_ONE_PROCESS = {
    "fork": (57, None),
    "vfork": (58, None),
    "clone3": (435, 435),  # its flags are out of a filter's sight; on ENOSYS the C library falls back to clone
    # These would let the program outlive its parent.
    "prctl": (157, 167),
    "setpgid": (109, 154),
    "setsid": (112, 157),
}
_ISOLATION = {
    "execve": (59, 221),
    "execveat": (322, 281),
    "unshare": (272, 97),
    "setns": (308, 268),
    "mount": (165, 40),
    "ptrace": (101, 117),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "pidfd_getfd": (438, 438),
    # No namespace covers these: vsock, the user's keyrings, the kernel's log and its richest interfaces.
    "socket": (41, 198),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "syslog": (103, 116),
    "bpf": (321, 280),
    "io_uring_setup": (425, 425),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    # These hold memory outside the address space.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "mq_open": (240, 180),
    "msgget": (68, 186),
    "semget": (64, 190),
    "shmget": (29, 194),
}

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER_AT, _ARCHITECTURE_AT, _FIRST_ARGUMENT_AT = 0, 4, 16
_X32_CALLS = 0x40000000
_CLONE_THREAD = 0x10000


def seccomp_filter(isolated: bool) -> bytes:
    """A classic BPF program, or nothing on a system that has no table here."""
    if sys.platform != "linux" or platform.machine() not in _ARCHITECTURES:
        return b""
    column, architecture = _ARCHITECTURES[platform.machine()]
    allow, refuse = _step(_RETURN, 0x7FFF0000), _step(_RETURN, 0x50000 | errno.ENOSYS)
    steps = [_step(_LOAD, _ARCHITECTURE_AT), _step(_IF_EQUAL, architecture, skip_if=1), refuse]
    steps += [_step(_LOAD, _NUMBER_AT), _step(_IF_AT_LEAST, _X32_CALLS, skip_unless=1), refuse]
    for numbers in (*_ONE_PROCESS.values(), *(_ISOLATION.values() if isolated else ())):
        if (number := numbers[column]) is not None:
            steps += [_step(_IF_EQUAL, number, skip_unless=1), refuse]
    steps += [_step(_IF_EQUAL, _CLONE[column], skip_if=1), allow]
    steps += [_step(_LOAD, _FIRST_ARGUMENT_AT), _step(_IF_ANY_BIT, _CLONE_THREAD, skip_if=1), refuse, allow]
    return b"".join(steps)


def _step(code: int, operand: int, skip_if: int = 0, skip_unless: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if, skip_unless, operand)
