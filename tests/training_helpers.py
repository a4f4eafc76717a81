import io
import json
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import pytest

REPOSITORY = Path(__file__).parents[1]
REAL_DATA = REPOSITORY.parent / "shared" / "data"
needs_real_data = pytest.mark.skipif(not REAL_DATA.is_dir(), reason="the real road images are not beside the checkout")

SMALL = """_base_ = "rdd::rdd_yolo_v8n.py"
widen_factor = 0.0625
img_size = 64
load_from = None
workers = 0
affine_scale = 0.1
model = dict(bbox_head=dict(head_module=dict(reg_max=8)), test_cfg=dict(score_thr=1e-5, max_per_img=30))
"""
LEARNER = f"""{SMALL}max_epochs = val_interval = 20
batch_size = 10
mosaic_prob = 0.0
hsv_gains = (0, 0, 0)
precision = "fp32"
optim_wrapper = dict(optimizer=dict(type="RDDMuon", lr=0.01))
schedule = dict(nominal_batch_size=10)
default_hooks = dict(checkpoint=dict(interval=20))
"""
# The third epoch is one without mosaic, and two batches make a step.
TINY = f"""{SMALL}max_epochs = 3
batch_size = 4
optim_wrapper = dict(optimizer=dict(lr=0.0005))
schedule = dict(nominal_batch_size=8, warmup_bias_lr=0.001)
"""


class Result(NamedTuple):
    status: int
    out: str
    err: str

    def assert_refused(self, *words):
        last = self.err.strip().splitlines()[-1]
        assert self.status == 2, self.err
        assert last.startswith("error: ")
        assert all(str(word) in last for word in words), last


def run_rdd(*args):
    """The command line, in this process: OpenMMLab takes seconds to import."""
    from rdd.cli import main

    with (
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
        pytest.raises(SystemExit) as stop,
    ):
        main([str(arg) for arg in args])
    return Result(stop.value.code, out.getvalue(), err.getvalue())


def read_json(path):
    return json.loads(Path(path).read_text())


def shipped_config(name, **options):
    from mmengine import Config

    import rdd.plugin  # noqa: F401

    cfg = Config.fromfile(f"rdd::{name}.py")
    cfg.merge_from_dict(options)
    return cfg


def shipped_model(name, **options):
    from rdd.plugin.weights.files import build_model

    return build_model(shipped_config(name, **options).model)


def batch_of(boxes, size=64, images=2):
    """A training batch with the given (label, x1, y1, x2, y2) in its first image."""
    import torch

    pixels = torch.randint(256, (images, 3, size, size), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    rows = torch.tensor([[0, *box] for box in boxes], dtype=torch.float32).reshape(-1, 6)
    return {"inputs": pixels, "data_samples": {"bboxes_labels": rows}}


def losses_of(model, batch):
    return model(**model.data_preprocessor(batch, True), mode="loss")


def child_config(folder, base, text=""):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "child.py").write_text(f"_base_ = {str(base)!r}\n{text}\n")
    return folder / "child.py"


def train_child(folder, base, settings):
    config = child_config(folder, base, settings)
    return run_rdd("train", config, "--work-dir", folder / "run", "--epochs", 1, "--device", "cpu")


def trained_weights(folder, config, *options):
    """After one epoch."""
    import torch

    result = run_rdd("train", config, "--work-dir", folder, "--epochs", 1, "--device", "cpu", *options)
    assert result.status == 0, result.err
    state = torch.load(folder / "epoch_1.pth", weights_only=True)["state_dict"]
    return {name: tensor for name, tensor in state.items() if tensor.is_floating_point()}
