import numpy as np
import pytest

from rdd.detections import Detections
from rdd.io.drawing import class_colour, contact_sheet, draw_detections


def one_box(box, name="D00", scores=None, **size):
    return Detections(np.array([box], float), np.array([0]), scores, (name,), **size)


def test_boxes_are_scaled_to_reduced_pixels_on_a_copy():
    pixels = np.zeros((100, 200, 3), np.uint8)
    drawn = draw_detections(pixels, one_box([200, 160, 600, 320], width=800, height=400))
    assert tuple(drawn[80, 100][::-1]) == tuple(drawn[60, 150][::-1]) == class_colour(0)
    assert not drawn[60, 100].any() and not pixels.any()


def test_names_in_other_scripts_and_scores_are_written():
    pixels, box = np.zeros((200, 200, 3), np.uint8), [20, 50, 90, 90]
    variants = [one_box(box, "яма"), one_box(box, "шов"), one_box(box, "яма", np.array([0.5]))]
    assert len({draw_detections(pixels, variant).tobytes() for variant in variants}) == 3


@pytest.mark.parametrize("side", [1, 12, 300])
def test_captions_stay_inside_the_picture(side):
    drawn = draw_detections(np.zeros((side, side, 3), np.uint8), one_box([side - 1, -5, side + 9, side], "a\nb" * 9))
    assert drawn.shape == (side, side, 3) and drawn[0, -1].any()


def test_classes_differ_in_colour():
    assert len({class_colour(index) for index in range(80)}) == 80


def test_a_contact_sheet_keeps_order_and_shape():
    sheet = contact_sheet([np.full((10, 20, 3), value, np.uint8) for value in (100, 150, 200)], columns=2, cell=40)
    assert sheet.shape == (80, 80, 3)
    assert [sheet[20, 20, 0], sheet[20, 60, 0], sheet[60, 20, 0]] == [100, 150, 200]
    assert (sheet[..., 0] == 100).sum() == 40 * 20
