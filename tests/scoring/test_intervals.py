"""The bootstrap against scoring each resample in full, and its coverage in a simulated world."""

import numpy as np
import pytest

from rdd.scoring import score
from rdd.scoring.comparing.intervals import over_images, resampled, with_seeds
from rdd.scoring.outcomes import Outcomes
from scoring_helpers import image, random_dataset

BOXES = 4  # at most, in a simulated image
TRIALS = 200


@pytest.mark.parametrize("seed", range(2))
def test_weights_score_as_repeated_images_do(seed, tmp_path):
    rng = np.random.default_rng(seed)
    predictions, truths = random_dataset(seed)
    predictions = [image(each.boxes, each.labels, rng.random(len(each))) for each in predictions]  # without ties
    order = rng.permutation(len(truths))
    Outcomes.of(score(predictions, truths, ["x"] * len(truths)).matches, order).save(tmp_path)
    # The last resample is of two images, and lacks a class.
    draws = [np.arange(24), rng.integers(24, size=24), np.flatnonzero([0 < len(truths[row]) < 3 for row in order])[:1]]
    figures = Outcomes.read(tmp_path).figures(np.array([np.bincount(each, minlength=24) for each in draws]), 0.5)
    for drawn, found in zip(draws, figures, strict=True):
        rows = order[drawn]
        full = score([predictions[row] for row in rows], [truths[row] for row in rows], ["x"] * len(rows), 0.5).overall
        assert found == pytest.approx([full.map50, full.map50_95, full.f1], abs=1e-12)


def world(rng, images):
    """Each image's labelled boxes, and how hard it is for any model."""
    owners = np.repeat(np.arange(images), rng.integers(0, BOXES + 1, images))
    labels, truths = rng.integers(0, 2, len(owners)), np.zeros((images, 2), int)
    np.add.at(truths, (owners, labels), 1)
    return owners, labels, truths, rng.normal(0, 1, images)


def model(rng, scene, skill):
    """Its luck is by image too, so an image's boxes are not independent. Each image has one false box."""
    owners, labels, truths, hardness = scene
    ease = (skill - hardness + rng.normal(0, 0.7, len(truths)))[owners] + rng.normal(0, 0.5, len(owners))
    found = ease > -0.5
    logits = np.concatenate([ease[found], rng.normal(0, 1, len(truths))])
    labels = np.concatenate([labels[found], rng.integers(0, 2, len(truths))])
    images, order = np.concatenate([owners[found], np.arange(len(truths))]), np.argsort(-logits)
    hits = (np.arange(len(logits)) < found.sum())[:, None]
    return Outcomes(logits[order], labels[order], images[order], hits[order], np.ones(len(order), bool), truths)


def whole(outcomes):
    return outcomes.figures(np.ones((1, len(outcomes.truths)), int), 0)[0]


def test_the_interval_over_images_covers_the_true_difference_19_times_in_20():
    rng = np.random.default_rng(0)
    everything = world(rng, 400_000)
    true = whole(model(rng, everything, 0.8)) - whole(model(rng, everything, 0.5))
    covered, unpaired_width, width = [], [], []
    for _ in range(TRIALS):
        scene = world(rng, 150)
        better, worse = (resampled([[(model(rng, scene, skill), 0)]], 200) for skill in (0.8, 0.5))
        intervals = np.array([over_images(column) for column in (better - worse).T])
        covered.append((intervals[:, 0] <= true) & (true <= intervals[:, 1]))
        width.append((better - worse).std())
        unpaired_width.append((better - worse[::-1]).std())
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.04)
    assert np.mean(width) < 0.8 * np.mean(unpaired_width)


def test_only_the_interval_with_seeds_holds_where_seeds_matter():
    rng, covered = np.random.default_rng(1), []
    for _ in range(TRIALS):
        scene = world(rng, 100)
        first, second = ([model(rng, scene, rng.normal(0.5, 0.3)) for _ in range(3)] for _ in range(2))
        samples = [resampled([[(run, 0) for run in runs]], 100)[:, 0] for runs in (first, second)]
        values = [[[whole(run)[0] for run in runs]] for runs in (first, second)]
        narrow = over_images(samples[0] - samples[1])
        wide = with_seeds(np.mean(values[0]) - np.mean(values[1]), narrow, *values)
        covered.append([low <= 0 <= high for low, high in (narrow, wide)])
    narrow, wide = np.mean(covered, axis=0)
    assert narrow < 0.8 and 0.93 <= wide < 1


def test_without_image_noise_the_interval_with_seeds_is_welchs():
    from scipy.stats import ttest_ind

    first, second = [0.31, 0.35, 0.30], [0.28, 0.29, 0.33, 0.27]
    value = np.mean(first) - np.mean(second)
    expected = ttest_ind(first, second, equal_var=False).confidence_interval()
    assert with_seeds(value, (value, value), [first], [second]) == pytest.approx(expected)
    assert with_seeds(value, (value, value), [first], [second[:1]]) is None
