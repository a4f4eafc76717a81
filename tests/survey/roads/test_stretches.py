import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rdd.survey.gps.fixes import Fixes
from rdd.survey.gps.track import Track
from rdd.survey.roads.stretches import Stretches
from survey.simulation import position

(ROUTE,) = Track(Fixes.from_rows((time, *position(10 * time)[::-1]) for time in range(32)), 10).routes


def test_road_that_was_not_seen_is_not_clean():
    stretches = Stretches({ROUTE: [*range(0, 100, 3), *range(240, 310, 3)]}, 50, 3).all
    assert [(round(stretch.start), stretch.condition) for stretch in stretches] == [
        *[(0, "clean"), (50, "clean")],
        *[(102, "not seen"), (152, "not seen"), (202, "not seen")],
        (240, "clean"),
    ]


def test_scores_are_points_per_100_m_and_ties_share_a_rank():
    stretches = Stretches({ROUTE: list(range(0, 310, 3))}, 50, 3)
    for metres, name in [(10, "D00"), (60, "Pothole"), (70, "D20"), (110, "rut"), (160, "Repair"), (305, "D20")]:
        stretches.at(ROUTE, metres).counts[name] += 1
    stretches.rank()
    assert [stretch.score for stretch in stretches.all] == [2, 16, 2, 0, 0, 5]
    assert [stretch.rank for stretch in stretches.all] == [3, 1, 3, 5, 5, 2]


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(st.floats(0, 309.99), max_size=30), st.floats(5, 400), st.floats(0.5, 20))
def test_stretches_cover_the_route_once_and_every_view_is_on_a_seen_one(views, length, spacing):
    stretches = Stretches({ROUTE: views}, length, spacing)
    starts, ends = np.array([(stretch.start, stretch.end) for stretch in stretches.all]).T
    assert [*starts, 310] == pytest.approx([0, *ends], abs=0.01) and (ends > starts).all()
    for metres in views:
        stretch = stretches.at(ROUTE, metres)
        assert stretch.start <= metres <= stretch.end and stretch.score is not None
