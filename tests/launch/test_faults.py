"""`sparring train` through kills, a notice to stop and a full disk."""

import ipaddress
import random
import signal
import subprocess
import time

import psutil
import pytest

from benchmarks.faults.soak import SETTINGS, Kill, differences, endure
from benchmarks.faults.subject import Subject
from sparring.evaluation.run_folder import RunFolder
from sparring.rl.checkpoints import Checkpoints
from tests.coin_task import overrides

pytestmark = [pytest.mark.stack, pytest.mark.xdist_group("faults")]


@pytest.fixture(scope="module")
def settings(tiny):
    return overrides(tiny, engine="transformers", **SETTINGS)


@pytest.fixture
def begin(settings):
    subjects = []
    yield lambda out, *more: subjects.append(Subject(out, [*settings, *more])) or subjects[-1]
    for subject in subjects:
        subject.driver.kill()
        subject.leftovers()


@pytest.fixture(scope="module")
def unbroken(settings, tmp_path_factory):
    """Its folder, the addresses that its processes listened on or spoke to, and their commands."""
    subject = Subject(tmp_path_factory.mktemp("unbroken") / "run", [*settings, "engine.sync=broadcast"])
    addresses, commands = set(), set()
    while subject.driver.poll() is None:
        found = {process.pid: " ".join(process.info["cmdline"] or ()) for process in subject.processes()}
        addresses |= {
            (one.raddr or one.laddr).ip
            for one in psutil.net_connections("tcp")
            if one.pid in found and one.status != "CLOSE"
        }
        commands |= {*found.values()}
        time.sleep(1)
    assert subject.driver.returncode == 0, subject.log.read_text()
    return subject.out, addresses, commands


def test_a_local_run_keeps_to_loopback(unbroken):
    addresses = {ipaddress.ip_address(address.removeprefix("::ffff:")) for address in unbroken[1]}
    assert addresses and any("gcs_server" in command for command in unbroken[2])
    assert not any("dashboard/dashboard.py" in command for command in unbroken[2])  # which would call out
    assert [address for address in addresses if not address.is_loopback] == []


def test_a_run_that_loses_an_engine_a_learner_and_its_driver_ends_as_an_unbroken_one(unbroken, begin, tmp_path):
    subject = begin(tmp_path / "run", "engine.sync=broadcast")
    outcome = endure(subject, [Kill("engine", 25), Kill("learner", 31), Kill("driver", 38)], random.Random(0))
    assert outcome.faults == []
    assert differences(subject.out, unbroken[0]) == []
    assert "A process or a node was lost" in subject.log.read_text()


def test_sigterm_to_every_process_checkpoints_the_last_step_and_a_full_disk_keeps_it(unbroken, begin, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("a small disk cannot be mounted")
    try:
        subject = begin(disk / "run", "learner.checkpoint_every=100", "learner.keep_checkpoints=1")
        while subject.steps() < 25:
            assert subject.driver.poll() is None, subject.log.read_text()
            time.sleep(0.02)
        subject.driver.send_signal(signal.SIGSTOP)  # or it might reach the next checkpoint while they are listed
        for process in subject.processes():
            process.terminate()
        subject.driver.send_signal(signal.SIGCONT)
        assert (subject.leftovers(), subject.driver.returncode) == ([], 130)
        stopped = Checkpoints(RunFolder(subject.out)).state.step
        assert 25 <= stopped == subject.steps() < 29  # the phase's own checkpoint is at 29

        (disk / "ballast").write_bytes(bytes(psutil.disk_usage(disk).free - 2**20))  # room for logs, not for weights
        subject.start()
        assert (subject.leftovers(), subject.driver.returncode) == ([], 3)
        assert f"is full. The checkpoint of step {stopped} is kept" in subject.log.read_text()
        assert not (subject.out / "checkpoints" / "simulator-29").exists()

        (disk / "ballast").unlink()
        subject.start()
        assert endure(subject, [], random.Random(0)).faults == []
        assert differences(subject.out, unbroken[0]) == []
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
