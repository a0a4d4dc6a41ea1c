"""A tiny run of `sparring train` in a process of its own, and every process that it starts."""

import os
import subprocess
import sys
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

from sparring.evaluation.run_folder import METRICS
from tests.coin_task import CONFIG_DIR, overrides
from tests.tiny import tiny_model

_LEAVING_SECONDS = 30.0


def tiny_settings(folder: Path, changes: Mapping[str, object]) -> list[str]:
    models = {
        "target": tiny_model(folder / "chatml"),
        "simulator": tiny_model(folder / "bracket", flavor="bracket", seed=1),
    }
    return overrides(models, **{"engine": "transformers", **changes})


class Subject:
    """Its environment carries a mark, by which its processes are found even when their parent is gone."""

    def __init__(self, out: Path, settings: Sequence[str]) -> None:
        self.out, self._settings, self._mark = out, settings, uuid.uuid4().hex
        self.log = out.with_suffix(".out")
        self.start()

    def start(self) -> None:
        command = [sys.executable, "-m", "sparring", "train", "--config-dir", str(CONFIG_DIR), *self._settings]
        with self.log.open("a") as log:
            self.driver = subprocess.Popen(
                [*command, f"out={self.out}"],
                env=os.environ | {"SUBJECT_MARK": self._mark, "SPT_NOENV": "1"},  # or Ray's titles overwrite the mark
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def steps(self) -> int:
        return (self.out / METRICS).read_bytes().count(b"\n") if (self.out / METRICS).exists() else 0

    def processes(self, title: str = "") -> list[psutil.Process]:
        return [
            process
            for process in psutil.process_iter(["environ", "cmdline", "status"])
            if (process.info["environ"] or {}).get("SUBJECT_MARK") == self._mark
            and process.info["status"] != psutil.STATUS_ZOMBIE
            and " ".join(process.info["cmdline"] or ()).startswith(title)
        ]

    def leftovers(self) -> list[str]:
        """Those that outlive the driver for long. They are ended, and named."""
        self.driver.wait()
        deadline = time.monotonic() + _LEAVING_SECONDS
        while (left := self.processes()) and time.monotonic() < deadline:
            time.sleep(0.5)
        for process in left:
            process.kill()
        return [" ".join(process.info["cmdline"])[:80].strip() for process in left]
