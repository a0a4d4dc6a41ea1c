"""What an isolated program sees of the machine: the interpreter, its libraries and the files named, all read-only."""

import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

INTERPRETER = str(Path(getattr(sys, "_base_executable", sys.executable)).resolve())
PACKAGES = sorted({str(Path(sysconfig.get_path(name)).resolve()) for name in ("purelib", "platlib")})

LINKS = {
    "/proc/self/exe": INTERPRETER,  # the loader finds a relocatable Python's libraries from it
    "/dev/null": "/tmp/.null",  # root could change the mode of a real device, for the whole machine
}

# Not all of /usr: images keep their application, and its keys, in /usr/src.
_SYSTEM = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache", "/nix/store")


def visible(files: Iterable[Path]) -> list[str]:
    """Each is mounted at its own path. None lies inside another."""
    prefixes = [Path(sys.base_prefix), Path(sys.base_exec_prefix)]
    prefixes += [prefix.resolve() for prefix in prefixes]
    wanted = [prefix / name for prefix in prefixes for name in ("lib", sys.platlibdir)]
    wanted += [Path(path) for path in (INTERPRETER, *PACKAGES, *_SYSTEM)]
    paths = {path for path in wanted if path.exists()} | {*files}
    return sorted(str(path) for path in paths if paths.isdisjoint(path.parents))


def bubblewrap_options(paths: Iterable[str], scratch_bytes: int) -> list[str]:
    options = ["--unshare-all", "--unshare-user", "--uid", "65534", "--gid", "65534", "--hostname", "sandbox"]
    options += ["--die-with-parent", "--cap-drop", "ALL", "--size", str(scratch_bytes), "--tmpfs", "/tmp"]
    for path in paths:
        options += ["--ro-bind", path, path]
    for path, target in LINKS.items():
        options += ["--symlink", target, path]
    return [*options, "--remount-ro", "/", "--chdir", "/tmp"]
