import numpy as np
import pytest

from rdd.plugin.transforms.camera import CameraFaults, widened


def test_a_widened_frame_has_a_box_on_every_copy_of_its_damage():
    pixels = np.zeros((90, 90, 3), np.uint8)
    boxes = np.array([[5, 10, 25, 30], [40, 50, 50, 60], [70, 70, 88, 80]], np.float32)
    for label, (x1, y1, x2, y2) in enumerate(boxes.astype(int)):
        pixels[y1:y2, x1:x2] = label + 1
    frame, found, labels = widened(pixels, boxes, np.arange(3))
    painted = np.zeros_like(frame)
    for label, (x1, y1, x2, y2) in zip(labels, found.astype(int), strict=True):
        painted[y1:y2, x1:x2] = label + 1
    assert (frame.shape, len(found)) == ((90, 160, 3), 5)
    assert np.array_equal(painted, frame)
    assert widened(frame, found, labels)[0] is frame


@pytest.mark.parametrize("fault", ["blur", "compress", "low_light"])
def test_a_fault_spoils_the_picture_and_leaves_a_mark_in_its_place(fault):
    pixels = np.zeros((48, 48, 3), np.uint8)
    pixels[21:26, 11:16] = 250
    for seed in range(10):
        np.random.seed(seed)
        spoilt = CameraFaults(**{fault: 1})({"img": pixels.copy()})["img"]
        assert spoilt.dtype == np.uint8 and not np.array_equal(spoilt, pixels)
        assert np.argwhere(spoilt[..., 0] > spoilt.max() / 2).mean(0) == pytest.approx([23, 13], abs=0.6)
        assert fault != "low_light" or spoilt[21:26, 11:16].mean() < 205
    assert CameraFaults()({"img": pixels})["img"] is pixels
