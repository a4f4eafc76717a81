from types import SimpleNamespace

import pytest
import torch
from mmengine.logging import MessageHub
from mmengine.optim import build_optim_wrapper
from torch import nn

from rdd.plugin.train.hooks.schedule import ScheduleHook
from training_helpers import shipped_config, shipped_model


class Loader(list):
    sampler = SimpleNamespace()


def simulate(batch_size, processes=1, batches=100, epochs=10, **settings):
    """The filters' settings at each batch of a run that trains nothing."""
    wrapper = build_optim_wrapper(nn.Linear(2, 2, bias=False), shipped_config("rdd_yolo_v8n").optim_wrapper)
    loader = Loader(range(batches))
    loader.batch_size = batch_size
    runner = SimpleNamespace(
        optim_wrapper=wrapper, train_dataloader=loader, world_size=processes, message_hub=MessageHub("simulated")
    )
    runner.max_epochs, runner.max_iters = epochs, epochs * batches
    hook = ScheduleHook(**settings)
    hook.configured = [dict(group) for group in wrapper.optimizer.param_groups]
    hook.before_train(runner)
    rows = []
    for batch in range(runner.max_iters):
        runner.iter, runner.epoch = batch, batch // batches
        hook.before_train_iter(runner, 0)
        rows.append(wrapper.optimizer.param_groups[0] | {"steps": wrapper.steps_now})
    return rows


@pytest.mark.parametrize(
    ("batch_size", "processes", "step_images"), [(16, 1, 64), (16, 2, 64), (16, 4, 64), (16, 3, 48), (16, 8, 128)]
)
def test_decay_per_image_is_the_same_for_any_number_of_processes(batch_size, processes, step_images):
    last_epoch = simulate(batch_size, processes)[-100:]
    assert 100 * batch_size * processes / sum(row["steps"] for row in last_epoch) == step_images
    assert last_epoch[0]["weight_decay"] / step_images == pytest.approx(0.0005 / 64)
    assert last_epoch[0]["lr"] == pytest.approx(0.01 * (0.01 + 0.99 * 0.1))


def test_a_short_run_is_not_all_warm_up():
    rows = simulate(16, batches=5, epochs=20)
    assert rows[0]["lr"] < 0.001
    assert (rows[20]["lr"], rows[20]["momentum"]) == pytest.approx((0.01 * (0.01 + 0.99 * 0.8), 0.937))
    assert all(row["steps"] for row in rows[4::5])


def test_the_schedule_shrinks_to_its_budget(monkeypatch):
    monkeypatch.setattr("time.monotonic", lambda: 120.0)
    monkeypatch.setattr("rdd.plugin.train.hooks.schedule.say", lambda *args: None)
    hook = ScheduleHook()
    hook.started, hook.epoch_started, hook.configured_epochs = 0, 60, 180
    runner = SimpleNamespace(epoch=2, max_epochs=180, train_loop=SimpleNamespace(), train_dataloader=[0] * 7)
    hook.fit_to_budget(runner, 0.175)
    assert (runner.train_loop._max_epochs, runner.train_loop._max_iters) == (10, 70)


def test_accumulated_batches_step_as_one_large_batch():
    images = torch.randn(8, 2, generator=torch.Generator().manual_seed(0))
    results = []
    for parts in (1, 4):
        torch.manual_seed(0)
        model = nn.Linear(2, 1)
        wrapper = build_optim_wrapper(model, shipped_config("rdd_yolo_v8n").optim_wrapper)
        for index, batch in enumerate(images.chunk(parts)):
            wrapper.steps_now = index == parts - 1
            wrapper.update_params(model(batch).square().sum() / 10)
        results.append(model.state_dict())
    torch.testing.assert_close(*results)


def test_every_parameter_is_optimised_and_only_filters_decay():
    model = shipped_model("yolov7_tiny")
    groups = build_optim_wrapper(model, shipped_config("yolov7_tiny").optim_wrapper).optimizer.param_groups
    decay = {id(parameter): group["weight_decay"] for group in groups for parameter in group["params"]}
    filters = {id(module.weight) for module in model.modules() if isinstance(module, nn.Conv2d)}
    assert decay == {id(parameter): 0.0005 * (id(parameter) in filters) for parameter in model.parameters()}
