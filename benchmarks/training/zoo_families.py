"""Takes one config of each family in mmdet's and mmyolo's zoos through two training steps, a test and a prediction.

    python -m benchmarks.training.zoo_families [FAMILY...]

docs/reference/zoo.md sums up its lines.
The images are generated and the weights random: this shows what runs, not how well.
"""

import io
import re
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from rdd.cli import main as rdd
from rdd.data.sample import write_sample
from rdd.plugin.models.size import run_network
from rdd.plugin.weights.files import load_model

# Folders of other tasks, or of recipes and datasets for a family that has its own.
NOT_FAMILIES = re.compile(
    r"_base_|common|misc|deploy|legacy.*|.*sort|.*track.*|reid|.*_vis|mask2former|maskformer|panoptic.*|solo.*|condinst"
    r"|boxinst|yolact|queryinst|point_rend|mask_rcnn|ms_rcnn|htc|scnet|cityscapes|deepfashion|dsdl|lvis|objects365"
    r"|openimages|pascal_voc|v3det|wider_face|albu_example|instaboost|simple_copy_paste|strong_baselines|scratch"
    r"|selfsup_pretrain|seesaw_loss|razor"
)
OTHER_TASKS = re.compile(
    r"mask|htc|ins[-_]|centernet_r18|pose|rotated|tta|rpn_r|fast-rcnn|^rpn|crowdhuman|voc|cat\b|base"
)
SMALL = re.compile(r"update|r18|r50|[-_](n|t|s|tiny|nano)[-_]|mobilenet|w18|400MF|ssd300")


def preference(path):
    """A small detector of boxes that has its family's part."""
    family, name = (re.sub(r"[-_]", "", each) for each in (path.parent.name, path.stem))
    return bool(OTHER_TASKS.search(path.stem)), family not in name, not SMALL.search(path.stem), len(name)


def families():
    for package in ("mmdet", "mmyolo"):
        root = Path(find_spec(package).origin).parent / ".mim/configs"
        for folder in sorted(root.iterdir()):
            configs = sorted(folder.glob("*.py")) if not NOT_FAMILIES.fullmatch(folder.name) else []
            configs.sort(key=preference)
            if configs:
                yield f"{package}::{folder.name}/{configs[0].name}"


def refusal(*args):
    """The command's one line of error, if it has one."""
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as messages:
        try:
            rdd([str(arg) for arg in args])
        except SystemExit as stop:
            if stop.code not in (0, 2):
                raise
    return "".join(re.findall(r"^error: (.*)", messages.getvalue(), re.MULTILINE))


def outcome(detector, data, folder):
    config, run, found = folder / f"{folder.name}.py", folder / "run", folder / "found.jsonl"
    settings = "ema = None\nworkers = 0"
    config.write_text(f'_base_ = "rdd::_base_/mmdet.py"\ndetector = "{detector}"\n{settings}\n')
    size = 320 if re.search("ssd|dino|ddq", detector) else 128  # for their strides, or their 900 queries
    options = ["--pretrained", "none", "--epochs", 1, "--batch-size", 2, "--img-size", size, "--device", "cpu"]
    if reason := refusal("train", config, "--data", data, "--work-dir", run, *options):
        return f"{'FAILED LATE' if any(run.glob('*.pth')) else 'Refused'}: {reason.replace(detector, 'it')}"
    if reason := refusal("predict", next(data.rglob("*.jpg")), "--model", run, "--runtime", "torch", "--out", found):
        return f"FAILED LATE: {reason}"
    run_network(load_model(run / "best.safetensors")[0], torch.zeros(1, 3, size, size))  # as `rdd compare` does
    return "Works" if found.stat().st_size else "FAILED LATE: no prediction"


def main(chosen):
    with TemporaryDirectory() as scratch:
        data = write_sample(Path(scratch, "data"), images=6, size=128)
        for detector in families():
            if chosen and not {detector.split("/")[0], re.split("::|/", detector)[1]} & set(chosen):
                continue
            with TemporaryDirectory() as folder:
                started = time.process_time()
                try:
                    result = outcome(detector, data, Path(folder))
                except Exception as error:
                    result = f"TRACEBACK: {error!r}"
            print(f"| `{detector}` | {result} | {time.process_time() - started:.0f} s |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
