import pytest
from mmengine.optim import build_optim_wrapper
from torch import nn

from rdd.errors import UserError
from rdd.plugin.train.optim.schedule import Position, Schedule
from rdd.plugin.train.stopping import TimeBudget
from training_helpers import shipped_config, shipped_model


def simulate(images, batches=100, epochs=10, **settings):
    """The filters' settings at each batch of a run that trains nothing."""
    groups = [{"lr": 0.01, "weight_decay": 0.0005, "momentum": 0.937}]
    schedule, rows = Schedule(groups, images, **settings), []
    for batch in range(batches * epochs):
        schedule.set_rates(groups, at := Position(batch, batches, epochs))
        rows.append(groups[0] | {"images": images * schedule.accumulation(at)})
    return rows


@pytest.mark.parametrize(("images", "step_images"), [(16, 64), (32, 64), (64, 64), (48, 48), (128, 128)])
def test_decay_per_image_is_the_same_for_any_number_of_processes(images, step_images):
    last = simulate(images)[-1]
    assert last["images"] == step_images
    assert last["weight_decay"] / step_images == pytest.approx(0.0005 / 64)
    assert last["lr"] == pytest.approx(0.01 * (0.01 + 0.99 * 0.1))


def test_a_short_run_is_not_all_warm_up():
    rows = simulate(16, batches=5, epochs=20)
    assert rows[0]["lr"] < 0.001
    assert (rows[20]["lr"], rows[20]["momentum"]) == pytest.approx((0.01 * (0.01 + 0.99 * 0.8), 0.937))


def test_what_a_param_scheduler_drives_is_left_to_it():
    rows = simulate(16, scheduled={"lr"})
    assert {row["lr"] for row in rows} == {0.01}
    assert rows[0]["momentum"] < 0.81


def test_the_schedule_shrinks_to_its_budget(monkeypatch):
    monkeypatch.setattr("time.monotonic", lambda: 120.0)
    assert TimeBudget(0.175, [60, 60]).start_epoch() == 8
    assert TimeBudget(0.175, []).start_epoch() is None


def settings_by_name(model, **paramwise):
    cfg = shipped_config("yolov7_tiny", **{"optim_wrapper.paramwise_cfg": paramwise})
    groups = build_optim_wrapper(model, cfg.optim_wrapper).optimizer.param_groups
    found = {id(each): (group["lr"], group["weight_decay"]) for group in groups for each in group["params"]}
    assert len(groups) < 10
    return {name: found[id(parameter)] for name, parameter in model.named_parameters()}


def test_every_parameter_is_optimised_and_only_filters_decay():
    model = shipped_model("yolov7_tiny")
    filters = {f"{name}.weight" for name, module in model.named_modules() if isinstance(module, nn.Conv2d)}
    assert settings_by_name(model) == {name: (0.01, 0.0005 * (name in filters)) for name, _ in model.named_parameters()}


def test_paramwise_settings_take_effect():
    model = nn.ModuleDict({part: nn.Sequential(nn.Conv2d(2, 2, 1), nn.BatchNorm2d(2)) for part in ("backbone", "neck")})
    found = settings_by_name(model, custom_keys={"backbone": {"lr_mult": 0.1}}, norm_decay_mult=1.0, bias_lr_mult=2)
    assert found["backbone.0.weight"] == (0.001, 0.0005)
    assert found["backbone.1.weight"] == (0.001, 0)
    assert (found["neck.0.bias"], found["neck.1.weight"]) == ((0.02, 0), (0.01, 0.0005))
    assert settings_by_name(model, backbone_lr_mult=0.5)["backbone.0.weight"][0] == 0.005
    with pytest.raises(UserError, match="Did you mean backbone"):
        settings_by_name(model, custom_keys={"backbon.": {"lr_mult": 0.1}})
    with pytest.raises(UserError, match="Did you mean bias_lr_mult"):
        settings_by_name(model, bias_lr_mul=2)
