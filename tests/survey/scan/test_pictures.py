"""The pictures that a survey keeps."""

from dataclasses import replace
from io import BytesIO

import cv2
import numpy as np
import pytest
from PIL import Image

from rdd.errors import UserError
from rdd.io.images import read_image
from rdd.surface import Surface
from rdd.survey.exports.pictures import marked_picture
from rdd.survey.scan.pictures import blurred
from survey import painted, simulation
from survey.painted import properties


def detail(pixels):
    return np.abs(np.diff(pixels.astype(int), axis=1)).mean()


@pytest.fixture
def photos(tmp_path):
    """Of noise, which is the hardest to store. The lower half is road, with a pothole at its edge."""
    for index in range(3):
        pixels = np.random.default_rng(index).integers(60, 180, (720, 1280, 1), np.uint8).repeat(3, axis=2)
        pixels[385:465, 600:800] = (20, 20, 220)
        painted.save_photo(tmp_path / f"photos/{index}.jpg", pixels, simulation.position(10 * index))
    road = np.zeros((45, 80), np.float32)
    road[22:] = 1

    def surface(pixels):
        return replace(painted.find_surface(pixels), surface=Surface(road, 0 * road))

    return [tmp_path / "photos"], painted.detector(surface=surface)


@pytest.mark.parametrize("blur", [True, False])
@pytest.mark.parametrize("whole_frames", [False, True])
def test_every_stored_picture_is_blurred_above_the_road_unless_asked(tmp_path, photos, blur, whole_frames):
    found = painted.survey(photos[0], tmp_path / "out", using=photos[1], blur=blur, whole_frames=whole_frames)
    stored = sorted((tmp_path / "out/pictures").iterdir())
    assert {f"pictures/{path.name}" for path in stored} == found.pictures and len(stored) == 9
    for path in stored:
        pixels = read_image(path).pixels
        assert (detail(pixels[:4]) < 1) == blur and detail(pixels[-8:]) > 3
        assert not path.name.startswith("street") or path.stat().st_size < 58_000


def test_footage_is_not_held_both_blurred_and_sharp(tmp_path, photos):
    painted.survey(photos[0], tmp_path / "out", using=photos[1], blur=False)
    with pytest.raises(UserError, match="--no-blur"):
        painted.survey(photos[0], tmp_path / "out", using=photos[1])


def test_a_patch_of_road_on_a_car_is_blurred_too():
    pixels, road = np.random.default_rng(0).integers(0, 255, (360, 640, 3), np.uint8), np.zeros((45, 80))
    road[30:], road[10:16, 30:40], road[24:30] = 1, 1, 0.6
    shown = blurred(pixels, Surface(road, road))
    assert detail(shown[:240]) < 1 and (shown[260:] == pixels[260:]).all()


def test_a_box_is_drawn_on_export_and_not_into_the_stored_picture(drive):
    for defect in properties(drive.results.defects):
        for picture, box in ((defect["picture"], defect["picture_box"]), (defect["frame"], defect["box"])):
            pixels = read_image(drive.out / picture).pixels
            edges = np.multiply(box, pixels.shape[1::-1] * 2)
            assert np.abs(painted.find_paint(pixels).boxes - edges).max(axis=1).min() < 3
            marked = np.asarray(Image.open(BytesIO(marked_picture(drive.out, picture, box))))[..., ::-1]
            yellow = [cv2.inRange(each, (0, 170, 190), (110, 255, 255)).any() for each in (pixels, marked)]
            assert yellow == [False, True]


def test_there_is_a_picture_every_10_m_with_its_cracked_area(drive):
    shown = [each for each in drive.results.street_pictures if each["stretch"] in (1, 2)]
    assert np.diff([each["chainage_m"] for each in shown]) == pytest.approx([10] * (len(shown) - 1), abs=3)
    assert len(shown) >= 10 and any(each["cracked_picture"] for each in shown)
    blueness = []
    for each in (each for each in shown if each["cracked_picture"]):
        pixels, tint = read_image(drive.out / each["picture"]).pixels, Image.open(drive.out / each["cracked_picture"])
        tinted = pixels[np.asarray(tint.resize(pixels.shape[1::-1]))[..., 3] > 40].astype(int)
        blueness += (tinted[:, 0] - tinted[:, 1]).tolist()
    assert np.median(blueness) > 75
