"""What a scan makes of the road's surface."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from rdd.detections import Detections
from rdd.surface import Surface
from rdd.survey.scan.horizon import find_vanishing_point
from rdd.survey.scan.surface import read_surface
from survey import outings, painted, simulation
from survey.painted import find_surface, properties
from survey.simulation import Camera

LEVEL = Camera((320, 320 * 3 // 4), height=1.3, pitch=0)
SPEEDS, TIMES = [(0, 6)], np.arange(0, 4, 1 / 15)


def grey_of(pixels):
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)


def with_lorry(pixels):
    pixels = pixels.copy()
    pixels[20:-10, 70:250] = painted.VERGE
    return pixels


@pytest.mark.parametrize(
    ("spoil", "visibility"),
    [
        (lambda pixels: pixels, "good"),
        (lambda pixels: pixels // 2, "good"),
        (np.zeros_like, "dark"),
        (lambda pixels: pixels // 8, "dark"),
        (lambda pixels: cv2.convertScaleAbs(pixels, alpha=3, beta=60), "blinded"),
        (lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 5), "blurred"),
        (with_lorry, "blocked"),
    ],
)
def test_a_spoilt_picture_says_why(spoil, visibility):
    pixels = spoil(LEVEL.shoot(simulation.Road(30), 0))
    assert read_surface(find_surface(pixels).surface, grey_of(pixels))[1] == visibility


def test_only_the_road_ahead_counts():
    grey, road = grey_of(LEVEL.shoot(simulation.Road(30), 0)), np.zeros((40, 80))
    road[20:36] = 1
    left, corner = np.zeros((2, 40, 80))
    left[:, :40], corner[:26, :12] = 1, 1
    assert [read_surface(Surface(road, cracked), grey)[0] for cracked in (left, corner, road / 10)] == [50, 0, 0]


def test_a_dark_part_of_a_drive_is_not_seen_and_nothing_on_it_is_gone(tmp_path):
    road, times = simulation.Road(180), np.arange(0, 15, 0.1)
    for near in (30, 80, 130):
        painted.paint(road, painted.POTHOLE, 0, near)
    track = painted.log(tmp_path / "t.gpx", range(17), [(0, 10)])
    for name, is_dark in (("day", lambda time: False), ("tunnel", lambda time: 5 <= time < 10)):
        pictures = (Camera().shoot(road, 10 * time) // (20 if is_dark(time) else 1) for time in times)
        simulation.write_video(tmp_path / f"{name}.mp4", times, pictures)
    painted.survey([tmp_path / "day.mp4"], tmp_path / "day", track)
    found = painted.survey([tmp_path / "tunnel.mp4"], tmp_path / "out", track, since=tmp_path / "day")
    assert [(each["condition"], each["reason"], each["trend"]) for each in properties(found.stretches)] == [
        ("light", None, "same"),
        ("not seen", "dark", None),
        ("light", None, "same"),
    ]
    assert [each["change"] for each in properties(found.changes)] == ["still", "still", "not seen"]
    (again,) = outings.rows(tmp_path / "out/drive_again.csv")
    assert (again["stretch"], again["reason"]) == ("2", "dark") and not (tmp_path / "day/drive_again.csv").exists()
    start = float(again["start_longitude"]), float(again["start_latitude"])
    assert simulation.metres_between(start, simulation.position(50)) < 1


def test_a_box_in_the_sky_is_dropped(tmp_path):
    photo = painted.save_photo(tmp_path / "a.jpg", LEVEL.shoot(simulation.Road(30), 0))
    boxes = Detections(np.array([[100, 20, 160, 60], [130, 180, 190, 220]]), np.array([1, 1]), np.array([0.9, 0.5]), ())
    found = painted.survey([photo], tmp_path / "out", using=painted.detector(lambda pixels: boxes))
    assert [each["score"] for each in properties(found.defects)] == [0.5]


@pytest.mark.parametrize(
    ("camera", "rows"),
    [(LEVEL, 240 - 96), (replace(LEVEL, height=3, pitch=90), 240), (replace(LEVEL, size=(240, 320)), 320)],
    ids=["level", "looking down", "upright"],
)
def test_the_detector_is_spared_the_sky_and_finds_the_same(tmp_path, camera, rows):
    road, heights = simulation.Road(40), []
    painted.paint(road, painted.POTHOLE, 0, 15)
    painted.paint(road, painted.CRACK, -1, 8, length=6)
    video = painted.film(tmp_path / "a.mp4", road, TIMES, SPEEDS, camera)
    track = painted.log(tmp_path / "t.gpx", range(6), SPEEDS)

    def find(pixels):
        heights.append(len(pixels))
        found = painted.find_paint(pixels)
        return replace(found, scores=np.full(len(found), 0.9))

    whole, cut = (
        painted.survey([video], tmp_path / str(only), track, replace(painted.detector(find), road_only=only))
        for only in (False, True)
    )
    assert heights[-1] == rows and whole.defects and (cut.defects, cut.stretches) == (whole.defects, whole.stretches)


@pytest.mark.parametrize("pitch", [5, 15, 25])
def test_the_horizon_is_where_the_roads_edges_meet(pitch):
    """At 25 degrees it lies above the picture."""
    pixels = Camera((640, 360), 2.5, pitch, 70).shoot(simulation.Road(60), 5)
    truth = -np.tan(np.radians(pitch)) * 0.5 / np.tan(np.radians(35))
    assert find_vanishing_point(find_surface(pixels).surface, grey_of(pixels)) == pytest.approx((0, truth), abs=0.015)


def test_the_road_ahead_is_where_the_road_leads_and_not_the_middle_of_the_picture(tmp_path):
    road = simulation.Road(80)
    for near in range(60):
        painted.paint(road, painted.CRACK, 0.6, near, width=0.8)
    shares = []
    for left in (80, 0):
        for along in range(0, 25, 5):
            pixels = Camera((800, 400), 2.5, 18, 80).shoot(road, along)[:, left : left + 640]
            painted.save_photo(tmp_path / f"{left}/{along}.jpg", pixels, simulation.position(along))
        shares += [painted.survey([tmp_path / str(left)], tmp_path / f"out{left}").stretches[0]["properties"]]
    straight, askew = (each["cracked_percent"] for each in shares)
    assert straight > 10 and askew == pytest.approx(straight, rel=0.08)


def test_photos_get_sizes_from_the_horizon_and_the_survey_says_so(tmp_path):
    road, camera = simulation.Road(80), Camera((640, 360), 2.5, 18, 70)
    for near in (7, 27, 47):
        painted.paint(road, painted.POTHOLE, -0.3, near, 0.8, 0.8)
    for along in range(0, 50, 10):
        painted.save_photo(tmp_path / f"photos/{along}.jpg", camera.shoot(road, along), simulation.position(along))
    found = painted.survey([tmp_path / "photos"], tmp_path / "out", camera_height=2.5)
    sizes = [each["area_m2"] for each in properties(found.defects) if each["area_m2"]]
    assert np.median(sizes) == pytest.approx(0.64, rel=0.25) and "70°" in " ".join(found.warnings)
