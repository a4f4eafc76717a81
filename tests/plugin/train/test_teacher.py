import shutil

import pytest
import torch

from rdd.io.images import find_images
from rdd.io.predictions import read_predictions
from rdd.plugin.mix import Mix
from rdd.plugin.models.yolov8.distillation import distillation_losses, unexplained_share
from rdd.plugin.models.yolov8.outputs import FlatOutputs
from rdd.plugin.train.teacher import Distiller
from rdd.plugin.weights.files import load_model
from training_helpers import read_json, run_rdd, trained_weights


def test_the_losses_are_divergences_from_the_teacher():
    torch.manual_seed(0)
    student, teacher = (FlatOutputs(torch.randn(2, 5, 3), torch.randn(2, 5, 4, 8), None, None) for _ in range(2))
    levels, four = [torch.randn(2, 3, 8, 8)], torch.tensor(4.0)
    assert all(abs(loss) < 2e-3 for loss in distillation_losses(teacher, levels, four, teacher, levels, 1).values())
    losses = distillation_losses(student, levels, four, teacher, levels, 2)
    divergence, distributions = torch.distributions.kl_divergence, torch.distributions
    scores = divergence(*(distributions.Bernoulli(logits=each.logits) for each in (teacher, student)))
    bins = divergence(*(distributions.Categorical(logits=each.bins) for each in (teacher, student))).sum(-1)
    sureness = teacher.logits.sigmoid().amax(-1)
    torch.testing.assert_close(losses["loss_teacher_cls"], 2 * scores.sum() / 4)
    torch.testing.assert_close(losses["loss_teacher_bbox"], 2 * (bins * sureness).sum() / sureness.sum())


def test_the_features_loss_and_its_gradient_are_those_of_least_squares():
    torch.manual_seed(0)
    own = torch.randn(2, 4, 9, 9, requires_grad=True)
    wanted = (own.detach()[:, [0, 1, 1, 3, 2, 0]] * 5 + 3).add(4 * torch.randn(2, 6, 9, 9))
    inputs, targets = (each.permute(0, 2, 3, 1).flatten(0, 2) for each in (own, wanted))
    inputs = torch.nn.functional.pad(inputs, (0, 1), value=1)
    residuals = targets - inputs @ inputs.pinverse() @ targets
    expected, found = (residuals.var(0) / targets.var(0)).mean(), unexplained_share(own, wanted)
    assert 0.3 < found.item() == pytest.approx(expected.item(), abs=1e-3)
    gradients = [torch.autograd.grad(each, own)[0] for each in (expected, found)]
    assert (gradients[0] - gradients[1]).norm() < 0.03 * gradients[0].norm()


def test_the_teachers_classes_are_taken_by_name(finished_run):
    model, info = load_model(finished_run / "best.safetensors")
    images = torch.rand(1, 3, 64, 64)
    wanted = Distiller(model, info.classes, ("pothole", "D00"), 1)(images).keywords["teacher"].logits
    torch.testing.assert_close(wanted[0, :64].T.reshape(2, 8, 8), model(images, mode="tensor")[0][0][0, [3, 0]])


@pytest.mark.slow
def test_a_student_learns_from_outputs_and_labels_and_leaves_an_ordinary_file(tmp_path, tiny_config, learnt_run):
    (tmp_path / "drive").mkdir()
    for path in find_images(learnt_run.parent / "data")[:8]:
        shutil.copy(path, tmp_path / "drive")
    options = ["--teacher", learnt_run, "--cfg-options", f"unlabelled_sets={tmp_path / 'drive'}"]
    taught = trained_weights(tmp_path / "run", tiny_config, *options)
    assert taught.keys() == trained_weights(tmp_path / "alone", tiny_config).keys()
    assert read_json(tmp_path / "run/history.json")[0]["loss_teacher_cls"] > 0
    assert torch.load(tmp_path / "run/epoch_1.pth", weights_only=True)["meta"]["iter"] == (16 + 8) / 4
    assert (
        load_model(tmp_path / "run/best.safetensors")[1].model
        == load_model(tmp_path / "alone/best.safetensors")[1].model
    )

    (labels,) = (tmp_path / "run/teacher_labels").iterdir()
    scores = [score for each in read_predictions(labels) for score in each.scores]
    middle = sorted(scores)[len(scores) // 2]
    mix = Mix(
        ("D00", "D10", "D20", "D40"), {}, 1, {}, {"files": {"drive": labels}, "score_thr": middle, "keep_unsure": True}
    )
    flags = [box["ignore_flag"] for image in mix.model_labelled_images() for box in mix.instances(image)]
    assert flags == [score < middle for score in scores] and 0 < sum(flags) < len(flags)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["unlabelled_sets=drive"], "--teacher"),
        (["teacher={teacher}", "unlabelled_sets=nowhere"], "no image"),
        (["teacher={teacher}", "classes=D43,D44"], "does not know D43, D44"),
        (["teacher={teacher}", "teacher_weight=0"], "unlabelled_sets"),
        (["teacher={teacher}", "model.bbox_head.head_module.reg_max=4"], "same strides and bins"),
    ],
)
@pytest.mark.slow
def test_a_teacher_that_cannot_teach_is_refused(tmp_path, tiny_config, learnt_run, options, cause):
    options = [each.format(teacher=learnt_run) for each in options]
    run_rdd("train", tiny_config, "--work-dir", tmp_path, "--cfg-options", *options).assert_refused(cause)
