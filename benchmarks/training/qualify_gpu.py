"""Qualifies a GPU: its results against the CPU's, and a graph's and a compiled network's losses against eager ones.

    python -m benchmarks.training.qualify_gpu DATA [--sizes n x] [--jobs 1]

It prints a table, and exits with 1 if any results differ. `gpu_speed.py` measures the speed.
"""

import argparse
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
from benchmarks.speed.train_speed import time_ours

from rdd import Predictor, zoo
from rdd.data.dataset import Dataset, load_dataset
from rdd.plugin.weights.files import load_model
from rdd.scoring import score

MAX_MAP_LOSS = 0.003
MAX_LOSS_DRIFT = 0.02  # a GPU sums in no fixed order
MAX_OUTPUT_ERROR = 1e-2
MODES = {
    "eager": ["--no-compile", "--cfg-options", "cuda_graph=False"],
    "from a graph": ["--no-compile", "--cfg-options", "cuda_graph=True"],
    "compiled, from a graph": ["--compile", "--cfg-options", "cuda_graph=True"],
}
PRESET_MODELS = ("yolov7_ca", "yolov7_tiny")


def output_error(device: str) -> float:
    """The largest difference between the bundled network's raw fp32 outputs on the device and on the CPU."""
    model, info = load_model(zoo.find_weights(zoo.DEFAULT_MODEL))
    image = torch.rand(2, 3, info.img_size, info.img_size)
    with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        expected, found = (
            [level.cpu() for part in model.to(on)(image.to(on)) for level in part] for on in ("cpu", device)
        )
    return max(float((first - second).abs().max()) for first, second in zip(expected, found, strict=True))


def map50(dataset: Dataset, **options: object) -> float:
    images = dataset.images("val")
    found = list(Predictor(score_thr=0.001, **options).predict([image.path for image in images]))
    return score(found, [image.truth for image in images], [image.country for image in images]).map50


def report(check: str, value: str, passes: bool) -> bool:
    print(f"| {check} | {value} | {'yes' if passes else 'NO'} |", flush=True)
    return passes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda text: Path(text).resolve())
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--sizes", nargs="+", choices=list("nsmlx"), default=["n", "x"])
    parser.add_argument("--img-size", type=int, default=640)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--jobs", type=int, default=1, help="trainings at a time; RDD-YOLO-x takes 14 GB")
    args = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("PyTorch sees no CUDA device")
    dataset = load_dataset(args.data)
    options = ["--device", args.device, "--img-size", args.img_size, "--batch-size", args.batch_size]
    print(f"| {torch.cuda.get_device_name(args.device)}, PyTorch {torch.__version__} | Measured | Passes |")
    print("|---|---|---|")

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(args.jobs) as pool:
        scratch = Path(folder)
        runs = {
            (size, mode): pool.submit(time_ours, f"rdd_yolo_v8{size}", args.data, scratch / mode, 1, options + flags)
            for mode, flags in reversed(MODES.items())
            for size in args.sizes
        }
        preset_runs = [pool.submit(time_ours, config, args.data, scratch, 1, options) for config in PRESET_MODELS]

        error = output_error(args.device)
        passes = [report("Largest difference from the CPU's outputs, fp32", f"{error:.1e}", error <= MAX_OUTPUT_ERROR)]
        cpu, gpu = map50(dataset, device="cpu", runtime="torch"), map50(dataset, device=args.device)
        passes += [
            report("Bundled model's mAP50: CPU / GPU in fp16", f"{cpu:.4f} / {gpu:.4f}", cpu - gpu <= MAX_MAP_LOSS)
        ]

        for run in preset_runs:
            run.result()
        preset = Predictor([scratch / config for config in PRESET_MODELS], preset="orddc2024", device=args.device)
        paths = [image.path for image in dataset.images("val")]
        count = len(list(preset.predict(paths)))
        passes += [
            report("YOLOv7-CA and YOLOv7-tiny train, and their preset predicts", f"{count} images", count == len(paths))
        ]

        for size in args.sizes:
            eager, *others = (runs[size, mode].result()["loss"] for mode in MODES)
            for mode, loss in zip(list(MODES)[1:], others, strict=True):
                check = f"RDD-YOLO-{size}, the first epoch's loss: eager / {mode}"
                passes += [report(check, f"{eager:.3f} / {loss:.3f}", abs(loss / eager - 1) <= MAX_LOSS_DRIFT)]
    sys.exit(not all(passes))


if __name__ == "__main__":
    main()
