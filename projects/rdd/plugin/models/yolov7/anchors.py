"""How well anchors suit a dataset's boxes, and anchors that suit them better."""

import numpy as np

ROUNDS = 30
MUTATIONS = 600
MAX_BOXES = 10_000


def misfit(sizes: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """For each box, the factor by which its worse side differs from the anchor that suits it best."""
    return np.exp(np.abs(np.log(sizes)[:, None] - np.log(anchors)).max(axis=2).min(axis=1))


def matched_share(sizes: np.ndarray, anchors: np.ndarray, max_ratio: float) -> float:
    """The share of the boxes that the assigner can give an anchor. The others are learnt as background."""
    return float((misfit(sizes, anchors) < max_ratio).mean())


def fit_anchors(sizes: np.ndarray, count: int, max_ratio: float) -> np.ndarray:
    """Whole-pixel anchors, smallest first: k-means on log sizes, then random changes that improve the match."""
    rng = np.random.default_rng(0)
    sizes = rng.permutation(sizes)[:MAX_BOXES]
    points = np.log(sizes)
    centres = points[np.argsort(points.sum(axis=1))[np.linspace(0, len(points) - 1, count).astype(int)]]
    for _ in range(ROUNDS):
        nearest = ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        for index in np.unique(nearest):
            centres[index] = points[nearest == index].mean(axis=0)

    def fitness(anchors: np.ndarray) -> float:
        factors = misfit(sizes, anchors)
        return float(((factors < max_ratio) * (1 + 1 / factors)).mean())

    best = np.exp(centres).round().clip(min=1)
    best_fitness = fitness(best)
    for _ in range(MUTATIONS):
        changed = best.copy()
        changed[rng.integers(count)] *= np.exp(rng.normal(0, 0.3, 2))
        changed = changed.round().clip(min=1)
        if (value := fitness(changed)) > best_fitness:
            best, best_fitness = changed, value
    return best[np.argsort(best.prod(axis=1))]
