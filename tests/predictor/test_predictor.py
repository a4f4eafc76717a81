import json
import os
import shutil
import subprocess
import sys
from itertools import count, islice

import av
import cv2
import numpy as np
import pillow_heif
import pytest
import torch
from PIL import Image, ImageOps

from prediction_helpers import assert_same_boxes, road, write_model
from rdd import Predictor
from rdd.detections import Detections
from rdd.errors import UserError
from rdd.inference.detector import Detector
from rdd.inference.letterbox import Letterbox
from rdd.plugin.weights.files import load_model

SHAPES = [road(96, 96), road(200, 70), road(50, 130)]


def by_mmyolo(model_file, pixels):
    """The unfolded model, with mmyolo's own decoding, NMS and way back to the picture."""
    height, width = pixels.shape[:2]
    box, (model, _) = Letterbox.fit(width, height, 96), load_model(model_file)
    inputs = model.data_preprocessor({"inputs": [torch.from_numpy(box.apply(pixels)).permute(2, 0, 1)]})["inputs"]
    metas = [{"ori_shape": (height, width), "scale_factor": box.scale, "pad_param": box.padding}]
    model.bbox_head.test_cfg.score_thr = 0.6
    with torch.no_grad():
        (found,) = model.bbox_head.predict_by_feat(*model(inputs, mode="tensor"), batch_img_metas=metas)
    return Detections(found.bboxes.numpy(), found.labels.numpy(), found.scores.numpy(), ("D00", "D10", "D20", "D40"))


@pytest.mark.parametrize("runtime", ["openvino", "onnx", "torch"])
@pytest.mark.slow
def test_every_fp32_runtime_gives_mmyolos_boxes(model_file, runtime):
    predictor = Predictor(model_file, runtime=runtime, precision="fp32", multi_label=True, device="cpu", batch_size=4)
    for pixels, found in zip(SHAPES * 2, predictor.predict(SHAPES * 2), strict=True):
        assert (found.height, found.width) == pixels.shape[:2]
        assert_same_boxes(found, by_mmyolo(model_file, pixels))


@pytest.mark.gpu
def test_a_gpu_is_the_default_and_agrees_with_the_cpu(model_file):
    (expected,) = Predictor(model_file, runtime="torch", device="cpu").predict(SHAPES[1])
    assert_same_boxes(next(Predictor(model_file, precision="fp32").predict(SHAPES[1])), expected)
    half = Predictor(model_file)
    assert "fp16" in half.runtime
    assert next(half.predict(SHAPES[1])).scores[0] == pytest.approx(expected.scores[0], abs=0.02)


@pytest.mark.slow
def test_a_result_does_not_depend_on_its_company(model_file):
    predictor = Predictor(model_file, batch_size=4, device="cpu")
    for pixels, found in zip(SHAPES * 3, predictor.predict(SHAPES * 3), strict=True):
        assert_same_boxes(found, next(predictor.predict(pixels)), pixels=0, score=0)


@pytest.mark.slow
def test_a_signal_is_handled_after_predictors_were_freed(model_file):
    program = f"""
import gc, signal
from rdd import Predictor
first, second = (Predictor({str(model_file)!r}, runtime="openvino") for _ in range(2))
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it as ignored
del first; gc.collect()
del second; gc.collect()
try:
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    print("handled")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "handled\n"), done.stderr


def test_it_streams_from_an_endless_camera_that_reuses_its_buffer(model_file):
    predictor, buffer = Predictor(model_file, device="cpu"), road()

    def camera():
        for seed in count():
            buffer[:] = road(seed=seed)
            yield buffer

    for seed, found in enumerate(islice(predictor.predict(camera()), 6)):
        assert_same_boxes(found, next(predictor.predict(road(seed=seed))))


@pytest.mark.parametrize(
    ("name", "mode", "orientation"),
    [
        ("a.jpg", "RGB", 6),
        ("a.jpg", "L", 1),
        ("a.jpg", "CMYK", 3),
        ("a.png", "RGBA", 1),
        ("a.png", "I;16", 1),
        ("a.webp", "RGB", 8),
        ("a.tiff", "RGB", 1),
        ("a.heic", "RGB", 6),
        ("道 [1] Ж.JPG", "RGB", 1),
    ],
)
def test_every_form_gives_the_boxes_of_a_png_of_its_upright_pixels(model_file, tmp_path, name, mode, orientation):
    pillow_heif.register_heif_opener()
    photo, exif = Image.fromarray(road()), Image.Exif()
    exif[0x0112] = orientation
    if mode == "I;16":
        upright = photo.convert("L")
        Image.fromarray(np.asarray(upright) * np.uint16(257)).save(tmp_path / name)
    else:
        photo.convert(mode).save(tmp_path / name, exif=exif.tobytes())
        upright = ImageOps.exif_transpose(Image.open(tmp_path / name))
    upright.convert("RGB").save(tmp_path / "upright.png")
    found, expected = Predictor(model_file, device="cpu").predict([tmp_path / name, tmp_path / "upright.png"])
    assert (found.width, found.height) == ((96, 128) if orientation > 4 else (128, 96))
    assert_same_boxes(found, expected)


def test_an_unreadable_file_raises_in_its_turn_unless_it_may_be_skipped(model_file, tmp_path):
    (tmp_path / "empty.jpg").touch()
    sources, skipped = [road(), tmp_path / "empty.jpg", road()], []
    results = Predictor(model_file).predict(sources)
    assert len(next(results))
    with pytest.raises(UserError, match=r"empty\.jpg"):
        next(results)
    assert len(list(Predictor(model_file).predict(sources, skipped.append))) == 2
    assert len(skipped) == 1


@pytest.mark.parametrize("array", [road() / 255, road()[..., 0], road()[:0], road().tolist()])
def test_other_arrays_are_refused(model_file, array):
    with pytest.raises(UserError, match="uint8 BGR"):
        list(Predictor(model_file).predict([array]))


@pytest.mark.parametrize(
    "options",
    [
        {"score_thr": 50},
        {"img_size": 0},
        {"large": "tiles"},
        {"device": "gpu"},
        {"tile_size": 640},
        {"imports": ["no.such"]},
    ],
)
def test_a_wrong_option_is_named(model_file, options):
    with pytest.raises(UserError, match="--" + next(iter(options)).replace("_", "-").removesuffix("s")):
        Predictor(model_file, **options)


@pytest.mark.slow
def test_new_weights_under_an_old_name_are_compiled_anew(model_file, tmp_path):
    path = shutil.copy(model_file, tmp_path / "best.safetensors")
    assert len(next(Predictor(tmp_path).predict(road())))
    write_model(path, classes=("crack",))
    assert set(next(Predictor(tmp_path, score_thr=0.1).predict(road())).names) == {"crack"}


def test_another_threshold_shares_the_networks_and_leaves_the_first_alone(model_file):
    strict = Predictor(model_file, score_thr=1)
    (loosely,), (expected,) = (
        each.predict(road()) for each in (strict.with_score_thr(0.5), Predictor(model_file, score_thr=0.5))
    )
    assert_same_boxes(loosely, expected)
    assert len(loosely) and not len(next(strict.predict(road())))


@pytest.mark.slow
def test_a_checkpoint_brings_its_classes_and_size(model_file, finished_run):
    predictor = Predictor(finished_run / "epoch_3.pth", score_thr=0)
    assert predictor.img_size == 64
    assert len(next(predictor.predict(road())))


WATCHED_RUN = """
import json, sys
contacts = []
sys.addaudithook(lambda event, args: event.startswith(("socket.", "urllib.", "os.fork")) and contacts.append(event))
from rdd.cli import main
try:
    main(sys.argv[1:])
