"""Chooses the sections that bring the most benefit for a budget: a 0-1 knapsack problem."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import scipy  # which loads each part, slowly, at its first use

# The solver's branches times its sections. Unlike a time limit, this gives the same choice on a busy computer.
EFFORT = 60_000
# Of a long list, the solver gets only the sections whose benefit for their cost is nearest to the cut-off: first a
# few, and more if that may have lost over this share of the benefit.
CORES = (40, 250)
NEAR_ENOUGH = 1e-4


class Choice(NamedTuple):
    """No other choice within the budget has more benefit than `bound`."""

    chosen: list[int]
    benefit: float
    bound: float


def choose(cents: Sequence[int], benefits: Sequence[float], budget: int) -> Choice:
    """Nothing is spent on a section that brings no benefit."""
    costs, values = np.array(cents, float), np.array(benefits, float)
    useful = np.flatnonzero((values > 0) & (costs <= budget))
    useful = useful[np.argsort(costs[useful] / values[useful], kind="stable")]
    costs, values = costs[useful], values[useful]
    best = greedy = costs.cumsum() <= budget
    bound = values.sum()
    if not greedy.all():
        # At the cut-off's price for benefit, to decide against a section's margin loses at least that margin.
        price = values[greedy.sum()] / costs[greedy.sum()]
        margins = np.abs(values - price * costs)
        ceiling = values[greedy].sum() + price * (budget - costs[greedy].sum())
        ranks = np.argsort(np.lexsort((np.abs(np.arange(len(costs)) - greedy.sum()), margins.round(6))))
        for core in CORES:
            taken, bound = _solve(costs, values, budget, greedy, ranks < core)
            best = max(best, taken, key=lambda each: values[each].sum())
            bound = max(bound, ceiling - margins[ranks >= core].min(initial=np.inf))
            if len(costs) <= core or bound <= (1 + NEAR_ENOUGH) * values[best].sum():
                break
    benefit = float(values[best].sum())
    return Choice(sorted(useful[best].tolist()), benefit, max(float(bound), benefit))


def _solve(
    costs: np.ndarray, values: np.ndarray, budget: int, greedy: np.ndarray, free: np.ndarray
) -> tuple[np.ndarray, float]:
    """The best choice that differs from the greedy one only in what is `free`, and a bound on its benefit."""
    taken, settled = greedy.copy(), greedy & ~free
    limits = [scipy.optimize.LinearConstraint(costs[free], ub=budget - costs[settled].sum() + 0.5)]
    options = {"mip_rel_gap": 0, "presolve": False, "node_limit": EFFORT // int(free.sum())}
    while True:
        with _without_output():
            result = scipy.optimize.milp(
                -values[free], integrality=1, bounds=(0, 1), constraints=limits, options=options.copy()
            )
        taken[free] = result.x > 0.5
        if costs[taken].sum() <= budget:
            return taken, values[settled].sum() - result.mip_dual_bound
        # The solver takes 0.999999 for 1, which may be cents too many.
        limits.append(scipy.optimize.LinearConstraint(taken[free].astype(float), ub=taken[free].sum() - 1))


@contextmanager
def _without_output() -> Iterator[None]:
    """The solver in SciPy 1.17 prints lines for debugging, whatever its options say."""
    kept = os.dup(1)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)
