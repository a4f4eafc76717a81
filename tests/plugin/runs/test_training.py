import multiprocessing
import shutil

import pytest
import torch
from mmyolo.models import YOLODetector

from rdd.io.model_file import read_model_info
from rdd.io.predictions import read_predictions
from rdd.plugin.weights.files import load_model, read_validation
from training_helpers import REAL_DATA, child_config, needs_real_data, read_json, run_rdd, trained_weights


def test_a_model_learns_from_scratch(learnt_run):
    assert read_json(learnt_run / "metrics.json")["map50"] > 0.3


def test_a_run_leaves_its_results(finished_run):
    pictures = {
        "curves.png",
        "pr_curve.png",
        "f1_curve.png",
        "confusion_matrix.png",
        "train_batch.jpg",
        "predictions.jpg",
    }
    files = {"best.safetensors", "metrics.json", "predictions.jsonl", "config.py", "epoch_1.pth", "epoch_3.pth"}
    assert pictures | files <= {path.name for path in finished_run.iterdir()}
    metrics, history = read_json(finished_run / "metrics.json"), read_json(finished_run / "history.json")
    assert [row["epoch"] for row in history] == [1, 2, 3]
    assert read_validation(finished_run / "best.safetensors")["map50"] == max(row["map50"] for row in history)
    assert metrics["f1"] == metrics["best_f1"] > 0
    assert metrics["score_thr"] == read_model_info(finished_run / "best.safetensors").score_thr
    assert len(read_predictions(finished_run / "predictions.jsonl")) == 7


@pytest.mark.slow
def test_testing_repeats_the_runs_figures_at_the_size_of_its_weights(tmp_path, tiny_config, finished_run):
    config = tmp_path / "other.py"
    config.write_text(f"_base_ = {str(tiny_config)!r}\nimg_size = 640\nclasses = ('D40',)\n")
    result = run_rdd(
        "test", config, finished_run, "--work-dir", tmp_path, "--device", "cpu", "--show-dir", tmp_path / "shown"
    )
    assert result.out.split()[0] == "images"
    assert "Taking --img-size 64 from the weights" in result.err
    assert read_json(tmp_path / "metrics.json") == read_json(finished_run / "metrics.json")
    assert len(list((tmp_path / "shown").iterdir())) == 7


@pytest.mark.slow
def test_a_result_does_not_depend_on_the_rest_of_its_batch(tmp_path, tiny_config, finished_run, synthetic_data):
    from rdd.io.images import find_images, read_image, write_image

    data = shutil.copytree(synthetic_data, tmp_path / "data")
    for path in find_images(data)[::2]:
        write_image(path, read_image(path).pixels[:40])
    found = []
    for size in (1, 8):
        run_rdd("test", tiny_config, finished_run, "--data", data, "--batch-size", size, "--work-dir", tmp_path / "out")
        found.append([each.scores[0] for each in read_predictions(tmp_path / "out/predictions.jsonl")])
    assert found[0] == pytest.approx(found[1], abs=2e-6)


def first_scores(folder):
    return [score for each in read_predictions(folder / "predictions.jsonl") for score in each.scores[:3]]


@pytest.mark.slow
def test_test_time_augmentation_is_scored_as_it_is_predicted(tmp_path, tiny_config, finished_run):
    from rdd import Predictor

    options = ["--work-dir", tmp_path, "--nms-iou", 0.4, "--cfg-options", "model.test_cfg.max_per_img=3"]
    assert run_rdd("test", tiny_config, finished_run, "--tta", *options).status == 0
    tested = read_predictions(tmp_path / "predictions.jsonl")
    assert [len(each) for each in tested] == [3] * 7

    def predicted(tta):
        predictor = Predictor(finished_run, tta=tta, score_thr=1e-5, nms_iou=0.4, multi_label=True, precision="fp32")
        return [score for each in predictor.predict([each.image for each in tested]) for score in each.scores[:3]]

    assert first_scores(tmp_path) == pytest.approx(predicted(True), abs=1e-4)
    assert first_scores(tmp_path) != pytest.approx(predicted(False), abs=0.01)
    run_rdd("test", tiny_config, finished_run, "--tta", "--cfg-options", "model.test_cfg.nms_pre=5").assert_refused(
        "nms_pre"
    )


@pytest.mark.slow
def test_the_nms_iou_is_the_weights_own_unless_a_flag_sets_it(tmp_path, tiny_config, finished_run):
    config = child_config(tmp_path, tiny_config, "model = dict(test_cfg=dict(nms=dict(iou_threshold=0.1)))")
    assert "--nms-iou 0.7 from the weights" in run_rdd("test", config, finished_run, "--work-dir", tmp_path / "a").err
    run_rdd("test", tiny_config, finished_run, "--work-dir", tmp_path / "b", "--nms-iou", 0.1)
    assert first_scores(tmp_path / "a") == pytest.approx(first_scores(finished_run), abs=1e-5)
    assert first_scores(tmp_path / "b") != pytest.approx(first_scores(finished_run), abs=0.01)


