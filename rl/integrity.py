"""Tells a checkpoint that is whole from one that a crash, a full disk or a bad copy has torn."""

import os
import zlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Sums = dict[str, list[int]]
"""Each file's size and CRC-32, by its path in the folder."""

_BLOCK = 2**23
_READERS = 8


def flush(folder: Path) -> list[Path]:
    """Puts the folder's files on the disk, and lists them."""
    files = sorted(filter(Path.is_file, folder.rglob("*")))
    for path in (*files, *{file.parent for file in files}):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    return files


def seal(folder: Path) -> Sums:
    files = flush(folder)
    return {str(file.relative_to(folder)): found for file, found in zip(files, _sums(files), strict=True)}


def first_torn(folder: Path, sums: Mapping[str, list[int]]) -> Path | None:
    """A file that is missing, or not as it was sealed."""
    files = [folder / name for name in sums]
    pairs = zip(files, _sums(files), sums.values(), strict=True)
    return next((file for file, found, sealed in pairs if found != sealed), None)


def _sums(files: Sequence[Path]) -> list[list[int]]:
    with ThreadPoolExecutor(_READERS) as readers:
        return list(readers.map(_sum, files))


def _sum(file: Path) -> list[int]:
    if not file.is_file():
        return []
    crc = 0
    with file.open("rb") as opened:
        while block := opened.read(_BLOCK):
            crc = zlib.crc32(block, crc)
        return [opened.tell(), crc]
