from dataclasses import replace
from itertools import count, groupby

import cv2
import numpy as np
import pytest

from rdd.detections import Detections
from rdd.io.video import read_frames
from survey.painted import CRACK, POTHOLE, detector, film, find_paint, log, paint, properties, save_photo, survey
from survey.simulation import Camera, Road, position

SPEEDS = [(0, 14)]
TIMES = np.arange(0, 3, 1 / 30)


@pytest.fixture(scope="module")
def road():
    """Two potholes side by side, then three in a row, each where the last one was a sample earlier."""
    road = Road(60)
    for left, near in [(-0.9, 12), (0.2, 12), (-0.3, 24), (-0.3, 26.8), (-0.3, 29.6)]:
        paint(road, POTHOLE, left, near)
    return road


@pytest.fixture(scope="module")
def video(road, tmp_path_factory):
    return film(tmp_path_factory.mktemp("tracking") / "a.mp4", road, TIMES, SPEEDS)


def defects_in(folder, video, speeds=SPEEDS, **options):
    return properties(survey([video], folder / "out", log(folder / "a.gpx", range(9), speeds), **options).defects)


@pytest.mark.parametrize("camera", [Camera(), Camera(backward=True), Camera(height=7, pitch=90, field_of_view=100)])
def test_each_pothole_counts_once_whichever_way_the_camera_faces(tmp_path, road, camera):
    camera = replace(camera, size=(480, 270))
    defects = defects_in(tmp_path, film(tmp_path / "a.mp4", road, TIMES, SPEEDS, camera))
    assert len(defects) == 5 and min(defect["sightings"] for defect in defects) >= 2


def test_a_detector_that_blinks_wavers_and_doubles_adds_nothing(tmp_path, video):
    calls = count()

    def unsteady(pixels):
        found, call = find_paint(pixels), next(calls)
        if call % 4 == 1:
            return found[:0]
        if call % 4 == 2:
            return replace(found, labels=np.full(len(found), CRACK))
        doubled = found[np.tile(np.arange(len(found)), 2)]
        doubled.boxes[len(found) :, 2] -= np.diff(found.boxes[:, ::2])[:, 0] / 2
        doubled.scores[len(found) :] -= 0.1
        return doubled

    assert len(defects_in(tmp_path, video, using=detector(unsteady), spacing=1.5)) == 5


def test_a_neighbour_is_not_taken_for_a_pothole_that_was_missed(tmp_path, video):
    calls = count()

    def one_side_at_a_time(pixels):
        found = find_paint(pixels)
        return found[(found.boxes[:, 0] < 160) == next(calls) % 2]

    defects = defects_in(tmp_path, video, using=detector(one_side_at_a_time))
    assert sum(defect["video_time"] < 0.8 for defect in defects) == 2


def test_a_defect_at_the_end_of_one_file_is_not_counted_again_in_the_next(tmp_path, road):
    film(tmp_path / "GX010001.mp4", road, TIMES[:15], SPEEDS)
    film(tmp_path / "GX020001.mp4", road, TIMES[15:], SPEEDS)
    assert len(defects_in(tmp_path, tmp_path)) == 5


def test_without_gps_a_stop_in_front_of_potholes_adds_none(tmp_path):
    road = Road(20)
    for left in (-0.9, 0.2):
        paint(road, POTHOLE, left, 12)
    video = film(tmp_path / "a.mp4", road, np.arange(0, 9, 0.1), [(0, 7), (2, 0)])
    calls = count()
    blinking = detector(lambda pixels: find_paint(pixels)[: 0 if 15 < next(calls) < 35 else None])
    assert len(survey([video], tmp_path / "out", using=blinking).defects) == 2


@pytest.mark.parametrize("backward", [False, True])
def test_cracking_that_runs_on_is_one_defect_with_its_ends_and_its_side(tmp_path, backward):
    road = Road(160)
    for left, near in [*((-1.4, near) for near in range(15, 105)), (-1.4, 125), (0.9, 50), (0.9, 70)]:
        paint(road, CRACK, left, near, width=0.4)
    video = film(tmp_path / "a.mp4", road, np.arange(0, 10, 1 / 20), SPEEDS, Camera(backward=backward))
    found = survey([video], tmp_path / "out", log(tmp_path / "t.gpx", range(12), SPEEDS))
    defects = sorted(properties(found.defects), key=lambda each: each["from_m"])
    assert [each["side"] for each in defects] == ["left", "right", "right", "left"]
    ends = [each[end] for each in defects for end in ("from_m", "to_m")]
    assert ends == pytest.approx([15, 105, 50, 51, 70, 71, 125, 126], abs=6)


def test_photos_of_the_same_pothole_count_once(tmp_path):
    road, camera = Road(40, resolution=60), Camera(size=(640, 360))
    for left, near in [(-0.9, 9), (0.2, 9), (0.2, 29)]:
        paint(road, POTHOLE, left, near)
    for along in (2, 4, 6, 26):
        save_photo(tmp_path / f"photos/{along}.jpg", camera.shoot(road, along), position(along))
    defects = properties(survey([tmp_path / "photos"], tmp_path / "out").defects)
    assert [defect["sightings"] for defect in defects] == [3, 3, 1]


@pytest.mark.parametrize(("metres_apart", "expected"), [(0, 2), (10, 6), (500, 6)])
def test_alike_photos_are_one_place_only_if_they_were_taken_there(tmp_path, road, metres_apart, expected):
    for index in range(3):
        save_photo(tmp_path / f"photos/{index}.jpg", Camera().shoot(road, 6), position(index * metres_apart))
    assert len(survey([tmp_path / "photos"], tmp_path / "out").defects) == expected


@pytest.mark.slow
def test_lane_dashes_in_real_highway_footage_count_once(field, tmp_path):
    """They stand in for defects. Another way to count them is to watch them cross one row of pixels."""

    def find_dashes(pixels):
        rows, columns = np.ogrid[: len(pixels), : pixels.shape[1]]
        lane_line = (rows > 230) & (columns < 314) & (columns > 665 - 1.78 * rows)
        white = cv2.inRange(pixels, (171, 171, 171), (255, 255, 255)) * lane_line
        stats = cv2.connectedComponentsWithStats(white)[2][1:]
        corners = stats[stats[:, 4] >= 30, :4].astype(float)
        return Detections(np.c_[corners[:, :2], corners[:, :2] + corners[:, 2:]], np.ones(len(corners), int), None, ())

    video = field / "highway_no_gps.mp4"
    crossing = [(frame.grey(640)[290, 120:300] > 190).sum() > 3 for frame in read_frames(video)]
    # A reflector between two dashes is on the row for one frame only.
    dashes = sum(on_row and len(list(frames)) > 1 for on_row, frames in groupby(crossing))
    assert dashes > 15
    # One more is in view at the end, and a thin line is now and then lost and counted again.
    assert dashes <= len(survey([video], tmp_path, using=detector(find_dashes)).defects) <= dashes + 3
