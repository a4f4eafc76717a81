"""Times one training epoch of YOLOv8n beside Ultralytics: same images, size, batch, optimiser and augmentation.

    python -m benchmarks.speed.train_speed DATA [--img-size 320] [--precision fp32] [--rounds 3]

Needs Ultralytics (AGPL), which is no dependency of this project. Run it on an idle machine.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

PEER = """
import json, os, sys, time
from ultralytics import YOLO
import torch

settings = json.loads(sys.argv[1])
threads, result, marks = settings.pop("threads"), settings.pop("result"), []

def start(trainer):
    if threads:
        torch.set_num_threads(threads)
    marks.append(time.perf_counter())

def end(trainer):
    if trainer.device.type == "cuda":
        torch.cuda.synchronize()
    if trainer.epoch + 1 == trainer.epochs:
        with open(result, "w") as file:
            json.dump({"seconds": time.perf_counter() - marks[-1]}, file)
        os._exit(0)  # its validation is not timed

model = YOLO(settings.pop("model"))
model.add_callback("on_train_epoch_start", start)
model.add_callback("on_train_epoch_end", end)
model.train(plots=False, pretrained=False, close_mosaic=0, val=False, save=False, exist_ok=True, **settings)
"""


def run(command: list[object], log: Path) -> float:
    """Returns the peak memory in GB."""
    environment = os.environ | {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_CONFIG_DIR": str(log.parent)}
    with log.open("w") as output:
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, env=environment, cwd=log.parent
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(log.read_text()[-3000:])
    return usage.ru_maxrss / 1e6


def time_ours(config: str, data: Path, scratch: Path, epochs: int, options: list[object]) -> dict[str, float]:
    """The last epoch, without its validation, and the first one's loss."""
    scratch.mkdir(exist_ok=True)
    command = [sys.executable, "-m", "rdd", "train", config, "--data", data, "--pretrained", "none", "--epochs", epochs]
    memory = run([*command, "--work-dir", scratch / config, *options], scratch / f"{config}.log")
    history = json.loads((scratch / config / "history.json").read_text())
    return {"seconds": history[-1]["seconds"], "loss": history[0]["loss"], "gb": memory}


def time_peer(data: Path, scratch: Path, threads: int | None = None, **settings: object) -> dict[str, float]:
    if not (scratch / "yolo").exists():
        run(
            [sys.executable, "-m", "rdd", "data", "convert", data, "--to", "yolo", "--out", scratch / "yolo"],
            scratch / "log",
        )
    result = scratch / "peer.json"
    settings |= {
        "data": str(scratch / "yolo/data.yaml"),
        "project": str(scratch),
        "threads": threads,
        "result": str(result),
    }
    memory = run([sys.executable, "-c", PEER, json.dumps(settings)], scratch / "peer.log")
    return json.loads(result.read_text()) | {"gb": memory}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda text: Path(text).resolve())
    parser.add_argument("--img-size", type=int, default=320)
    parser.add_argument("--precision", default="auto", help="fp32 simulates a processor without bf16")
    parser.add_argument("--rounds", type=int, default=1, help="the two take turns, which evens out a machine's drift")
    parser.add_argument("--skip-stock", action="store_true", help="time the peer on every core only")
    args = parser.parse_args()
    options = ["--img-size", args.img_size, "--device", "cpu", "--cfg-options", f"precision={args.precision}"]
    options += ["optim_wrapper.optimizer.type=AdamW", "optim_wrapper.optimizer.lr=0.00125"]
    peers = {"Ultralytics on every core": len(os.sched_getaffinity(0))}
    peers |= {} if args.skip_stock else {"Ultralytics, stock": None}
    settings = {"model": "yolov8n.yaml", "imgsz": args.img_size, "epochs": 1, "device": "cpu"}
    seconds: Counter[str] = Counter()

    def report(label: str, result: dict[str, float]) -> None:
        seconds[label] += result["seconds"]
        print(f"{label}: {result['seconds']:.1f} s, {result['gb']:.1f} GB", flush=True)

    for _ in range(args.rounds):
        with tempfile.TemporaryDirectory() as scratch:
            report("rdd train", time_ours("yolov8n", args.data, Path(scratch), 1, options))
            for label, threads in peers.items():
                report(label, time_peer(args.data, Path(scratch), threads, **settings))
    for label in peers:
        print(f"{label} takes {seconds[label] / seconds['rdd train']:.2f} times as long.")


if __name__ == "__main__":
    main()
