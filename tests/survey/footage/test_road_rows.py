"""The detector is spared sky and bonnet, and never road."""

from dataclasses import replace

import numpy as np
import pytest

from rdd.survey.footage.road_rows import sky_share
from rdd.survey.scan.sampling import Bookmark, Sampler
from survey import painted, simulation
from survey.simulation import Camera

LEVEL = Camera((320, 320 * 3 // 4), height=1.3, pitch=0)
SPEEDS, TIMES = [(0, 6)], np.arange(0, 4, 1 / 30)


def last_rows(video):
    """The first and the last row that the detector gets, at the end of a video."""
    (recording,) = painted.recordings(video)
    *_, last = Sampler(recording, 1.5, 640, road_only=True).samples(Bookmark())
    return last.top, last.top + len(last.source)


@pytest.mark.parametrize(
    ("camera", "rows"),
    [
        (LEVEL, (96, 240)),
        (replace(LEVEL, backward=True), (96, 240)),
        (replace(LEVEL, pitch=22), (0, 240)),
        (replace(LEVEL, height=3, pitch=90), (0, 240)),
        (replace(LEVEL, size=(240, 320)), (0, 320)),
    ],
    ids=["level", "facing back", "tilted", "looking down", "upright"],
)
def test_only_sky_is_left_out(tmp_path, camera, rows):
    assert last_rows(painted.film(tmp_path / "a.mp4", simulation.Road(30), TIMES, SPEEDS, camera)) == rows


@pytest.mark.parametrize(("texture", "end"), [(60, 208), (0, 240)], ids=["bonnet", "blurred road"])
def test_a_bonnet_is_left_out_only_if_it_is_seen_to_stand(tmp_path, texture, end):
    road, pictures = simulation.Road(30), []
    bonnet = 100 + texture * np.random.default_rng(0).random((15, 80, 1)).repeat(4, 0).repeat(4, 1)
    for along in simulation.distances(TIMES, SPEEDS):
        pictures.append(LEVEL.shoot(road, along))
        pictures[-1][-60:] = bonnet
    assert last_rows(simulation.write_video(tmp_path / "a.mp4", TIMES, pictures))[1] == end


def test_boxes_are_where_they_were_in_the_whole_picture(tmp_path):
    road, heights = simulation.Road(40), set()
    painted.paint(road, painted.POTHOLE, 0, 22)
    video = painted.film(tmp_path / "a.mp4", road, TIMES, SPEEDS, LEVEL)

    def find(pixels):
        heights.add(len(pixels))
        found = painted.find_paint(pixels)
        return replace(found, scores=np.full(len(found), 0.9))

    for road_only in (False, True):
        painted.survey([video], tmp_path / str(road_only), using=replace(painted.detector(find), road_only=road_only))
    whole, cut = ([path.read_bytes() for path in tmp_path.glob(f"{name}/pictures/*")] for name in (False, True))
    assert len(whole) == 1 and cut == whole and min(heights) < 240


def test_smooth_road_that_passes_sideways_is_no_sky():
    shifts = np.full((8, 14, 2), [9.0, 1.0])
    shifts[:3] = np.nan
    assert sky_share(shifts) == 0 and sky_share(shifts[..., ::-1]) > 0.3


def test_real_footage(field):
    """The highway's horizon is at row 200 or so."""
    assert 96 <= last_rows(field / "highway_no_gps.mp4")[0] <= 160
