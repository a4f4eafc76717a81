"""Boxes return to their place through every view. The network is a stand-in that finds painted patches."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prediction_helpers import PaintFinder
from rdd.detections import Detections
from rdd.errors import UserError
from rdd.inference.detector import Detector, Network, Settings
from rdd.inference.letterbox import Letterbox, resize
from rdd.inference.tiles import new_details, road_window, tile_windows
from rdd.inference.views import View
from rdd.io.images import Picture
from rdd.surface import Surface

CLASSES = ("D00", "D10")
RED, GREEN, ASPHALT = (0, 0, 255), (0, 255, 0), (40, 0, 0)
quick = settings(max_examples=30, deadline=None, derandomize=True, database=None)


def detector(img_size=160, runtime=None, **options):
    return Detector([Network("paint", runtime or PaintFinder(), CLASSES, img_size)], Settings(0.25, **options))


def detect(detector, pixels, reduction=1):
    height, width = pixels.shape[:2]
    picture = Picture(resize(pixels, -(-width // reduction), -(-height // reduction)), width, height)
    return detector.detect([detector.prepare(picture)])[0]


def painted(width, height, *boxes, colour=RED):
    pixels = np.zeros((height, width, 3), np.uint8)
    for x1, y1, x2, y2 in boxes:
        pixels[y1:y2, x1:x2] = colour
    return pixels


@st.composite
def span(draw, low, high, shortest):
    start = draw(st.integers(low, high - shortest))
    return start, draw(st.integers(start + shortest, high))


@st.composite
def scene(draw, sides):
    width, height = draw(sides), draw(sides)
    shortest = max(width, height) // 8
    (x1, x2), (y1, y2) = draw(span(0, width, shortest)), draw(span(0, height, shortest))
    return width, height, (x1, y1, x2, y2)


@quick
@given(st.integers(1, 5000), st.integers(1, 5000), st.integers(32, 1280))
def test_the_letterbox_pads_no_more_than_the_stride_needs(width, height, img_size):
    box = Letterbox.fit(width, height, img_size)
    top, bottom, left, right = box.padding
    assert max(box.inner_width, box.inner_height) == img_size
    assert box.shape[0] % 32 == box.shape[1] % 32 == 0
    assert max(top + bottom, left + right) < 32
    assert box.apply(np.zeros((7, 9, 3), np.uint8)).shape == (*box.shape, 3)


@pytest.mark.parametrize("row", range(500, 507))
def test_a_thin_line_survives_shrinking(row):
    pixels = painted(4040, 1000, (0, row, 4040, row + 2))
    assert Letterbox.fit(4040, 1000, 640).apply(pixels)[20:140, 320, 2].max() > 30


@quick
@given(scene(st.integers(150, 700)), st.sampled_from([107, 133, 160, 800]), st.booleans(), st.sampled_from([1, 2]))
def test_a_box_returns_through_scale_flip_and_reduced_decoding(case, img_size, mirrored, reduction):
    width, height, box = case
    view = View((0, 0, width, height), img_size, mirrored)
    reduced = resize(painted(width, height, box), width // reduction, height // reduction)
    boxes, _ = PaintFinder()(view.apply(Picture(reduced, width, height))[None])
    one_pixel = max(max(width, height) / img_size, reduction)
    np.testing.assert_allclose(view.restore(boxes[0].T[:1])[0], box, atol=one_pixel)


@quick
@given(scene(st.integers(150, 700)), st.sampled_from(["nms", "wbf"]))
def test_augmented_views_merge_into_one_box(case, fusion):
    width, height, box = case
    found = detect(detector(tta=True, fusion=fusion), painted(width, height, box))
    np.testing.assert_allclose(found.boxes, [box], atol=max(width, height) / 107)
    assert found.scores == pytest.approx([0.9])


@settings(quick, max_examples=8)
@given(st.integers(1825, 2600), st.integers(1825, 2100), span(0, 1824, 100), span(0, 1824, 100))
def test_a_box_returns_through_the_crop(width, height, xs, ys):
    box = (xs[0], height - 1824 + ys[0], xs[1], height - 1824 + ys[1])
    pixels = painted(width, height, box)
    pixels[:, 1824:] = GREEN
    found = detect(detector(large="crop"), pixels, reduction=4)
    np.testing.assert_allclose(found.boxes, [box], atol=1824 / 160)


def test_only_images_with_both_sides_large_are_cropped():
    assert detector(large="crop").main_window(4000, 1824) == (0, 0, 4000, 1824)
    assert detector(large="crop").main_window(4040, 2035) == (0, 211, 1824, 2035)
    assert detector(large="crop").long_side(3648, 2044) == 320


@quick
@given(st.integers(1, 3000), st.integers(1, 3000), st.integers(200, 1500))
def test_tiles_cover_the_picture_and_overlap(width, height, side):
    tiles = tile_windows(width, height, side)
    assert bool(tiles) == (max(width, height) > side)
    for axis, length in enumerate((width, height) if tiles else ()):
        spans = sorted({(tile[axis], tile[axis + 2]) for tile in tiles})
        assert (spans[0][0], spans[-1][1]) == (0, length)
        assert all(spans[index][1] - spans[index + 1][0] >= 0.2 * side - 1 for index in range(len(spans) - 1))


@quick
@given(scene(st.integers(200, 700)), st.booleans())
def test_a_patch_over_any_tiles_is_one_box(case, tta):
    width, height, box = case
    found = detect(detector(large="tile", tile_size=160, tta=tta, nms_iou=0.5), painted(width, height, box))
    np.testing.assert_allclose(found.boxes, [box], atol=max(width, height) / 107)


@quick
@given(*[st.integers(5, 895), st.integers(5, 595)] * 2)
def test_the_pieces_of_a_crack_are_joined_at_any_slant(x1, y1, x2, y2):
    pixels = cv2.line(painted(900, 600), (x1, y1), (x2, y2), RED, 2)
    x, y, width, height = cv2.boundingRect(pixels[..., 2])
    tiled = Detector([Network("paint", TilesOnly(), CLASSES, 256)], Settings(0.25, large="tile", tile_size=256))
    np.testing.assert_allclose(detect(tiled, pixels).boxes, [[x, y, x + width, y + height]], atol=1)


class TilesOnly(PaintFinder):
    def __call__(self, images, score_thr):
        boxes, scores = super().__call__(images)
        return boxes, scores * (images.shape[1] == images.shape[2])


def test_parallel_cracks_and_other_classes_stay_apart():
    cracks = [(10, 100, 890, 104), (10, 112, 890, 116), (10, 300, 230, 304)]
    pixels = painted(900, 600, *cracks) + painted(900, 600, (230, 300, 600, 304), colour=GREEN)
    found = detect(detector(256, TilesOnly(), large="tile", tile_size=256), pixels)
    assert sorted(map(tuple, found.boxes.tolist())) == [*cracks, (230, 300, 600, 304)]


def test_only_equal_shapes_share_a_batch():
    runtime = PaintFinder()
    batched = detector(runtime=runtime, batch_size=2)
    sizes = [(160, 160), (160, 64), (160, 160), (160, 160)]
    pictures = [Picture(painted(*size, (index, 8, 50, 40)), *size) for index, size in enumerate(sizes)]
    found = batched.detect([batched.prepare(picture) for picture in pictures])
    assert [each.boxes.tolist() for each in found] == [[[index, 8, 50, 40]] for index in range(4)]
    assert sorted(runtime.batches) == [(1, 64, 160, 3), (1, 160, 160, 3), (2, 160, 160, 3)]


def test_an_ensemble_matches_classes_by_name():
    first = Network("first", PaintFinder(0.8), CLASSES, 160)
    swapped = Network("second", PaintFinder(0.6), ("Transverse crack", "d00"), 96)
    found = detect(Detector([first, swapped], Settings(0.25)), painted(200, 200, (20, 20, 100, 100)))
    assert (found.names, found.scores) == (["D00", "D10"], pytest.approx([0.8, 0.6]))
    with pytest.raises(UserError, match=r"third finds D00, D40, but first"):
        Detector([first, Network("third", PaintFinder(), ("D00", "D40"), 96)], Settings(0.25))


def test_a_vote_under_the_threshold_counts_in_weighted_fusion():
    networks = [Network("paint", PaintFinder(score), CLASSES, 160) for score in (0.4, 0.2)]
    found = detect(Detector(networks, Settings(0.25, fusion="wbf")), painted(160, 160, (20, 20, 100, 100)))
    assert found.scores == pytest.approx([0.3])


def test_scores_that_are_not_numbers_are_not_undamaged_road():
    with pytest.raises(UserError, match="not numbers"):
        detect(detector(runtime=PaintFinder(np.nan)), painted(160, 160, (20, 20, 100, 100)))


def test_auto_finds_what_shrinking_loses_and_no_pieces_of_the_rest():
    thin, large = (100, 100, 104, 300), (700, 200, 1500, 800)
    pixels = painted(1600, 900, thin, large)
    assert len(detect(detector(large="resize"), pixels)) == 1
    found = detect(detector(large="auto"), pixels)
    assert sorted(found.boxes.tolist()) == [pytest.approx(thin, abs=5), pytest.approx(large, abs=10)]


def test_auto_takes_boxes_of_a_real_4k_cracks_size_from_its_tiles():
    boxes = np.array([[0, 0, 640, 160], [1000, 0, 2000, 400]], np.float32)
    found = Detections(boxes, np.zeros(2, int), np.full(2, 0.9), ("D10",))
    assert new_details(found, found[:0], 4000).boxes.tolist() == [[0, 0, 640, 160]]


class WatchedFinder(PaintFinder):
    """Notes the shape of each input. With `sees_road`, all that is not black is road."""

    def __init__(self, sees_road=False):
        super().__init__()
        self.sees_road, self.shapes = sees_road, []

    def __call__(self, images, score_thr):
        self.shapes += [image.shape[:2] for image in images]
        road = (images[:, 4::8, 4::8, 2] == ASPHALT[0]) | (images[:, 4::8, 4::8, 0] == 255)
        return *super().__call__(images), *[np.stack([road, 0 * road], 1).astype(np.float32)] * self.sees_road


@pytest.mark.parametrize(("size", "views"), [((800, 450), 1), ((801, 450), 7), ((4000, 3000), 10), ((3000, 4000), 10)])
def test_auto_suits_the_size(size, views):
    detect(detector(runtime=(runtime := WatchedFinder()), large="auto"), painted(*size))
    assert len(runtime.shapes) == views


@pytest.mark.parametrize("tta", [False, True])
def test_auto_looks_closer_at_the_road_only(tta):
    on_road, in_the_sky = (500, 600, 504, 800), (1400, 50, 1404, 250)
    pixels = painted(1600, 900, (0, 500, 880, 900), colour=ASPHALT) | painted(1600, 900, on_road, in_the_sky)
    found = detect(detector(runtime=(runtime := WatchedFinder(True)), large="auto", tta=tta, nms_iou=0.3), pixels)
    assert found.boxes.tolist() == [pytest.approx(on_road, abs=5)]
    # A tile of 624 px fills the input of 160. The road needs 1.5 of them across, and 0.75 down.
    assert runtime.shapes[len(runtime.shapes) // 2] == (128, 256) and len(runtime.shapes) == (6 if tta else 2)


def test_auto_looks_closer_at_everything_where_it_finds_no_road():
    thin = (1400, 50, 1404, 250)
    found = detect(detector(runtime=WatchedFinder(True), large="auto"), painted(1600, 900, thin))
    assert found.boxes.tolist() == [pytest.approx(thin, abs=5)]


@quick
@given(scene(st.integers(900, 5000)))
def test_the_roads_tile_holds_all_road_and_stays_in_the_picture(case):
    width, height, (x1, y1, x2, y2) = case
    road = np.zeros((height // 50, width // 50))
    road[y1 // 50 : y2 // 50, x1 // 50 : x2 // 50] = 1
    left, top, right, bottom = road_window(Surface(road, road), width // 50 * 50, height // 50 * 50, 700)
    assert 0 <= left <= x1 // 50 * 50 and x2 // 50 * 50 <= right <= width
    assert 0 <= top <= y1 // 50 * 50 and y2 // 50 * 50 <= bottom <= height


@pytest.mark.parametrize(("score", "scores"), [(0.9, [0.9, 0.72]), (0.3, [0.3])])
def test_auto_wants_more_evidence_from_a_tile_than_from_the_whole_view(score, scores):
    pixels = painted(1600, 900, (100, 100, 104, 300), (700, 200, 1500, 800))
    assert detect(detector(runtime=PaintFinder(score), large="auto"), pixels).scores == pytest.approx(scores)


def crowd(images, score_thr):
    """A stand-in for a network: overlapping boxes by chance, some of them in the padding, and others for each size."""
    height, width = images.shape[1:3]
    rng = np.random.default_rng([height, width])
    corners = rng.uniform(0, 1, (2, 800)) * [[width], [height]]
    boxes = np.concatenate([corners - 0.05 * width, corners + 0.05 * width])
    return boxes[None].astype(np.float32), rng.uniform(0, 1, (1, len(CLASSES), 800)).astype(np.float32)


@pytest.mark.parametrize("views", [{}, {"tta": True}, {"tta": True, "fusion": "wbf"}], ids=["plain", "nms", "wbf"])
@pytest.mark.slow
def test_a_limit_on_the_boxes_only_shortens_the_result(views):
    pixels = painted(160, 34)
    whole = detect(detector(runtime=crowd, nms_iou=0.1, **views), pixels)
    assert len(whole) > 20
    for limit in range(1, len(whole)):
        found = detect(detector(runtime=crowd, nms_iou=0.1, max_boxes=limit, **views), pixels)
        np.testing.assert_array_equal(found.scores, whole.scores[:limit])
        np.testing.assert_array_equal(found.boxes, whole.boxes[:limit])


@pytest.mark.parametrize("views", [{}, {"tta": True}, {"tta": True, "fusion": "wbf"}], ids=["plain", "nms", "wbf"])
def test_a_limit_above_the_default_is_reached(views):
    assert len(detect(detector(runtime=crowd, max_boxes=350, **views), painted(160, 160))) == 350
