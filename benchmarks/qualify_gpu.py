"""Qualifies a GPU machine: checks its results against the CPU's, trains briefly, and measures it beside Ultralytics.

    python benchmarks/qualify_gpu.py DATA [--size n|x] [--out work_dirs/gpu.md]

It writes a table for docs/performance.md, and exits with 1 if the GPU's results differ. The rows for Ultralytics
(AGPL, no dependency of this project) are left out where it is not installed.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from pathlib import Path

import torch
from train_speed import time_ours, time_peer

from rdd import Predictor, zoo
from rdd.data.dataset import load_dataset
from rdd.plugin.weights.files import load_model
from rdd.scoring import score

MAX_MAP_LOSS = 0.003
MAX_LOSS_DRIFT = 0.02  # a GPU sums in no fixed order
MAX_OUTPUT_ERROR = 1e-2


def output_error(device: str) -> float:
    """The largest difference between the bundled network's raw fp32 outputs on the device and on the CPU."""
    torch.backends.cudnn.allow_tf32 = False
    model, info = load_model(zoo.find_weights(zoo.DEFAULT_MODEL))
    image = torch.rand(2, 3, info.img_size, info.img_size)
    with torch.no_grad():
        expected, found = (
            [level.cpu() for part in model.to(on)(image.to(on)) for level in part] for on in ("cpu", device)
        )
    torch.backends.cudnn.allow_tf32 = True
    return max(float((first - second).abs().max()) for first, second in zip(expected, found, strict=True))


def milliseconds(predict: Callable[[list[str]], Iterable[object]], paths: list[str]) -> float:
    """Per image, from file to boxes, after a first pass."""
    list(predict(paths))
    started = time.perf_counter()
    list(predict(paths))
    return 1000 * (time.perf_counter() - started) / len(paths)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda text: Path(text).resolve())
    parser.add_argument("--out", type=Path, default=Path("work_dirs/gpu.md"))
    parser.add_argument("--device", default="cuda:0", help="`cpu` rehearses the script")
    parser.add_argument("--size", choices=list("nsmlx"), default="x")
    parser.add_argument("--img-size", type=int, default=640)
    parser.add_argument("--batch-size", type=int, default=16)
    args = parser.parse_args()
    if args.device != "cpu" and not torch.cuda.is_available():
        parser.error("PyTorch sees no CUDA device")
    dataset = load_dataset(args.data)
    images, trained = dataset.images("val"), len(dataset.images("train"))
    paths = [str(image.path) for image in images]
    labels = [image.truth for image in images], [image.country for image in images]
    name = "CPU" if args.device == "cpu" else torch.cuda.get_device_name(args.device)
    lines = [
        f"| {name}, PyTorch {torch.__version__}, {args.img_size} px, batch {args.batch_size} | Measured |",
        "|---|---|",
    ]

    def report(label: str, value: str) -> None:
        lines.append(f"| {label} | {value} |")
        print(lines[-1], flush=True)
        args.out.parent.mkdir(parents=True, exist_ok=True)
        args.out.write_text("\n".join(lines) + "\n")

    error = output_error(args.device)
    report("Largest difference from the CPU's outputs, fp32", f"{error:.1e}")
    cpu, gpu = (
        score(list(Predictor(device=device, runtime="torch", score_thr=0.001).predict(paths)), *labels).map50
        for device in ("cpu", args.device)
    )
    report("Bundled model's mAP50: CPU / device, default precision", f"{cpu:.4f} / {gpu:.4f}")

    drift = 0.0
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        options = ["--device", args.device, "--img-size", args.img_size, "--batch-size", args.batch_size]
        main_config = f"rdd_yolo_v8{args.size}"
        ours = time_ours(main_config, args.data, scratch, 2, options)
        report(
            f"Training RDD-YOLO-{args.size}, images a second in the second epoch", f"{trained / ours['seconds']:.0f}"
        )
        if args.device != "cpu":
            graphed = time_ours(
                main_config, args.data, scratch / "graph", 2, [*options, "--cfg-options", "cuda_graph=True"]
            )
            report("The same from a CUDA graph", f"{trained / graphed['seconds']:.0f}")
            drift = abs(graphed["loss"] / ours["loss"] - 1)
            report("The graph's first epoch's loss, off the eager step's by", f"{drift:.2%}")
        predictor = Predictor(scratch / main_config, device=args.device, score_thr=0.25)
        report(f"Predicting with RDD-YOLO-{args.size}, ms an image", f"{milliseconds(predictor.predict, paths):.2f}")
        for config in ("yolov7_ca", "yolov7_tiny"):
            time_ours(config, args.data, scratch, 1, options)
        preset = Predictor([scratch / "yolov7_ca", scratch / "yolov7_tiny"], preset="orddc2024", device=args.device)
        report("The ORDDC preset, ms an image", f"{milliseconds(preset.predict, paths):.2f}")
        if find_spec("ultralytics"):
            model, shared = (
                f"yolov8{args.size}.yaml",
                {"imgsz": args.img_size, "batch": args.batch_size, "device": args.device},
            )
            peer = time_peer(args.data, scratch, model=model, epochs=2, optimizer="SGD", **shared)
            report(f"Training Ultralytics' YOLOv8{args.size}, images a second", f"{trained / peer['seconds']:.0f}")
            os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0")
            from ultralytics import YOLO

            yolo = YOLO(scratch / "train/weights/last.pt")
            listing = scratch / "images.txt"
            listing.write_text("\n".join(paths))
            options = {"half": args.device != "cpu", "stream": True, "verbose": False, **shared}
            report(
                "Predicting with it, ms an image",
                f"{milliseconds(lambda _: yolo.predict(listing, **options), paths):.2f}",
            )
    sys.exit(error > MAX_OUTPUT_ERROR or cpu - gpu > MAX_MAP_LOSS or drift > MAX_LOSS_DRIFT)


if __name__ == "__main__":
    main()