finally:
    print(json.dumps([contacts, [name for name in ("torch", "mmengine", "mmcv", "mmdet") if name in sys.modules]]))
"""


@pytest.mark.slow
def test_a_warm_run_imports_no_torch_and_sends_nothing(model_file, tmp_path):
    Predictor(model_file, device="cpu")
    cv2.imwrite(str(tmp_path / "a.png"), road())
    silencers = ("CI", "OPENVINO_TELEMETRY_OPTOUT", "ORT_DISABLE_TELEMETRY")
    environment = {name: value for name, value in os.environ.items() if name not in silencers} | {"HOME": str(tmp_path)}
    command = [
        sys.executable,
        "-c",
        WATCHED_RUN,
        "predict",
        tmp_path / "a.png",
        "--model",
        model_file,
        "--device",
        "cpu",
    ]
    run = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    prediction, watched = map(json.loads, run.stdout.splitlines())
    assert prediction["detections"] and watched == [[], []]
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]  # OpenVINO's telemetry leaves an ID at home


def test_a_model_file_that_ends_in_zeros_is_refused(model_file, tmp_path):
    content = model_file.read_bytes()
    (tmp_path / "copy.safetensors").write_bytes(content[:-100].ljust(len(content), b"\0"))
    with pytest.raises(UserError, match=r"copy\.safetensors is damaged"):
        Predictor(tmp_path / "copy.safetensors")


@pytest.mark.slow
def test_a_model_without_nms_keeps_its_overlaps_but_its_views_and_its_partners_are_suppressed(model_file, tmp_path):
    from rdd.detections import box_iou
    from rdd.io.model_file import read_model_info

    network = read_model_info(model_file).model
    network["test_cfg"]["nms"]["iou_threshold"] = 1.0
    unsuppressed = write_model.__wrapped__(tmp_path / "unsuppressed.safetensors", model=network)

    def most_overlap(model, **options):
        (found,) = Predictor(model, runtime="torch", score_thr=0.3, **options).predict(road(96, 96))
        return np.triu(box_iou(found.boxes, found.boxes) * (found.labels[:, None] == found.labels), 1).max()

    assert most_overlap(unsuppressed) > 0.75
    assert most_overlap(unsuppressed, nms_iou=0.1) < most_overlap(unsuppressed)
    assert most_overlap(unsuppressed, tta=True) <= 0.7
    assert most_overlap(unsuppressed, large="tile", tile_size=64) <= 0.7
    assert most_overlap([unsuppressed, model_file]) <= 0.7


def test_a_large_video_gets_tiles_only_if_they_are_asked_for(model_file, tmp_path, monkeypatch):
    with av.open(tmp_path / "drive.mp4", "w") as video:
        stream = video.add_stream("mpeg4", rate=5, width=640, height=360)
        video.mux([*stream.encode(av.VideoFrame.from_ndarray(road(640, 360), "bgr24")), *stream.encode()])
    views, run = [], Detector._run
    monkeypatch.setattr(
        Detector, "_run", lambda self, batch: views.append(views.pop() + len(batch)) or run(self, batch)
    )
    for large in (None, "auto"):
        views.append(0)
        list(Predictor(model_file, large=large, device="cpu").with_score_thr(0.7).predict(tmp_path / "drive.mp4"))
    assert views == [1, 7]
