"""`sparring launch`: writes a job file into `out`, and hands it to the cluster."""

import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from sparring.evaluation.run_folder import write_atomically
from sparring.evaluation.screen import show
from sparring.evaluation.terminal import literal
from sparring.launch import compose as run_compose
from sparring.launch.cluster import kubernetes, slurm
from sparring.launch.cluster.compose import as_yaml, load_launch, parted
from sparring.launch.cluster.plan import check_files, job_environment, plan_of
from sparring.launch.cluster.settings import LAUNCHERS, SlurmConfig
from sparring.rollout.environment import environment_set
from sparring.rollout.errors import InputError, RunError

_SUBMIT_SECONDS = 300


def launch(
    overrides: Sequence[str], config_dir: str | None = None, *, sweep: bool = False, only_show: bool = False
) -> None:
    own, others = parted(overrides)
    config = load_launch(own, config_dir)
    plan, cluster = plan_of(config, others, config_dir, sweep=sweep), config.cluster
    if only_show:
        show("---\n".join([as_yaml(config), *(run_compose.as_yaml(member.config) for member in plan.members)]))
        return
    if isinstance(cluster, SlurmConfig):
        path, text, notes = plan.folder / slurm.FILE, slurm.batch_script(plan, cluster), slurm.notes(plan)
        submit = ["sbatch", str(path)]
    else:
        path, text = plan.folder / kubernetes.FILE, kubernetes.manifest(plan, cluster)
        notes = kubernetes.notes(plan, cluster)
        submit = ["kubectl", *([f"--context={cluster.context}"] if cluster.context else []), "create", "-f", str(path)]
    if not config.dry_run:
        if shutil.which(submit[0]) is None:
            raise InputError(f"{submit[0]} is not on the PATH; dry_run=true writes the job file without it")
        if isinstance(cluster, SlurmConfig) and cluster.check_files and cluster.runs_this_install:
            with environment_set(job_environment(config)):
                for member in plan.members:
                    check_files(member.config)
    _write(path, text)
    outcome = f"Nothing was submitted. To submit it: {shlex.join(submit)}" if config.dry_run else _submitted(submit)
    for line in (f"Wrote {path}: {len(plan.members)} run(s), on {plan.allocation}.", *outcome.splitlines(), *notes):
        show(literal(line).plain)


def settings_help() -> str:
    usage = "\nlaunch takes the settings of `sparring train` or, with command=eval, of `sparring eval`, and these."
    return "\n".join([usage, *(f"\ncluster={name}\n{as_yaml(load_launch([f'cluster={name}']))}" for name in LAUNCHERS)])


def _write(path: Path, text: str) -> None:
    try:
        write_atomically(path, text)
    except OSError as error:
        raise InputError(f"out={path.parent} cannot take the job file: {error.strerror}") from None


def _submitted(command: Sequence[str]) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_SUBMIT_SECONDS)
    except subprocess.TimeoutExpired:
        raise RunError(f"{command[0]} did not answer in {_SUBMIT_SECONDS} s; the job may be in the queue") from None
    said = f"{done.stdout}{done.stderr}".strip()
    if done.returncode:
        raise InputError(f"{command[0]} did not take {command[-1]}:\n{said}")
    return said
