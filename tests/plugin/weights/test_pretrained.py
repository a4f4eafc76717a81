import functools
import http.server
import threading

import pytest
import torch
from mmengine.logging import MessageHub
from mmengine.runner import save_checkpoint

from rdd.errors import UserError
from rdd.plugin.weights.files import build_model, load_model, model_info, save_model_file
from rdd.plugin.weights.pretrained import load_pretrained
from training_helpers import run_rdd, shipped_config, shipped_model


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The address of `tmp_path` on loopback, with an empty download cache."""
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def write_mmyolo_checkpoint(path, config):
    """A stock 80-class model, saved as mmengine saves it: with log buffers, which fail a plain `weights_only`."""
    (path.parent / "stock.py").write_text(f"_base_ = 'mmyolo::{config}'\n")
    from mmengine import Config

    state = build_model(Config.fromfile(path.parent / "stock.py").model).state_dict()
    hub = MessageHub("stock")
    hub.update_scalar("train/loss", 1.5)
    save_checkpoint({"state_dict": state, "message_hub": hub.state_dict(), "meta": {"epoch": 500}}, str(path))
    return state


@pytest.mark.parametrize(
    ("name", "config", "new"),
    [
        (
            "rdd_yolo_v8n",
            "yolov8/yolov8_n_syncbn_fast_8xb16-500e_coco.py",
            "20 in neck.downsample_layers, 36 in bbox_head",
        ),
        ("yolov7_tiny", "yolov7/yolov7_tiny_syncbn_fast_8x16b-300e_coco.py", "9 in bbox_head"),
    ],
)
def test_mmyolos_checkpoints_fit_our_configs(tmp_path, served, name, config, new):
    state = write_mmyolo_checkpoint(tmp_path / "coco.pth", config)
    model = shipped_model(name)
    assert f"New tensors: {new}." in load_pretrained(model, f"{served}/coco.pth", ("D00", "D10", "D20", "D40"))[0]
    assert all(torch.equal(tensor, state[f"backbone.{key}"]) for key, tensor in model.backbone.state_dict().items())
    with pytest.raises(UserError, match="does not fit this config's backbone"):
        load_pretrained(shipped_model("rdd_yolo_v8s"), f"{served}/coco.pth", ())


@pytest.mark.parametrize("name", ["absent.pth", "login_page.pth"])
def test_a_failed_download_stops_the_run(tmp_path, served, tiny_config, name):
    (tmp_path / "login_page.pth").write_text("<html>")
    result = run_rdd(
        "train", tiny_config, "--work-dir", tmp_path / "run", "--cfg-options", f"load_from={served}/{name}"
    )
    result.assert_refused(name, "--pretrained none")
    assert not list(tmp_path.glob("run/*.pth")) + list(tmp_path.glob("cache/**/*.pth"))


@pytest.mark.slow
def test_a_run_starts_from_what_was_loaded(tmp_path, tiny_config, finished_run):
    frozen = ["optim_wrapper.optimizer.lr=0"]
    result = run_rdd(
        "train",
        tiny_config,
        "--pretrained",
        finished_run,
        "--epochs",
        1,
        "--work-dir",
        tmp_path,
        "--cfg-options",
        *frozen,
    )
    assert "Classes carried over: D00, D10, D20, D40" in result.err
    old, new = (
        dict(load_model(folder / "best.safetensors")[0].named_parameters()) for folder in (finished_run, tmp_path)
    )
    torch.testing.assert_close(new, old)


@pytest.mark.parametrize("name", ["rdd_yolo_mobile", "yolov7_tiny"])
def test_classes_are_carried_over_by_name(tmp_path, name):
    old = shipped_model(name).eval()
    save_model_file(tmp_path / "old.safetensors", old.state_dict(), model_info(shipped_config(name)))
    classes = ("pothole", "manhole", "D00")
    new = shipped_model(name, classes=classes).eval()
    assert "carried over: pothole, D00" in load_pretrained(new, str(tmp_path / "old.safetensors"), classes)[0]
    image = torch.rand(1, 3, 64, 64)
    before, after = (
        model(image, mode="tensor")[0][0].reshape(-1, count, 8, 8) for model, count in ((old, 4), (new, 3))
    )
    torch.testing.assert_close(after[:, [0, 2]], before[:, [3, 0]])


@pytest.mark.slow
def test_fine_tuning_the_bundled_model_downloads_nothing(tmp_path, monkeypatch, synthetic_data):
    monkeypatch.setattr("timm.models._builder.load_pretrained", None)
    options = [
        "--data",
        synthetic_data,
        "--epochs",
        1,
        "--img-size",
        64,
        "--work-dir",
        tmp_path,
        "--cfg-options",
        "classes=D40",
        "workers=0",
    ]
    result = run_rdd("train", "rdd_yolo_mobile", "--pretrained", "rdd_yolo_mobile", *options)
    assert (result.status, "Classes carried over: D40" in result.err) == (0, True)
    run_rdd("train", "rdd_yolo_mobile", *options, "--work-dir", tmp_path / "offline").assert_refused(
        "--pretrained none"
    )


@pytest.mark.parametrize(
    ("name", "options", "new"),
    [
        ("rdd_yolo_v8n", {"model.backbone.plugins": [dict(cfg=dict(type="CoordAttention"))]}, "backbone.stage4.3"),
        ("rdd_yolo_v8n", {"model.backbone.plugins": [dict(cfg=dict(type="mmyolo.CBAM"))]}, "backbone.stage1.2"),
        ("rdd_yolo_v8n", {"model.neck.attention_cfg": dict(type="CoordAttention")}, "neck.out_layers"),
        ("rdd_yolo_mobile", {"model.backbone.plugins": [dict(cfg=dict(type="mmyolo.CBAM"))]}, "backbone.top.1"),
        ("rdd_yolo_v8n", {"deepen_factor": 0.67}, None),
        ("rdd_yolo_v8n", {"last_channels": 512}, None),
        ("rdd_yolo_mobile", {"model.backbone.model_name": "resnet18"}, None),
    ],
)
def test_an_added_block_is_named_and_another_backbone_refused(tmp_path, name, options, new):
    path = str(tmp_path / "base.safetensors")
    save_model_file(path, shipped_model(name).state_dict(), model_info(shipped_config(name)))
    if new:
        assert f" in {new}" in load_pretrained(shipped_model(name, **options), path, ("D00", "D10", "D20", "D40"))[0]
    else:
        with pytest.raises(UserError, match="does not fit"):
            load_pretrained(shipped_model(name, **options), path, ("D00", "D10", "D20", "D40"))
