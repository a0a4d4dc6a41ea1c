"""Drives the Slurm that `slurm_cluster.sh` starts, as a user on its login node would."""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from sparring.launch.ray_session import local_environment
from sparring.rl.specs import cpu_environment
from tests.coin_task import CONFIG_DIR

PATIENCE = 600
PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
_ENDED = ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL", "PREEMPTED")


def why_not():
    tools = ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "nsenter")
    if missing := [tool for tool in tools if shutil.which(tool, path=PATH) is None]:
        return f"{', '.join(missing)} not installed"
    links = "ip link add name hub type bridge && ip link add name near type veth peer name far"
    probe = ["unshare", "--net", "--uts", "--pid", "--fork", "--mount-proc", "sh", "-c", links]
    if os.geteuid() or subprocess.run(probe, env={"PATH": PATH}, capture_output=True).returncode:
        return "the test cluster needs root, namespaces, a bridge and veth"
    return None


def wait_until(reached, explain=str):
    deadline = time.monotonic() + PATIENCE
    while not (found := reached()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.2)
    return found


def user_environment(home):
    """Ray's API server asks the clouds' metadata services where it is, unless it finds this file."""
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    ours = local_environment() | cpu_environment()
    inherited = {name: value for name, value in os.environ.items() if name not in ours and "SLURM" not in name}
    return inherited | {"HOME": str(home), "PATH": PATH, "HF_HUB_OFFLINE": "1", "SPT_NOENV": "1"}


@contextmanager
def running_slurm(folder):
    with (folder / "script.log").open("w") as log:
        script = subprocess.Popen([Path(__file__).with_name("slurm_cluster.sh"), folder], stdout=log, stderr=log)
    try:
        slurm = Slurm(folder, script)
        wait_until(lambda: script.poll() is not None or (folder / "node2.pid").exists())
        assert script.poll() is None, (folder / "script.log").read_text()
        slurm.await_idle()
        yield slurm
    finally:
        script.kill()
        script.wait()


class Slurm:
    def __init__(self, folder, script):
        self._folder, self._script = folder, psutil.Process(script.pid)
        self._environment = user_environment(folder) | {"SLURM_CONF": str(folder / "slurm.conf")}

    def run(self, *command, cwd=None, check=True, on=None, **variables):
        inside = (self._init(on) if on else self._script.children()[0]).pid
        enter = ["nsenter", f"--target={inside}", "--net", "--uts", "--mount", "--pid", "env", f"-C{cwd or '/'}"]
        done = subprocess.run(
            [*enter, *map(str, command)],
            env=self._environment | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def try_launch(self, cwd, *arguments, **variables):
        command = [sys.executable, "-m", "sparring", "launch", "cluster=slurm", f"--config-dir={CONFIG_DIR}"]
        return self.run(*command, *arguments, cwd=cwd, check=False, **variables)

    def launch(self, cwd, *arguments, **variables):
        done = self.try_launch(cwd, *arguments, **variables)
        assert done.returncode == 0, done.stdout + done.stderr
        return re.search(r"Submitted batch job (\d+)", done.stdout)[1]

    def job(self, job):
        return dict(re.findall(r"(\S+?)=(\S*)", self.run("scontrol", "show", "job", job).stdout))

    def ended(self, job):
        """Its state, exit code and number of restarts."""
        found = wait_until(lambda: (now := self.job(job))["JobState"] in _ENDED and now, lambda: self.job(job))
        return found["JobState"], int(found["ExitCode"].partition(":")[0]), int(found["Restarts"])

    def await_idle(self):
        wait_until(lambda: self.run("sinfo", "-hN", "-pmain", "-o%t", check=False).stdout.split() == ["idle"] * 2)

    def job_processes(self, node=None):
        found = []
        for process in (self._init(node) if node else self._script).children(recursive=True):
            with suppress(psutil.Error):
                if "SLURM_JOB_ID" in process.environ():
                    found.append(process)
        return found

    @contextmanager
    def powered_off(self, node):
        switch = self._folder / f"{node}.off"
        switch.touch()
        try:
            self._init(node).kill()
            self.run("scontrol", "update", f"nodename={node}", "state=down", "reason=dead")  # as SlurmdTimeout would
            yield
        finally:
            switch.unlink()

    def _init(self, node):
        for process in self._script.children(recursive=True):
            with suppress(psutil.Error):
                if process.name() == "bash" and process.cmdline()[-2:] == ["node", node[-1]]:
                    return process
        raise LookupError(node)
