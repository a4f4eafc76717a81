"""Training a study's unfinished runs, each in a process of its own."""

import os
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from rdd.console import console
from rdd.errors import UserError
from rdd.plugin.studies.plan import Job
from rdd.plugin.studies.record import write_config
from rdd.plugin.studies.slots import Slot
from rdd.plugin.train.stopping import Signals

LOG = "train.log"
ECHOED = ("Epoch ", "Resumed ", "Stopped ")
POLL_SECONDS = 0.2


class Queue:
    """Each slot takes the next job when it is free. A run that fails does not hold up the others."""

    def __init__(self, folder: Path, jobs: Sequence[Job], arguments: Sequence[str]) -> None:
        self.folder, self.waiting, self.arguments = folder, deque(jobs), arguments
        self.running: set[subprocess.Popen[str]] = set()
        self.failures: list[str] = []
        self.signals = Signals()

    def work_off(self, slots: Sequence[Slot]) -> None:
        with self.signals.noted(), ThreadPoolExecutor(len(slots)) as pool:
            workers = [pool.submit(self.serve, slot) for slot in slots]
            told: set[subprocess.Popen[str]] = set()
            while wait(workers, POLL_SECONDS).not_done:
                # On Windows, Ctrl-C has already reached every run, and `terminate` would kill it before it saves.
                for process in self.running.copy() - told if self.signals.received and os.name != "nt" else ():
                    process.terminate()  # it saves first
                    told.add(process)
        if number := self.signals.received:
            console.print(f"Stopped by {signal.Signals(number).name}: run the same command again to continue.")
            raise SystemExit(128 + number)
        for worker in workers:
            worker.result()
        if self.failures:
            raise UserError(
                f"{len(self.failures)} of the runs failed, and the same command tries them again. {self.failures[0]}"
            )

    def serve(self, slot: Slot) -> None:
        environment = slot.occupy() | {"PYTHONIOENCODING": "utf-8"}
        while not self.signals.received:
            try:
                job = self.waiting.popleft()
            except IndexError:
                return
            self.train(job, slot.device, environment)

    def train(self, job: Job, device: str, environment: dict[str, str]) -> None:
        config = write_config(self.folder, job).absolute()
        arguments = [
            str(config),
            "--work-dir",
            str(config.parent),
            "--device",
            device,
            "--resume=auto",
            *self.arguments,
        ]
        console.print(f"{job.name}: starting on {device}, with {len(self.waiting)} more to start.")
        last = ""
        with (config.parent / LOG).open("a", encoding="utf-8") as log, start(arguments, environment) as process:
            self.running.add(process)
            for line in process.stdout or ():
                print(line, end="", file=log, flush=True)
                last = line.strip() or last
                if line.startswith(ECHOED):
                    console.print(f"{job.name}: {last}")
        self.running.discard(process)
        if process.returncode and not self.signals.received:
            self.failures.append(f"{job.name} ended with status {process.returncode}: {last.removeprefix('error: ')}")
            console.print(f"{self.failures[-1]} See {self.folder / job.name / LOG}")


def start(arguments: list[str], environment: dict[str, str]) -> subprocess.Popen[str]:
    # With -P, a file in the working folder cannot shadow a library.
    command = [sys.executable, "-P", "-m", "rdd", "train", *arguments]
    return subprocess.Popen(
        command, env=environment, encoding="utf-8", errors="replace", stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
