"""Times each command as a whole process, beside Ultralytics' YOLO26n where it has the same job, and prints a table.

    python -m benchmarks.speed.speed DATA LARGE --work DIR [--model MODEL] [--rows ROW ...]

DATA is RDD2022 or a part of it, and LARGE a folder of photos of 4K or so. Inputs are made in DIR when a row first needs
them; `--prepare` does only that. Both sides run at 640 px on all cores, and otherwise by their defaults. YOLO26n has
random weights: it finds nothing, which favours it. Needs Linux, an idle machine, and Ultralytics (AGPL), which is no
dependency of this project.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks import REPOSITORY

IMG_SIZE, CORES = 640, len(os.sched_getaffinity(0))
RDD = [sys.executable, "-m", "rdd"]
VIDEOS = ("h264-1080p", "hevc-1080p", "h264-4k", "hevc-4k")
CLASSES = ["D00", "D10", "D20", "D40"]

MAKE_PEER = f"""
import torch
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel

torch.manual_seed(0)
model = DetectionModel("yolo26n.yaml", nc=4)
model.names = dict(enumerate({CLASSES}))
torch.save({{"model": model, "train_args": {{"imgsz": {IMG_SIZE}}}}}, "peer.pt")
"""
EXPORT_PEER = f'YOLO("peer.pt").export(format="openvino", imgsz={IMG_SIZE})'
PEER = f"""
import json, os, sys, torch
from ultralytics import YOLO

model, options = YOLO(sys.argv[1], task="detect"), dict(imgsz={IMG_SIZE}, device="cpu")
for event in ("on_predict_start", "on_val_start", "on_train_start"):
    model.add_callback(event, lambda _: torch.set_num_threads({CORES}))  # it leaves one core idle
folder = dict(project=os.path.abspath("runs"), exist_ok=True)
"""
PEER_PREDICT = """
with open("peer.jsonl", "w") as file:
    for result in model.predict(sys.argv[2], stream=True, verbose=False, **options):
        print(json.dumps({"image": result.path, "boxes": result.boxes.data.tolist()}), file=file)
"""
PEER_TEST = "model.val(data=sys.argv[2], **options, **folder)"
PEER_START = """
model.add_callback("on_train_batch_start", lambda _: os._exit(0))
model.train(data=sys.argv[2], **options, **folder)
"""
OUR_START = """
import os
from rdd.api.options import load_plugin
from rdd.cli import main

load_plugin([])  # as the command does, with the garbage collector paused
from rdd.plugin.train.loop import RDDTrainLoop

RDDTrainLoop.run_iter = lambda *args: os._exit(0)
main()
"""
OUR_PREDICTOR = f"""
import glob, sys, cv2
from rdd import Predictor

predictor = Predictor(sys.argv[1], img_size={IMG_SIZE}, device="cpu")
for path in sorted(glob.glob(sys.argv[2] + "/*")):
    (found,) = predictor.predict(cv2.imread(path))
"""
PEER_PREDICTOR = """
import glob, cv2

for path in sorted(glob.glob(sys.argv[2] + "/*")):
    (found,) = model.predict(cv2.imread(path), verbose=False, **options)
"""
SURVEY = f"""
import sys
sys.path.append({str(REPOSITORY)!r})
from benchmarks.speed.survey_speed import main

main()
"""
MAKE_VIDEO = f"""
import sys
from pathlib import Path
sys.path.append({str(REPOSITORY)!r})
from benchmarks.speed.survey_speed import ROWS, clip_of, repeat

