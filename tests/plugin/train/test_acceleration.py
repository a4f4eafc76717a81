from functools import partial
from types import SimpleNamespace

import pytest
import torch
from torch import nn

from rdd.plugin.loader import stack_samples
from rdd.plugin.train import acceleration
from training_helpers import shipped_model


class OwnBlock(nn.Identity):
    pass


@pytest.fixture
def runner(monkeypatch):
    """Of a run that qualifies, on a pretended H100."""
    monkeypatch.setattr(acceleration, "get_device", lambda: "cuda")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (9, 0))
    return SimpleNamespace(
        model=shipped_model("rdd_yolo_v8n", widen_factor=0.0625),
        train_dataloader=SimpleNamespace(collate_fn=partial(stack_samples)),
        distributed=False,
        hooks=[],
        cfg={},
    )


def test_a_qualified_gpu_takes_a_graph_and_compiles_long_runs_only(runner):
    assert acceleration.takes_graph(runner, "auto") and not acceleration.takes_graph(runner, False)
    assert acceleration.compiler_for(runner, "auto", 300_000).may_fail
    assert acceleration.compiler_for(runner, "auto", 1000) is None


@pytest.mark.parametrize("cause", ["another GPU", "an own block", "an own hook"])
def test_what_was_never_compared_stays_eager_unless_asked(runner, monkeypatch, cause):
    if cause == "another GPU":
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (7, 5))
    elif cause == "an own block":
        runner.model.neck.extra = OwnBlock()
    else:
        runner.cfg["custom_hooks"] = [{"type": "Mine"}]
    assert not acceleration.takes_graph(runner, "auto") and acceleration.takes_graph(runner, True)
    assert acceleration.compiler_for(runner, "auto", 300_000) is None
    assert not acceleration.compiler_for(runner, True, 1).may_fail


@pytest.mark.slow
def test_a_compiler_that_was_not_asked_for_may_fail(runner):
    def broken(graph, inputs):
        raise RuntimeError("no C compiler")

    model, images, compiler = (
        runner.model.eval(),
        torch.rand(1, 3, 64, 64),
        acceleration.Compiler({"backend": broken}, True),
    )
    compiler.add(model)
    with compiler.applied():
        found = model.extract_feat(images)
    torch.compiler.reset()  # which would go on skipping these frames
    torch.testing.assert_close(found, model.extract_feat(images))