@pytest.mark.slow
def test_the_best_epoch_is_the_one_that_is_kept(tmp_path, monkeypatch, tiny_config):
    from rdd.plugin.metric import RDDMetric

    monkeypatch.setattr("rdd.plugin.train.loop.try_validation", lambda runner: None)
    scores, compute = iter([0.2, 0.9, 0.5, 0.9]), RDDMetric.compute_metrics
    monkeypatch.setattr(RDDMetric, "compute_metrics", lambda *args: compute(*args) | {"map50": next(scores)})
    assert run_rdd("train", tiny_config, "--work-dir", tmp_path).status == 0
    best, second = (load_model(tmp_path / name)[0].state_dict() for name in ("best.safetensors", "epoch_2.pth"))
    torch.testing.assert_close(best, second, rtol=0, atol=0)


def test_a_checkpoint_has_its_own_epochs_threshold(finished_run):
    thresholds = [row["score_thr"] for row in read_json(finished_run / "history.json")]
    assert len(set(thresholds)) == 3
    assert [load_model(finished_run / f"epoch_{epoch}.pth")[1].score_thr for epoch in (1, 2, 3)] == thresholds


@pytest.mark.slow
def test_a_run_without_validation_leaves_its_last_weights(tmp_path, tiny_config):
    nothing = " = ".join(f"{mode}_{part}" for mode in ("val", "test") for part in ("cfg", "dataloader", "evaluator"))
    trained = trained_weights(tmp_path / "run", child_config(tmp_path, tiny_config, f"{nothing} = None"))
    saved = load_model(tmp_path / "run/best.safetensors")[0].state_dict()
    torch.testing.assert_close({name: saved[name] for name in trained}, trained)


@pytest.mark.slow
def test_a_child_config_changes_a_real_run_and_spares_the_earlier_one(tmp_path, monkeypatch, tiny_config, finished_run):
    monkeypatch.chdir(tmp_path)
    earlier = shutil.copytree(finished_run, tmp_path / "work_dirs/child")
    (tmp_path / "child.py").write_text(
        f"_base_ = {str(tiny_config)!r}\nclasses = ('D40', 'D00')\nmax_epochs = 1\nimg_size = 96\n"
    )
    assert run_rdd("train", "child.py", "--tensorboard").status == 0
    model, info = load_model("work_dirs/child-2/best.safetensors")
    assert (info.classes, info.img_size, model.bbox_head.num_classes) == (("D40", "D00"), 96, 2)
    assert len(read_json("work_dirs/child-2/history.json")) == 1
    assert list(tmp_path.glob("work_dirs/child-2/*/vis_data/events.out.tfevents*"))
    run_rdd("train", "child.py", "--work-dir", earlier).assert_refused("earlier run", "--resume")
    assert all(
        (earlier / name).read_bytes() == (finished_run / name).read_bytes()
        for name in ("best.safetensors", "config.py")
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--data", "nowhere"], ["nowhere", "rdd data download"]),
        (["--epoch", "3"], ["--epochs"]),
        (["--img-size", "100"], ["96"]),
        (["--device", "tpu"], ["cuda"]),
        (["--pretrained", "missing.pth"], ["missing.pth"]),
        (["--cfg-options", "max_epoch=3"], ["max_epochs"]),
        (["--cfg-options", "num_classes=3"], ["Set `classes`"]),
        (["--cfg-options", "batch_size=2", "model.nek.x=3"], ["neck"]),
        (["--cfg-options", "model.neck.widht=3"], ["widht"]),
        (["--cfg-options", "model.neck.upsample_cfg.type=Bilinear"], ["Bilinear"]),
        (["--cfg-options", "optim_wrapper.optimizer.lrr=1"], ["lrr"]),
        (["--cfg-options", "classes=D00,D41x"], ["D41x"]),
        (["--cfg-options", "optim_wrapper.optimizer.lr=1e30"], ["not finite", "lower"]),
    ],
)
@pytest.mark.slow
def test_a_mistake_gets_one_line(tmp_path, tiny_config, arguments, words):
    run_rdd("train", tiny_config, "--work-dir", tmp_path, *arguments).assert_refused(*words)
    assert not list(tmp_path.glob("*.safetensors"))


