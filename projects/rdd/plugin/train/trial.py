"""Reports a mistake in a config within seconds and in one line, instead of a traceback after the first epoch."""

import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from io import StringIO
from itertools import islice
from pathlib import Path

import torch
from mmcv.transforms import BaseTransform
from mmengine.evaluator import BaseMetric
from mmengine.runner import Runner

from rdd.errors import UserError
from rdd.plugin.hardware import is_out_of_memory
from rdd.plugin.train.state import detector

TRIAL_IMAGES = 4


def culprit(runner: Runner, error: Exception, default: str) -> str:
    """The innermost part of the config that the error came through."""
    names = {id(module): name for name, module in detector(runner).named_modules()}
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        part = frame.f_locals.get("self")
        if isinstance(part, BaseTransform | BaseMetric) or type(part).__name__.endswith("Assigner"):
            return f"the settings of {type(part).__name__}"
        if names.get(id(part)) and not type(part).__module__.startswith(("torch.", "mmcv.", "timm.")):
            return f"model.{names[id(part)]} ({type(part).__name__})"
    return default


@contextmanager
def one_line_errors(
    runner: Runner, what: str, settings: str, when: Callable[[], bool] = lambda: True
) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not when() or isinstance(error, UserError | OSError) or is_out_of_memory(error):
            raise
        runner.logger.info(traceback.format_exc())
        place = traceback.extract_tb(error.__traceback__)[-1]
        # A loader's worker wraps its traceback around the message.
        lines = str(error).strip().splitlines() or [place.line or ""]
        cause = lines[-1] if lines[0].startswith("Caught ") else f"{type(error).__name__}: {lines[0]}"
        raise UserError(
            f"{what} failed in {Path(place.filename).name}, line {place.lineno} ({cause}): "
            f"correct {culprit(runner, error, settings)}. The log in {runner.log_dir} has the traceback."
        ) from error


@contextmanager
def unnoticed() -> Iterator[None]:
    """Runs a block without logging, and without changing the run's random state."""
    logging.disable(logging.ERROR)
    try:
        with torch.random.fork_rng(devices=[]), torch.no_grad(), redirect_stdout(StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)


def try_validation(runner: Runner) -> None:
    """Takes a few validation images through the model, and through fresh copies of the metrics."""
    if not hasattr(loop := runner.val_loop, "predict"):
        return
    dataset = loop.dataloader.dataset
    labelled = (index for index in range(len(dataset)) if dataset.get_data_info(index).get("instances"))
    with one_line_errors(runner, "The first validation batch", "`img_size`, `model` or `test_pipeline`"), unnoticed():
        batch = loop.dataloader.collate_fn([dataset[index] for index in list(islice(labelled, TRIAL_IMAGES)) or [0]])
        detector(runner).eval()
        outputs = loop.predict(batch)
    for name in filter(runner.cfg.get, ("val_evaluator", "test_evaluator")):
        with one_line_errors(runner, "Scoring the first validation batch", f"`{name}`"), unnoticed():
            evaluator = runner.build_evaluator(runner.cfg[name])
            evaluator.dataset_meta = dataset.metainfo
            evaluator.process(outputs, batch)
            for metric in evaluator.metrics:
                with suppress(ZeroDivisionError):  # so few images may lack a class, or a detection
                    metric.compute_metrics(metric.results)
