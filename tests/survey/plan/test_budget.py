from itertools import product

import numpy as np
import pytest

from rdd.survey.plan.budget import choose
from survey.plan.networks import planned, random_town, rules, street


@pytest.mark.parametrize("seed", range(30))
def test_the_choice_is_as_good_as_trying_every_subset(seed):
    random = np.random.default_rng(seed)
    cents = random.integers(0, [20, 10**5, 10**9][seed % 3], 11)
    benefits = cents * (random.uniform(0, 3, 11).round(1) if seed % 2 else 1.0) + (seed % 5 == 0)
    subsets = np.array(list(product([0, 1], repeat=11)))
    # A cent short of what some subset costs.
    budget = max(0, int(subsets[random.integers(len(subsets))] @ cents) - 1)
    choice = choose(cents.tolist(), benefits.tolist(), budget)
    assert cents[choice.chosen].sum() <= budget
    assert benefits[choice.chosen].sum() == pytest.approx((subsets[subsets @ cents <= budget] @ benefits).max())


@pytest.mark.parametrize("seed", range(3))
def test_a_long_list_is_chosen_as_well_as_by_dynamic_programming(seed, capfd):
    random = np.random.default_rng(seed)
    cents, budget = random.integers(20, 300, 600), 9000
    benefits, best = cents * random.uniform(1, 2, 600), np.zeros(budget + 1)
    for cost, benefit in zip(cents, benefits, strict=True):
        best[cost:] = np.maximum(best[cost:], best[:-cost] + benefit)
    choice = choose(cents.tolist(), benefits.tolist(), budget)
    assert (
        choice.benefit == pytest.approx(best[-1], rel=1e-4)
        and choice.bound >= best[-1] - 1e-6
        and not capfd.readouterr().out
    )


@pytest.mark.parametrize("seed", range(8))
def test_no_year_exceeds_its_budget_and_a_larger_budget_never_buys_less(seed):
    stretches, bought = random_town(seed), []
    for budget in (0, 900, 7500, 20_000, 21_000, 60_000, 10**7):
        rows = planned(stretches, rules(), budget, 3)
        assert all(sum(row["cost"] for row in rows if row["year"] == year) <= budget for year in (1, 2, 3))
        bought.append(round(sum(row["benefit"] for row in rows if row["year"] == 1), 1))
    assert bought == sorted(bought) and bought[0] == 0 and {row["year"] for row in rows} == {1}


def test_the_more_important_road_comes_first_and_what_is_left_goes_to_later_years():
    stretches = street([40, 0, 0, 50, 0, 0, 30, 0, 0, 60, 60]) + street([25], name="A1", road_class="trunk", width_m=6)
    rows = planned(stretches, rules(), 8000, 3)
    assert [(row["score"], row["year"]) for row in rows] == [(25, 1), (50, 2), (40, 3), (60, None), (30, None)]
    assert rows[3]["note"] == "costs more than a year's budget"
