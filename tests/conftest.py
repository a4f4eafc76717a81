"""Fixtures that many tests share: a small synthetic dataset, a tiny config, and one finished run."""

import os

import pytest

from training_helpers import LEARNER, TINY, run_rdd

if "PYTEST_XDIST_WORKER" in os.environ:  # each core already has a worker
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "launched" in item.fixturenames:  # a browser
            item.add_marker(pytest.mark.slow)
    marked = [item for item in items if item.get_closest_marker("gpu")]
    if marked:
        import torch

        for item in marked:
            item.add_marker(pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch sees no CUDA device"))


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps compiled models out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RDD_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def synthetic_data(tmp_path_factory):
    """16 training and 7 validation images."""
    from rdd.data.sample import write_sample

    return write_sample(tmp_path_factory.mktemp("synthetic"), images=23, size=96)


@pytest.fixture(scope="session")
def learnt_run(tmp_path_factory):
    """A tiny model, trained from scratch on other synthetic images until it finds things."""
    from rdd.data.sample import write_sample

    folder = tmp_path_factory.mktemp("learnt")
    (folder / "learner.py").write_text(LEARNER)
    data = write_sample(folder / "data", images=100, size=96, seed=1)
    result = run_rdd("train", folder / "learner.py", "--data", data, "--work-dir", folder / "run", "--device", "cpu")
    assert result.status == 0, result.err
    return folder / "run"


@pytest.fixture(scope="session")
def tiny_config(tmp_path_factory, synthetic_data, learnt_run):
    """It starts from what was learnt, so that its scores are not all zero."""
    path = tmp_path_factory.mktemp("configs") / "tiny.py"
    path.write_text(
        f"{TINY}data_root = {str(synthetic_data)!r}\nload_from = {str(learnt_run / 'best.safetensors')!r}\n"
    )
    return path


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory, tiny_config):
    """Read only: copy it to change it."""
    folder = tmp_path_factory.mktemp("runs") / "tiny"
    result = run_rdd(
        "train",
        tiny_config,
        "--work-dir",
        folder,
        "--device",
        "cpu",
        "--cfg-options",
        "default_hooks.checkpoint.max_keep_ckpts=9",
    )
    assert result.status == 0, result.err
    return folder
