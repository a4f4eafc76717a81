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


def test_road_without_pictures_has_stretches_of_its_own():
    stretches = cut([*range(0, 100, 3), *range(240, 310, 3)]).all
    assert [(round(stretch.start), stretch.is_driven) for stretch in stretches] == [
        *[(0, True), (50, True), (102, False), (152, False), (202, False), (240, True)]
    ]


def test_a_drive_without_readings_is_rated_by_the_area_that_its_defects_stand_for():
    defects = [(10, "D00"), (60, "Pothole"), (70, "D20"), (110, "rut"), (160, "Repair")]
    drive = outings.drive(outings.through((0, 0), (303, 0)), [(*each, 0.9) for each in defects], 1, 0, ahead=(0, 0))
    found = outings.results(drive)
    areas = [1, 0.3 + 8, 1, 0, 0, 0]
    stretches = properties(found.stretches)
    assert [each["cracked_percent"] for each in stretches] == [round(100 * area / (50 * 3.5), 1) for area in areas]
    assert [each["rank"] for each in stretches] == [2, 1, 2, 4, 4, 4] and "estimate" in found.warnings[0]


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
def test_a_defects_weight_follows_its_size(name, extent, expected):
    assert Measure.of(name, extent) == expected


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(st.floats(0, 309.99), max_size=30), st.floats(5, 400), st.floats(0.5, 20))
def test_stretches_cover_the_route_once_and_every_view_is_on_a_seen_one(views, length, spacing):
    stretches = cut(views, length, spacing)
    starts, ends = np.array([(stretch.start, stretch.end) for stretch in stretches.all]).T
    assert [*starts, 310] == pytest.approx([0, *ends], abs=0.02) and (ends > starts).all()
    for metres in views:
        stretch = stretches.at(WAY, metres)
        assert stretch.start <= metres <= stretch.end and stretch.is_driven
