"""Chooses the sections that bring the most benefit for a budget: a 0-1 knapsack problem."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import scipy  # which loads each part, slowly, at its first use

# The solver's limit on branches times sections. Unlike a time limit, it gives the same choice on any computer.
EFFORT = 60_000
# The solver gets only the sections whose benefit per cost is nearest to the cut-off: first the smaller number, then the
# larger if more than NEAR_ENOUGH of the benefit may have been lost.
CORES = (40, 250)
NEAR_ENOUGH = 1e-4


class Choice(NamedTuple):
    """No other choice within the budget has more benefit than `bound`."""

    chosen: list[int]
    benefit: float
    bound: float


def choose(cents: Sequence[int], benefits: Sequence[float], budget: int) -> Choice:
    """The sections with the most benefit within the budget. One without benefit is never chosen."""
    costs, values = np.array(cents, float), np.array(benefits, float)
    useful = np.flatnonzero((values > 0) & (costs <= budget))
    useful = useful[np.argsort(costs[useful] / values[useful], kind="stable")]
    costs, values = costs[useful], values[useful]
    best = greedy = costs.cumsum() <= budget
    bound = values.sum()
    if not greedy.all():
        # Changing the greedy choice for a section loses at least its margin over the cut-off's benefit per cost.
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
        # The solver accepts 0.999999 as 1, which may exceed the budget by cents. Exclude this choice.
        limits.append(scipy.optimize.LinearConstraint(taken[free].astype(float), ub=taken[free].sum() - 1))


@contextmanager
def _without_output() -> Iterator[None]:
    """Hides standard output: the solver in SciPy 1.17 prints debugging lines, whatever its options say."""
    kept = os.dup(1)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)
