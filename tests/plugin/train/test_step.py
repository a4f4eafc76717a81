import copy
from contextlib import nullcontext

import pytest
import torch
from mmengine.model import BaseModel
from mmengine.optim import build_optim_wrapper
from mmyolo.models.layers import ExpMomentumEMA
from torch import nn

from rdd.errors import UserError
from rdd.inference.runtimes.graph import EAGER_CALLS, GraphedCall
from rdd.plugin.models.stock import loss_arguments
from rdd.plugin.train.loop import RDDTrainLoop
from rdd.plugin.train.optim.average import WeightAverage
from rdd.plugin.train.optim.muon import RDDMuon
from rdd.plugin.train.optim.schedule import Position, Schedule
from rdd.plugin.train.step import TrainStep
from training_helpers import batch_of, run_rdd, shipped_config, shipped_model, trained_weights
from waiting import Waits


@pytest.mark.parametrize(
    "options", [[], ["precision=fp16"], ["optim_wrapper.optimizer.type=RDDMuon", "teacher={teacher}"]]
)
@pytest.mark.slow
def test_a_yolov8_step_never_waits_for_the_device(tmp_path, monkeypatch, tiny_config, finished_run, options):
    waits, steps, run_iter = Waits(), [], RDDTrainLoop.run_iter

    def watched(loop, *args):
        steps.append(loop.iter)
        with waits if loop.iter else nullcontext():  # the first step makes the optimiser's state
            return run_iter(loop, *args)

    monkeypatch.setattr(RDDTrainLoop, "run_iter", watched)
    options = [each.format(teacher=finished_run) for each in options]
    trained_weights(tmp_path, tiny_config, "--cfg-options", "workers=0", *options)
    assert (len(steps), waits.calls) == (4, {})
    with waits:
        torch.ones(2)[torch.ones(2) > 0].sum().item()
    assert waits.calls.total() == 2


@pytest.mark.parametrize("name", ["yolov9c", "yolov10l"])
def test_the_later_families_losses_never_wait_either(name):
    model = shipped_model(name, widen_factor=0.0625, deepen_factor=0.1)
    arguments = model.data_preprocessor(batch_of([(1, 4, 20, 60, 50)]), True)
    with Waits() as waits:
        model.parse_losses(model(**arguments, mode="loss"))[0].backward()
    assert not waits.calls
    assert all(parameter.grad is not None for parameter in model.parameters())


def test_a_batch_is_normalised_as_the_preprocessor_would():
    model, batch = shipped_model("rdd_yolo_v8n", **{"model.data_preprocessor.mean": [1, 2, 3]}), batch_of([])
    batch["data_samples"]["padded"] = torch.zeros(32, 6)
    assert torch.equal(loss_arguments(model, batch)["inputs"], model.data_preprocessor(batch, True)["inputs"])


class Squares(BaseModel):
    def __init__(self, normalise, sums=True):
        super().__init__()
        torch.manual_seed(0)
        self.bbox_head = nn.Sequential(nn.Linear(16, 16), nn.BatchNorm1d(16) if normalise else nn.Identity())
        self.bbox_head.sums_loss_over_images = sums

    def forward(self, inputs, data_samples, mode):
        losses = (self.bbox_head(inputs) - 1).square().mean(1)
        return {"loss_squares": losses.sum() if self.bbox_head.sums_loss_over_images else losses.mean()}


def stepper(model, images, optimiser="SGD"):
    cfg = shipped_config("rdd_yolo_v8n").optim_wrapper
    if optimiser != "SGD":
        cfg.optimizer = dict(type=optimiser, lr=0.01)
    wrapper, sums = build_optim_wrapper(model, cfg), model.bbox_head.sums_loss_over_images
    schedule = Schedule(wrapper.optimizer.param_groups, images, sums, nominal_batch_size=8, warmup_epochs=0)
    step = TrainStep(model, wrapper, schedule, None, torch.float32)
    return step, lambda inputs: step({"inputs": inputs, "data_samples": None}, Position(0, 100, 1))


