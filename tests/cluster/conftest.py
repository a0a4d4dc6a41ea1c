import pytest

from sparring.launch.cli import main
from tests.cluster.slurm import running_slurm, why_not


@pytest.fixture(scope="session")
def slurm_cluster(tmp_path_factory):
    if reason := why_not():
        pytest.skip(reason)
    with running_slurm(tmp_path_factory.mktemp("slurm")) as running:
        yield running


@pytest.fixture
def slurm(slurm_cluster):
    yield slurm_cluster
    slurm_cluster.run("scancel", "--me")
    slurm_cluster.await_idle()


@pytest.fixture
def launch(tmp_path, monkeypatch, capsys):
    """A dry run in `tmp_path`, which must end with `code`. Returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        ended = main(["launch", "dry_run=true", "out=run", *arguments])
        said = "".join(capsys.readouterr())
        assert ended == code, said
        return said

    return run