def test_a_mistaken_config_gets_one_line(tmp_path, tiny_config, finished_run):
    run_rdd("train", "rdd_yolo_v8z").assert_refused("Did you mean rdd_yolo_v8")
    for line, word in (
        ("num_classes = 2", "`classes`"),
        ("max_epoch = 5", "Did you mean max_epochs"),
        ("img_size = (", "SyntaxError"),
    ):
        (tmp_path / "child.py").write_text(f"_base_ = {str(tiny_config)!r}\n{line}\n")
        run_rdd("train", tmp_path / "child.py").assert_refused("child.py", word)
    run_rdd("test", "yolov8n", finished_run).assert_refused("another backbone")


@pytest.mark.slow
def test_a_full_disk_and_exhausted_memory_get_one_line(tmp_path, monkeypatch, tiny_config, finished_run):
    def fail_with(error):
        def fail(*args, **kwargs):
            raise error

        return fail

    folder = shutil.copytree(finished_run, tmp_path / "run")
    with monkeypatch.context() as patch:
        patch.setattr("mmengine.runner.runner.save_checkpoint", fail_with(OSError(28, "No space left on device")))
        arguments = ["--resume", "--epochs", 4, "--cfg-options", "default_hooks.checkpoint.max_keep_ckpts=1"]
        run_rdd("train", tiny_config, "--work-dir", folder, *arguments).assert_refused("free some space")
    assert (folder / "epoch_3.pth").read_bytes() == (finished_run / "epoch_3.pth").read_bytes()
    monkeypatch.setattr(torch.Tensor, "backward", fail_with(torch.OutOfMemoryError("CUDA out of memory")))
    run_rdd("train", tiny_config, "--work-dir", tmp_path / "new").assert_refused("--batch-size")


@pytest.mark.slow
def test_a_time_budget_ends_the_run_with_a_scored_model(tmp_path, tiny_config):
    result = run_rdd("train", tiny_config, "--work-dir", tmp_path, "--epochs", 500, "--max-hours", 1e-6)
    assert result.status == 0
    assert len(read_json(tmp_path / "history.json")) == 1
    assert read_json(tmp_path / "metrics.json")["images"] == 7


@pytest.mark.slow
def test_no_worker_outlives_its_run(tmp_path, tiny_config):
    before = set(multiprocessing.active_children())
    trained_weights(tmp_path, tiny_config, "--cfg-options", "workers=1")
    assert set(multiprocessing.active_children()) <= before


@pytest.mark.slow
def test_cudnn_searches_only_for_the_shape_that_recurs(tmp_path, tiny_config, monkeypatch):
    searched, extract_feat = set(), YOLODetector.extract_feat

    def watched(model, inputs):
        searched.add((len(inputs), model.training, torch.backends.cudnn.benchmark))
        return extract_feat(model, inputs)

    monkeypatch.setattr(YOLODetector, "extract_feat", watched)
    trained_weights(tmp_path, tiny_config, "--batch-size", 5)
    assert searched == {(5, True, True), (1, True, False), *((size, False, False) for size in (4, 5, 2))}


@pytest.mark.slow
def test_a_compiled_network_learns_the_same_and_keeps_its_keys(tmp_path, tiny_config):
    graphs = []

    @torch._dynamo.register_backend
    def recording(graph, inputs):
        graphs.append(graph)
        return graph.forward

    config = child_config(tmp_path, tiny_config, "compile_network = dict(_delete_=True, backend='recording')")
    compiled = trained_weights(tmp_path / "a", config, "--batch-size", 5)
    torch.testing.assert_close(compiled, trained_weights(tmp_path / "b", tiny_config, "--batch-size", 5))
    # The features and the head, once each: not again for the last batch of one image, nor for validation.
    assert ["conv2d" in graph.code for graph in graphs] == [True, True]


@needs_real_data
@pytest.mark.slow
def test_the_pothole_export_trains_as_it_is(tmp_path, tiny_config):
    result = run_rdd(
        "train", tiny_config, "--data", REAL_DATA / "pothole", "--epochs", 1, "--batch-size", 32, "--work-dir", tmp_path
    )
    assert result.status == 0
    scored = {
        name for name, group in read_json(tmp_path / "metrics.json")["per_class"].items() if group["map50"] is not None
    }
    assert scored == {"D40"}


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["auto", "fp16"])
def test_a_gpu_trains_a_model_that_scores_alike_on_the_cpu(tmp_path, tiny_config, precision):
    trained = run_rdd(
        "train", tiny_config, "--device", "cuda", "--work-dir", tmp_path, "--cfg-options", f"precision={precision}"
    )
    assert trained.status == 0, trained.err
    run_rdd("test", tiny_config, tmp_path, "--device", "cpu", "--work-dir", tmp_path / "cpu")
    gpu, cpu = (
        [each.scores[0] for each in read_predictions(folder / "predictions.jsonl")]
        for folder in (tmp_path, tmp_path / "cpu")
    )
    assert gpu == pytest.approx(cpu, rel=0.02)
