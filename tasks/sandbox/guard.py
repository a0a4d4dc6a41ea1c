"""The script that starts in the sandbox: it reads a request, shuts itself in, says so, and becomes the program.

It is passed as source text to a bare interpreter, so it imports only from the standard library, and little of that.
"""

# ruff: noqa: PTH103, PTH102, PTH120, PTH123, PTH211

import ctypes
import marshal
import os
import resource
import signal
import site
import stat
import sys

_LIBC = ctypes.CDLL(None, use_errno=True)
_NEW_NAMESPACES = 0x7E020000  # user, mount, process, network, IPC, host name and cgroup
_NOBODY = 65534
_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER = 1, 22, 38, 2
_MS_BIND, _MS_REC, _MS_PRIVATE, _MNT_DETACH = 0x1000, 0x4000, 0x40000, 2
_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE = 442, -100, 0x8000
_READ_ONLY, _NO_SUID, _NO_DEVICES = 1, 2, 4
_CAPABILITY_VERSION = 0x20080522


def _call(name: str, *arguments: object) -> None:
    if getattr(_LIBC, name)(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)) < 0:
        raise OSError(f"{name}: {os.strerror(ctypes.get_errno())}")


def _read(count: int) -> bytes:
    """Unbuffered, since what follows the request is the program's own input."""
    data = bytearray()
    while len(data) < count:
        data += os.read(0, count - len(data)) or sys.exit("the request was cut short")
    return bytes(data)


def _die_with_parent() -> None:
    if sys.platform == "linux":
        _call("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


def _go_on_in_a_child() -> None:
    _die_with_parent()
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        os._exit(code if code >= 0 else 128 - code)


def _enter_namespaces(visible: list[str], links: dict[str, str], scratch_bytes: int) -> None:
    maps = {"setgroups": "deny", "uid_map": f"{_NOBODY} {os.geteuid()} 1", "gid_map": f"{_NOBODY} {os.getegid()} 1"}
    _call("unshare", _NEW_NAMESPACES)
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    _call("sethostname", b"sandbox", 7)
    _change_root(visible, links, scratch_bytes)
    _call("capset", (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)())
    _go_on_in_a_child()  # process 1 of the namespace: all others end with it
    _go_on_in_a_child()  # process 2, because process 1 ignores the signals of the timers


def _change_root(visible: list[str], links: dict[str, str], scratch_bytes: int) -> None:
    _call("mount", None, b"/", None, _MS_REC | _MS_PRIVATE, None)
    sources = {path: os.open(path, os.O_PATH) for path in visible}  # the new root is about to cover /tmp
    _call("mount", b"tmpfs", b"/tmp", b"tmpfs", 0, None)
    os.chdir("/tmp")
    os.mkdir("tmp")
    _call("mount", b"tmpfs", b"tmp", b"tmpfs", 0, b"size=%d,nr_inodes=4096" % scratch_bytes)
    for path in (*sources, *links):
        os.makedirs(os.path.dirname(f".{path}"), exist_ok=True)
    for path, target in links.items():
        os.symlink(target, f".{path}")
    for path, source in sources.items():
        if stat.S_ISDIR(os.fstat(source).st_mode):
            os.mkdir(f".{path}")
        else:
            os.mknod(f".{path}")
        _call("mount", b"/proc/self/fd/%d" % source, os.fsencode(f".{path}"), None, _MS_BIND | _MS_REC, None)
        os.close(source)
    attributes = ctypes.c_uint64 * 4
    locked = attributes(_READ_ONLY | _NO_SUID | _NO_DEVICES)
    _call("syscall", _MOUNT_SETATTR, _AT_FDCWD, b".", _AT_RECURSIVE, locked, ctypes.sizeof(attributes))
    _call("syscall", _MOUNT_SETATTR, _AT_FDCWD, b"tmp", 0, attributes(0, _READ_ONLY), ctypes.sizeof(attributes))
    _call("pivot_root", b".", b".")
    _call("umount2", b".", _MNT_DETACH)
    os.chdir("/tmp")


def _cap(kind: int, value: int) -> None:
    ceiling = resource.getrlimit(kind)[1]
    value = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
    resource.setrlimit(kind, (value, value))


def _cap_resources(seconds: float, memory: int, file_bytes: int) -> None:
    _cap(resource.RLIMIT_CORE, 0)
    _cap(resource.RLIMIT_NOFILE, 64)
    _cap(resource.RLIMIT_FSIZE, file_bytes)
    _cap(resource.RLIMIT_CPU, int(seconds) + 2)  # for a program that stops the finer timer
    if sys.platform == "linux":  # macOS refuses these; there the parent's watch on resident memory is the cap
        _cap(resource.RLIMIT_AS, memory)
        _cap(resource.RLIMIT_STACK, memory)
    signal.setitimer(signal.ITIMER_PROF, seconds)


def _filter_calls(steps: bytes) -> None:
    class Filter(ctypes.Structure):
        _fields_ = (("length", ctypes.c_ushort), ("steps", ctypes.c_char_p))

    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call("prctl", _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.byref(Filter(len(steps) // 8, steps)), 0, 0)


def main() -> None:
    request = marshal.loads(_read(int.from_bytes(_read(8))))
    for number in (signal.SIGINT, signal.SIGPROF, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    if request["namespaces"]:
        _enter_namespaces(request["visible"], request["links"], request["scratch_bytes"])
    _die_with_parent()
    _cap_resources(request["seconds"], request["memory"], request["scratch_bytes"])
    if request["filter"]:
        _filter_calls(request["filter"])
    else:
        _cap(resource.RLIMIT_NPROC, 0)
    signal.setitimer(signal.ITIMER_REAL, request["wall_seconds"])
    os.write(1, b"\n")  # tells the parent that all went well; fails if the parent died before it could be followed

    sys.path += request["packages"]
    site.setquit()
    module = sys.modules["__main__"] = type(sys)("__main__")
    exec(compile(request["program"], "<program>", "exec", dont_inherit=True), vars(module))


if __name__ == "__main__":
    main()
