"""Real test data that is kept beside the repository, not in it."""

from pathlib import Path

import pytest

_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def shared_file(relative: str) -> Path:
    """The file or folder at `relative` in the shared data. Skips the calling test where it is absent."""
    path = _DATA / relative
    if not path.exists():
        pytest.skip(f"needs shared/data/{relative} beside the repository")
    return path
