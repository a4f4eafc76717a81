import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rdd.survey.analysis.layout import DirectedRoad
from rdd.survey.analysis.points import Measure
from rdd.survey.analysis.stretches import Stretches
from rdd.survey.gps.fixes import Fixes
from rdd.survey.gps.track import Track
from rdd.survey.locate.coverage import seen_spans
from survey import outings
from survey.painted import properties
from survey.simulation import position

WAY = DirectedRoad(*Track(Fixes.from_rows((time, *position(10 * time)[::-1]) for time in range(32)), 10).routes)


def cut(views, length=50, spacing=3):
    return Stretches({WAY: seen_spans(sorted(views), WAY.length, spacing)}, length)


def test_road_that_was_not_seen_is_not_clean():
    stretches = cut([*range(0, 100, 3), *range(240, 310, 3)]).all
    assert [(round(stretch.start), stretch.condition) for stretch in stretches] == [
        *[(0, "clean"), (50, "clean")],
        *[(102, "not seen"), (152, "not seen"), (202, "not seen")],
        (240, "clean"),
    ]


def test_scores_are_points_per_100_m_and_ties_share_a_rank():
    defects = [(10, "D00"), (60, "Pothole"), (70, "D20"), (110, "rut"), (160, "Repair"), (285, "D20")]
    drive = outings.drive(outings.through((0, 0), (303, 0)), [(*each, 0.9) for each in defects], 1, 0, ahead=(0, 0))
    scores = [(each["score"], each["rank"]) for each in properties(outings.results(drive).stretches)]
    assert scores == [(2, 3), (16, 1), (2, 3), (0, 5), (0, 5), (6.4, 2)]


@pytest.mark.parametrize(
    ("name", "extent", "expected"),
    [
        ("D40", None, Measure(5)),
        ("D40", (0.2, 0.3), Measure(2.5, None, 0.06, "small")),
        ("D40", (1, 0.6), Measure(10, None, 0.6, "large")),
        ("D20", (2, 1.5), Measure(3, None, 3, "medium")),
        ("D10", (0.2, 3.2), Measure(2, 3.2, None, "large")),
    ],
)
def test_the_score_weighs_size(name, extent, expected):
    assert Measure.of(name, extent) == expected


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(st.floats(0, 309.99), max_size=30), st.floats(5, 400), st.floats(0.5, 20))
def test_stretches_cover_the_route_once_and_every_view_is_on_a_seen_one(views, length, spacing):
    stretches = cut(views, length, spacing)
    starts, ends = np.array([(stretch.start, stretch.end) for stretch in stretches.all]).T
    assert [*starts, 310] == pytest.approx([0, *ends], abs=0.02) and (ends > starts).all()
    for metres in views:
        stretch = stretches.at(WAY, metres)
        assert stretch.start <= metres <= stretch.end and stretch.score is not None
