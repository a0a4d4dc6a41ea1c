import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FOLDERS = ["configs", "evaluation", "launch", "rewards", "rl", "rollout", "tasks"]


def test_a_wheel_built_from_the_sdist_holds_every_file_under_one_name(tmp_path):
    uv = shutil.which("uv", path=Path(sys.executable).parent)
    if uv is None:
        pytest.skip("uv is not installed")
    subprocess.run(
        [uv, "build", "--quiet", "--no-build-isolation", "--python", sys.executable, "-o", tmp_path],
        cwd=ROOT,
        check=True,
    )
    (wheel,) = tmp_path.glob("*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    files = [file for folder in FOLDERS for file in (ROOT / folder).rglob("*.*") if "__pycache__" not in file.parts]
    own = {"sparring/__init__.py", "sparring/__main__.py", "sparring/py.typed"}
    assert packed == own | {f"sparring/{file.relative_to(ROOT)}" for file in files}