IMAGES = torch.randn(8, 16, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("sums", [True, False])
def test_accumulated_batches_step_as_one_large_batch(sums):
    models = Squares(False, sums), Squares(False, sums)
    for model, parts in zip(models, (1, 4), strict=True):
        _, run = stepper(model, 8 // parts)
        for batch in IMAGES.chunk(parts):
            run(batch)
    torch.testing.assert_close(models[0].state_dict(), models[1].state_dict())
    assert not torch.allclose(models[0].bbox_head[0].weight, Squares(False).bbox_head[0].weight)


@pytest.mark.parametrize("optimiser", ["SGD", "AdamW", "RDDMuon", "RMSprop"])
def test_a_batch_that_is_not_finite_leaves_no_trace_and_is_reported(optimiser):
    clean, spoilt = Squares(True), Squares(True)
    (_, run_clean), (step, run) = stepper(clean, 8, optimiser), stepper(spoilt, 8, optimiser)
    for _ in range(2):
        run(IMAGES * torch.nan)
        for _ in range(2):
            run(IMAGES)
            run_clean(IMAGES)
    for model in (clean, spoilt):
        model.bbox_head[1].num_batches_tracked.zero_()
    torch.testing.assert_close(spoilt.state_dict(), clean.state_dict())
    line = step.tally.read()
    assert line.skipped == 2 and 0 < line.losses["loss"] < 3
    for _ in range(4):
        run(IMAGES * torch.nan)
    with pytest.raises(UserError, match="not finite"):
        step.tally.read()


def test_the_average_is_mmyolos():
    model = Squares(True)
    ours, theirs = WeightAverage(model, 0.01, 5), ExpMomentumEMA(model, 0.01, 5, update_buffers=True)
    _, run = stepper(model, 8)
    for _ in range(6):
        run(IMAGES)
        ours.update()
        theirs.update_parameters(model)
    raw = copy.deepcopy(model.state_dict())
    with ours.applied():
        torch.testing.assert_close(dict(model.named_parameters()), dict(theirs.module.named_parameters()))
        torch.testing.assert_close(model.bbox_head[1].running_var, theirs.module.bbox_head[1].running_var)
    torch.testing.assert_close(model.state_dict(), raw)


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="this PyTorch has no Muon to compare with")
def test_muon_steps_a_filter_as_pytorchs_steps_its_matrix():
    torch.manual_seed(0)
    ours, theirs = nn.Parameter(torch.zeros(24, 16, 3, 3)), nn.Parameter(torch.zeros(24, 144))
    optimisers = (
        RDDMuon([ours], lr=1, weight_decay=0.1),
        torch.optim.Muon([theirs], 1, 0.1, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(3):
        ours.grad = torch.randn_like(ours)
        theirs.grad = ours.grad.flatten(1).clone()
        for optimiser in optimisers:
            optimiser.step()
    assert (ours.flatten(1) - theirs).norm() < 0.03 * theirs.norm()  # PyTorch's iterates in bf16


@pytest.mark.slow
def test_a_cuda_graph_is_refused_on_a_cpu(tmp_path, tiny_config):
    options = ["--work-dir", tmp_path, "--device", "cpu", "--cfg-options", "cuda_graph=True"]
    run_rdd("train", tiny_config, *options).assert_refused("cuda_graph", "GPU")


@pytest.mark.gpu
def test_a_cuda_graph_gives_the_eager_steps_weights(tmp_path, tiny_config, monkeypatch):
    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: replays.append(replay(graph)))
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    options = ["--device", "cuda", "--no-amp", "--batch-size", 2, "--cfg-options"]
    eager, graphed = (
        trained_weights(tmp_path / str(on), tiny_config, *options, f"cuda_graph={on}") for on in (False, True)
    )
    assert len(replays) == 8 - EAGER_CALLS
    torch.testing.assert_close(graphed, eager, atol=1e-3, rtol=1e-2)


@pytest.mark.gpu
def test_a_function_that_waits_for_the_gpu_stays_eager():
    call = GraphedCall(lambda values: values * values.max().item(), may_wait=True)
    assert [call(torch.full((1,), n, device="cuda")).item() for n in range(6)] == [n * n for n in range(6)]
    assert call.waits and not call.graphs