name, data, count, target = sys.argv[1:]
repeat(clip_of(name, Path(data), Path("survey")), ROWS[name].clip_seconds, Path(target), int(count))
"""


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def run(*command: object, cache: str = "cache") -> Run:
    settings = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_CONFIG_DIR": os.getcwd(), "RDD_CACHE_DIR": cache}
    environment = os.environ | settings | {"OMP_NUM_THREADS": str(CORES), "OPENVINO_TELEMETRY_OPTOUT": "1"}
    with open("log.txt", "w") as log:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        sys.exit(Path("log.txt").read_text()[-3000:])
    return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def made(name: str, make: Callable[[Path], object]) -> str:
    """An input that is made once, and whole or not at all."""
    if not os.path.exists(name):
        with tempfile.TemporaryDirectory(dir=".") as scratch:
            make(Path(scratch, name))
            Path(scratch, name).rename(name)
    return name


def spread(items: list[Path], count: int) -> list[Path]:
    """Evenly spaced, or repeated if there are too few."""
    return [items[index * len(items) // count] for index in range(count)]


class Benchmark:
    """Each row's method gets its inputs first, and times nothing if it is only `preparing`."""

    def __init__(self, data: Path, large: Path, model: str) -> None:
        self.data, self.large, self.model = data, large, model
        self.preparing = True
        self.thousand: Run | None = None

    def photos(self, count: int, large: bool = False) -> str:
        def link(folder: Path) -> None:
            sources = sorted(self.large.rglob("*.jpg") if large else self.data.glob("*/train/images/*.jpg"))
            folder.mkdir()
            for index, source in enumerate(spread(sources, count)):
                (folder / f"{index:05}.jpg").symlink_to(source)

        return made(f"{'large' if large else 'photos'}-{count}", link)

    def video(self, name: str, repeats: int = 1) -> str:
        command = [sys.executable, "-c", MAKE_VIDEO, name, self.data, repeats]
        return made(f"{name}-{repeats}.mp4", lambda path: run(*command, path))

    def dataset(self, training: int, validation: int) -> str:
        """In YOLO's layout, which both sides read."""
        convert = ["data", "convert", self.data, "--to", "yolo", "--classes", ",".join(CLASSES)]
        made("yolo", lambda folder: run(*RDD, *convert, "--out", folder))

        def link(root: Path) -> None:
            for split, count in (("train", training), ("val", validation)):
                images, labels = root / "images" / split, root / "labels" / split
                images.mkdir(parents=True)
                labels.mkdir(parents=True)
                for index, image in enumerate(spread(sorted(Path("yolo/images", split).rglob("*.jpg")), count)):
                    os.link(image, images / f"{split}{index:05}.jpg")
                    label = Path("yolo/labels", image.relative_to("yolo/images")).with_suffix(".txt")
                    os.link(label, labels / f"{split}{index:05}.txt")
            (root / "data.yaml").write_text(f"train: images/train\nval: images/val\nnames: {CLASSES}\n")

        return made(f"labelled-{training}-{validation}", link)

    def run(self, *command: object, cache: str = "cache") -> Run:
        return Run(1, 1, 1) if self.preparing else run(*command, cache=cache)

    def predict(self, source: str, *options: str, cache: str = "cache") -> Run:
        settings = ["--model", self.model, "--img-size", IMG_SIZE, "--device", "cpu", "--out", "ours.jsonl"]
        return self.run(*RDD, "predict", source, *settings, *options, cache=cache)

    def peer(self, program: str, source: str, model: str = "peer.pt") -> Run:
        return self.run(sys.executable, "-c", PEER + program, model, source)

    def line(self, work: str, own: Run, peer: Run | None = None, tenth: Run | None = None) -> None:
        ours = f"{own.seconds:.1f} s ({own.cpu_seconds:.1f} s of CPU), {own.megabytes:.0f} MB"
        if tenth:
            ours += f": {own.seconds / tenth.seconds:.1f} and {own.megabytes / tenth.megabytes:.2f} times a tenth's"
        theirs = f"{peer.seconds:.1f} s ({peer.cpu_seconds:.1f} s) | {peer.seconds / own.seconds:.2f}" if peer else "|"
        if not self.preparing:
            print(f"| {work} | {ours} | {theirs} |", flush=True)

    def row_one(self) -> None:
        source = self.photos(1)
        peer = self.peer(PEER_PREDICT, source)
        self.line("One photo", self.predict(source), peer)
        with tempfile.TemporaryDirectory() as empty:
            self.line("One photo, the first run on a computer", self.predict(source, cache=empty), peer)

    def row_photos(self) -> None:
        source = self.photos(1000)
        self.thousand = self.predict(source)
        self.line("1,000 photos", self.thousand, self.peer(PEER_PREDICT, source))
        exported = self.peer(PEER_PREDICT, source, "peer_openvino_model")
        self.line("The same, against its OpenVINO export", self.thousand, exported)

    def row_many(self) -> None:
        tenth = self.thousand or self.predict(self.photos(1000))
        self.line("10,000 photos", self.predict(self.photos(10_000)), tenth=tenth)

    def row_large(self) -> None:
        source = self.photos(100, large=True)
        peer = self.peer(PEER_PREDICT, source)
        self.line("100 4K photos, `--large resize`", self.predict(source, "--large", "resize"), peer)
        self.line("The same by default", self.predict(source), peer)

    def row_video(self) -> None:
        runs = {}
        for name in VIDEOS:
            runs[name] = self.predict(source := self.video(name))
            self.line(f"Every frame of the clip `{name}`", runs[name], self.peer(PEER_PREDICT, source))
        self.line(f"`{VIDEOS[0]}` ten times over", self.predict(self.video(VIDEOS[0], 10)), tenth=runs[VIDEOS[0]])

    def row_predictor(self) -> None:
        source = self.photos(200)
        own = self.run(sys.executable, "-c", OUR_PREDICTOR, self.model, source)
        self.line("`Predictor` on 200 arrays, a call for each", own, self.peer(PEER_PREDICTOR, source))

    def row_test(self) -> None:
        own = None
        for count in (300, 3000):
            data = self.dataset(16, count)
            options = ["--data", data, "--img-size", IMG_SIZE, "--device", "cpu", "--work-dir", "runs/test"]
            tenth, own = own, self.run(*RDD, "test", "rdd_yolo_mobile", self.model, *options)
            self.line(f"`rdd test` on {count:,} images", own, self.peer(PEER_TEST, f"{data}/data.yaml"), tenth)

    def row_start(self) -> None:
        tenth = None
        for count in (4000, 40_000):
            data = self.dataset(count * 9 // 10, count // 10)
            for listing in Path(data).glob("labels/*.cache"):  # Ultralytics' own
                listing.unlink()
            with tempfile.TemporaryDirectory() as empty:
                own = self.start_training(data, empty)
                work = f"Until training's first step, {count:,} labelled images"
                self.line(work, own, self.peer(PEER_START, f"{data}/data.yaml"), tenth)
                if tenth:
                    again = self.start_training(data, empty)
                    self.line("The same, a second time", again, self.peer(PEER_START, f"{data}/data.yaml"))
            tenth = own

    def start_training(self, data: str, cache: str) -> Run:
        shutil.rmtree("runs/start", ignore_errors=True)
        options = ["--data", data, "--pretrained", self.model, "--img-size", IMG_SIZE, "--work-dir", "runs/start"]
        command = [sys.executable, "-c", OUR_START, "train", "rdd_yolo_mobile", "--device", "cpu"]
        return self.run(*command, *options, cache=cache)

    def row_survey(self) -> None:
        """It has no counterpart, and tables of its own."""
        for name in VIDEOS:
            self.video(name)
        command = [sys.executable, "-c", SURVEY, self.data, "--model", self.model, "--work-dir", "survey"]
        for options in (["--rows", VIDEOS[0], "--seconds", 20, 200], ["--rows", *VIDEOS[1:], "--seconds", 20]):
            if not self.preparing:
                print(flush=True)
                subprocess.run(list(map(str, command + options)), check=True, stderr=subprocess.DEVNULL)


def main() -> None:
    rows = [name.removeprefix("row_") for name in vars(Benchmark) if name.startswith("row_")]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("data", "large"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--model", type=os.path.abspath, help="An rdd_yolo_mobile file. Default: the bundled one.")
    parser.add_argument("--rows", nargs="+", choices=rows, default=rows)
    parser.add_argument("--prepare", action="store_true")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    os.chdir(args.work)

    benchmark = Benchmark(args.data, args.large, args.model or "rdd_yolo_mobile")
    if not Path("peer_openvino_model").exists():
        run(sys.executable, "-c", MAKE_PEER + EXPORT_PEER)
    for row in args.rows:
        getattr(benchmark, f"row_{row}")()
    if args.prepare:
        return
    benchmark.preparing, benchmark.thousand = False, None
    benchmark.predict(benchmark.photos(1))  # fills the cache
    print(f"{Path('log.txt').read_text().splitlines()[-3]}; {CORES} cores\n")
    print("| Work | Ours | Ultralytics | Times as fast |\n|---|---|---|---|")
    for row in args.rows:
        getattr(benchmark, f"row_{row}")()


if __name__ == "__main__":
    main()
