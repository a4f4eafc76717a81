"""Times `rdd predict` beside Ultralytics: whole processes, on the same weights, images, size and cores.

    python benchmarks/predict_speed.py DATA LARGE_IMAGES WEIGHTS --work DIR [--rows ROW ...]

WEIGHTS is the state dict, as safetensors, of an Ultralytics YOLOv8n with four classes. The first call fills DIR with
models and inputs, and warms the caches; with an empty --rows it does only that. Needs Linux, an idle machine, and
Ultralytics (AGPL), which is no dependency of this project.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

IMAGES, LARGE_IMAGES, IMG_SIZE = 1000, 300, 640
CORES = len(os.sched_getaffinity(0))
RDD = [sys.executable, "-m", "rdd"]

MAKE_PEER = """
import sys, torch
from safetensors.torch import load_file
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel

model = DetectionModel("yolov8n.yaml", nc=4)
model.load_state_dict(load_file(sys.argv[1]))
model.names = dict(enumerate(["D00", "D10", "D20", "D40"]))
torch.save({"model": model, "train_args": {"imgsz": 320}}, "peer.pt")
YOLO("peer.pt").export(format="openvino", imgsz=int(sys.argv[2]))
"""
RUN_PEER = """
import json, sys, torch
from ultralytics import YOLO

model = YOLO(sys.argv[1], task="detect")
model.add_callback("on_predict_start", lambda _: torch.set_num_threads(int(sys.argv[4])))  # it leaves one core idle
with open("peer.jsonl", "w") as file:
    for result in model.predict(sys.argv[2], imgsz=int(sys.argv[3]), device="cpu", stream=True, verbose=False):
        print(json.dumps({"image": result.path, "boxes": result.boxes.data.tolist()}), file=file)
"""
MAKE_VIDEOS = """
import av, cv2, glob

paths = sorted(glob.glob("images/*"))
for name, count in (("short.mp4", len(paths) // 10), ("long.mp4", len(paths))):
    with av.open(name, "w") as container:
        stream = container.add_stream("mpeg4", rate=25, width=1280, height=720, bit_rate=8_000_000)
        for path in paths[:count]:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(cv2.resize(cv2.imread(path), (1280, 720)), "bgr24")))
        container.mux(stream.encode())
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float
    foreign: float  # the share of the machine that other processes took meanwhile

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB (others used {self.foreign:.0%} of the machine)"


def busy_seconds() -> float:
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


def run(*command: object, cache: str = "cache") -> Run:
    settings = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_CONFIG_DIR": os.getcwd(), "RDD_CACHE_DIR": cache}
    environment = os.environ | settings | {"OMP_NUM_THREADS": str(CORES), "OPENVINO_TELEMETRY_OPTOUT": "1"}
    with open("log.txt", "w") as log:
        busy, start = busy_seconds(), time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        sys.exit(Path("log.txt").read_text()[-3000:])
    foreign = (busy_seconds() - busy - usage.ru_utime - usage.ru_stime) / (seconds * CORES)
    return Run(seconds, usage.ru_maxrss / 1024, max(foreign, 0))


def ours(source: str, *options: str, model: str = "peer.safetensors", cache: str = "cache") -> Run:
    settings = ["--model", model, "--img-size", IMG_SIZE, "--device", "cpu", "--out", "ours.jsonl"]
    return run(*RDD, "predict", source, *settings, *options, cache=cache)


def peer(source: str, model: str = "peer.pt", threads: int = CORES) -> Run:
    return run(sys.executable, "-c", RUN_PEER, model, source, IMG_SIZE, threads)


def copy_images(sources: list[Path], folder: str, count: int) -> None:
    """Evenly spaced, or repeated if there are too few."""
    os.makedirs(folder, exist_ok=True)
    for index in range(count):
        shutil.copyfile(sources[index * len(sources) // count], f"{folder}/{index:05}.jpg")


def prepare(data: Path, large: Path, weights: Path) -> None:
    photos, training = sorted(data.glob("*/train/images/*.jpg")), set((data / "splits/train.txt").read_text().split())
    copy_images(photos, "images", IMAGES)
    copy_images(photos, "tenth", IMAGES // 10)
    copy_images(photos, "one", 1)
    copy_images([photo for photo in photos if photo.stem in training], "calibration", 200)
    copy_images(sorted(large.rglob("*.jpg")), "large", LARGE_IMAGES)
    run(sys.executable, "-c", MAKE_VIDEOS)
    run(sys.executable, "-c", MAKE_PEER, weights, IMG_SIZE)
    run(*RDD, "import", "peer.pt", "--out", "peer.safetensors")
    run(*RDD, "export", "peer.safetensors", "--to", "openvino", "--int8", "--data", "calibration", "--out", "int8")
    ours("one")
    ours("one", model="int8")
    peer("one", threads=1)


def compare(work: str, own: Run, **peers: Run) -> None:
    print(f"{work}: {own}")
    for name, other in peers.items():
        print(f"    {other.seconds / own.seconds:.2f} times as fast as Ultralytics' {name}: {other}", flush=True)


def time_images() -> None:
    pt = peer("images")
    compare(f"{IMAGES} images", ours("images"), pt=pt, openvino=peer("images", "peer_openvino_model"))
    compare(f"{IMAGES} images, int8", ours("images", model="int8"), pt=pt)


def time_first_run() -> None:
    with tempfile.TemporaryDirectory() as empty:
        compare("one image, first run", ours("one", cache=empty))


def measure_memory() -> None:
    for short, long in (("tenth", "images"), ("short.mp4", "long.mp4")):
        print(f"peak memory: {short} {ours(short).megabytes:.0f} MB, {long} {ours(long).megabytes:.0f} MB", flush=True)


def compare_boxes() -> None:
    """The imported model against Ultralytics' own boxes."""
    peer("tenth", threads=1)
    ours("tenth", "--precision", "fp32")
    own, theirs = (map(json.loads, Path(name).read_text().splitlines()) for name in ("ours.jsonl", "peer.jsonl"))
    errors, unlike = [], 0
    for one, other in zip(own, theirs, strict=True):
        unlike += len(one["detections"]) != len(other["boxes"])
        for found, box in zip(one["detections"], other["boxes"], strict=False):
            errors.append(max(abs(a - b) for a, b in zip(found["box"], box[:4], strict=True)))
    print(f"{len(errors)} boxes differ by at most {max(errors):.4f} px; {unlike} images differ in their number")


ROWS = {
    "images": time_images,
    "large": lambda: compare(f"{LARGE_IMAGES} large images", ours("large", "--large", "resize"), pt=peer("large")),
    "one": lambda: compare("one image", ours("one"), pt=peer("one")),
    "first": time_first_run,
    "memory": measure_memory,
    "boxes": compare_boxes,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("data", "large", "weights"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--rows", nargs="*", choices=ROWS, default=list(ROWS))
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    os.chdir(args.work)
    if not Path("int8").exists():
        prepare(args.data, args.large, args.weights)
    for row in args.rows:
        ROWS[row]()


if __name__ == "__main__":
    main()
