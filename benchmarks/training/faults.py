"""Kills a small training run again and again, and checks that it still ends with the uninterrupted run's weights.

    python -m benchmarks.training.faults [--kills 20]

Every other kill waits until a checkpoint or model file is being written. Then it compares the peak memory of a run
with that of one ten times as long. Linux only: runs are forked from this process, which spares them the imports.
"""

import argparse
import os
import random
import signal
import tempfile
import time
from pathlib import Path

import torch

from rdd.cli import main as rdd
from rdd.data.sample import write_sample
from rdd.plugin.runs import training  # noqa: F401
from rdd.plugin.train.work_folder import checkpoints

CONFIG = """_base_ = "rdd::rdd_yolo_v8n.py"
widen_factor, img_size, batch_size, load_from, workers = 0.125, 64, 4, None, 0
"""


def start(root: Path, name: str, epochs: int, *options: str) -> int:
    if pid := os.fork():
        return pid
    with (root / f"{name}.log").open("a") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    arguments = ["--data", root / "data", "--work-dir", root / name, "--epochs", epochs, "--device", "cpu", *options]
    try:
        rdd(["train", str(root / "config.py"), "--resume", *map(str, arguments)])
    except SystemExit as stop:
        os._exit(int(stop.code or 0))
    finally:
        os._exit(1)


def finish(pid: int) -> float:
    """Returns the peak memory in MB."""
    _, status, usage = os.wait4(pid, 0)
    assert status == 0, f"a run ended with status {status}"
    return usage.ru_maxrss / 1e3


def wait_for(condition, pid: int) -> None:
    while not condition():
        assert os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None, "a run ended before its kill"
        time.sleep(0.0005)


def kill_once(root: Path, epochs: int, during_save: bool, rng: random.Random) -> bool:
    """Returns whether the kill left a half-written file."""
    folder, log = root / "killed", root / "killed.log"
    starts = log.read_text().count("Training at")
    pid = start(root, "killed", epochs)

    def is_saving() -> bool:
        return any(folder.glob(f".*.pth.{pid}-*.partial")) or any(folder.glob(f".*.safetensors.{pid}-*.partial"))

    wait_for(lambda: log.read_text().count("Training at") > starts, pid)
    time.sleep(rng.uniform(0, 1.5))
    if during_save:
        wait_for(is_saving, pid)
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    return is_saving()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--epochs", type=int, default=50)
    args = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        write_sample(root / "data", images=23, size=96)
        (root / "config.py").write_text(CONFIG)
        (root / "killed.log").touch()
        short = finish(start(root, "short", args.epochs // 10))
        long = finish(start(root, "whole", args.epochs))
        print(f"Peak memory: {short:.0f} MB, and {long:.0f} MB over ten times the iterations", flush=True)
        rng = random.Random(0)
        in_saves = sum(kill_once(root, args.epochs, kill % 2 == 1, rng) for kill in range(args.kills))
        finish(start(root, "killed", args.epochs))
        whole, killed = (torch.load(checkpoints(root / run)[-1])["state_dict"] for run in ("whole", "killed"))
        torch.testing.assert_close(killed, whole, rtol=0, atol=0)
        print(f"{args.kills} kills, {in_saves} of them during a save: the final weights are identical")


if __name__ == "__main__":
    main()
