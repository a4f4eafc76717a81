"""Confidence intervals for the difference between two groups of runs: over images, and over seeds."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from rdd.scoring.comparing.runs import Group
from rdd.scoring.outcomes import FIGURES, FILE, Outcomes

RESAMPLES = 1000
TAILS = (0.025, 0.975)

Interval = tuple[float, float]
Folds = Sequence[Sequence[float]]  # a figure, by fold and seed


class Difference(NamedTuple):
    name: str
    figure: str
    value: float
    over_images: Interval | None
    with_seeds: Interval | None


def resampled(folds: Iterable[Iterable[tuple[Outcomes, float]]], resamples: int = RESAMPLES) -> np.ndarray:
    """A group's mean FIGURES in each bootstrap resample, from each fold's runs and their thresholds.

    The random draws depend only on the fold's index, so all groups get the same resamples.
    """
    means = []
    for place, runs in enumerate(folds):
        figures = [outcomes.figures(_draws(len(outcomes.truths), resamples, place), thr) for outcomes, thr in runs]
        means.append(np.mean(figures, axis=0))
    return np.mean(means, axis=0)


def _draws(images: int, resamples: int, seed: int) -> np.ndarray:
    random = np.random.default_rng(seed)
    return np.array([np.bincount(random.integers(images, size=images), minlength=images) for _ in range(resamples)])


def over_images(differences: np.ndarray) -> Interval:
    low, high = np.quantile(differences, TAILS)
    return float(low), float(high)


def with_seeds(value: float, interval: Interval, first: Folds, second: Folds) -> Interval | None:
    """Widens the interval by Welch's margin for the seeds, in quadrature. None unless each fold has two seeds."""
    if any(len(seeds) < 2 for seeds in (*first, *second)):
        return None
    cells = [(seeds, len(folds)) for folds in (first, second) for seeds in folds]
    variances = np.array([np.var(seeds, ddof=1) / len(seeds) / folds**2 for seeds, folds in cells])
    if not variances.any():
        return interval
    freedom = variances.sum() ** 2 / (variances**2 / [len(seeds) - 1 for seeds, _ in cells]).sum()
    margin = stdtrit(freedom, TAILS[1]) * np.sqrt(variances.sum())
    below, above = np.hypot(np.subtract(interval, value), margin)
    return value - float(below), value + float(above)


def has_outcomes(group: Group) -> bool:
    return all(run.outcomes or (run.folder / FILE).is_file() for run in group.runs)


def differences(groups: Sequence[Group], baseline: Group) -> list[Difference]:
    others = [group for group in groups if group is not baseline]
    paired = [group for group in others if has_outcomes(group) and has_outcomes(baseline)]
    samples = {
        group.name: resampled(
            ((run.outcomes or Outcomes.read(run.folder), run.metrics["score_thr"]) for run in runs)
            for runs in group.by_images().values()
        )
        for group in ([baseline, *paired] if paired else [])
    }
    result = []
    for column, figure in enumerate(FIGURES):
        for group in others:
            value = (group.mean("Overall", figure) or 0) - (baseline.mean("Overall", figure) or 0)
            narrow = wide = None
            if group.name in samples:
                narrow = over_images((samples[group.name] - samples[baseline.name])[:, column])
                wide = with_seeds(value, narrow, group.values("Overall", figure), baseline.values("Overall", figure))
            result.append(Difference(group.name, figure, value, narrow, wide))
    return result
