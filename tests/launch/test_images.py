"""What can be known of the images without building them. `make lint` runs hadolint, and `.ci/vllm` their install."""

import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def pins(file):
    return dict(line.split("==") for line in (ROOT / file).read_text().splitlines()[1:])


def packed(source, out):
    uv = shutil.which("uv", path=Path(sys.executable).parent) or pytest.skip("uv is not installed")
    build = [uv, "build", "--quiet", "--wheel", "--no-build-isolation", "--python", sys.executable, "-o", out]
    subprocess.run(build, cwd=source, check=True)
    return set(zipfile.ZipFile(next(out.glob("*.whl"))).namelist())


def test_the_build_context_holds_the_whole_package_and_what_installs_it(tmp_path):
    context = tmp_path / "context"
    (context / "docker").mkdir(parents=True)
    for pattern in re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        for path in ROOT.glob(pattern):
            subprocess.run(["cp", "-a", path, context / path.relative_to(ROOT)], check=True)
    assert packed(context, tmp_path / "image") == packed(ROOT, tmp_path / "checkout")
    assert all((context / name).is_file() for name in ("docker/install", "constraints.txt", "constraints-vllm.txt"))


@pytest.mark.parametrize(("extra", "file"), [("sglang", "constraints.txt"), ("vllm", "constraints-vllm.txt")])
def test_the_constraints_and_the_cuda_image_agree_with_each_extra(extra, file):
    extras, pinned = (
        tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"],
        pins(file),
    )
    exact = dict(need.split("==") for need in (*extras["train"], *extras[extra]) if "==" in need)
    assert {name: pinned[name] for name in exact} == exact
    assert f"FROM nvidia/cuda:{pinned['cuda-toolkit']}-devel" in (ROOT / "docker" / "cuda.Dockerfile").read_text()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [([], "usage"), (["train", "--edit"], "usage"), (["vlm"], "not an extra"), (["sglang,vllm"], "of its own")],
)
def test_the_install_refuses_bad_arguments_before_it_makes_anything(tmp_path, arguments, complaint):
    ran = subprocess.run([ROOT / "docker" / "install", tmp_path / "env", *arguments], capture_output=True, text=True)
    assert (ran.returncode, complaint in ran.stderr, list(tmp_path.iterdir())) == (2, True, [])
