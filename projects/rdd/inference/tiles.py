"""Overlapping tiles of a large picture, and joining the pieces of a damage that crosses them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from rdd.detections import DEFAULT_SCORE_THR, Detections, box_area, box_intersection
from rdd.inference.fusion import concatenate, scores_of
from rdd.inference.views import Window
from rdd.surface import THRESHOLD, Surface, large_patches

OVERLAP = 0.2  # of a tile's side, at least
EDGE = 0.03  # a box that ends within this share of its tile's side from the edge was cut there
MIN_AGREEMENT = 0.5
MIN_SCORE_RATIO = 0.2  # a faint guess must not stretch a sure box

# For `--large auto`; chosen with benchmarks/speed/large_images.py.
MOST_SHRINKING = 5  # a picture that the network's input shrinks more than this gets tiles
TILE_SHARE = 0.39  # of the long side: three tiles span it
LARGEST_DETAIL = 0.13  # the root of a box's area, over the picture's long side
MOST_COVERED = 0.3
LEAST_ROAD = 0.02  # of the picture
ROAD_STEPS = (1 / 2, 1 / 4)  # of a tile's side, across and down
DETAIL_TRUST = 0.8  # a tile's score is worth this much of the whole view's


def tile_windows(width: int, height: int, side: int) -> list[Window]:
    """Evenly spaced tiles that cover the picture; none if it fits into one."""
    if max(width, height) <= side:
        return []
    return [
        (x, y, min(x + side, width), min(y + side, height)) for y in _starts(height, side) for x in _starts(width, side)
    ]


def detail_side(width: int, height: int, img_size: int) -> int | None:
    """How many of a picture's pixels fill the network's input in a closer look. None if it needs no closer look."""
    long_side = max(width, height)
    return round(TILE_SHARE * long_side) if long_side > MOST_SHRINKING * img_size else None


def road_window(surface: Surface, width: int, height: int, side: int) -> Window:
    """One tile that holds all the road, or the whole picture if hardly any road was found.

    Its width and height are rounded up to steps of `side`, because each new shape costs the runtime new kernels.
    """
    if surface.road_share < LEAST_ROAD:
        return 0, 0, width, height
    is_road, size = large_patches(surface.road > THRESHOLD), np.array([width, height])
    cells = np.argwhere(is_road)[:, ::-1]
    low, high = (edge * size / is_road.shape[::-1] for edge in (cells.min(axis=0), cells.max(axis=0) + 1))
    step = side * np.array(ROAD_STEPS)
    extent = np.minimum(np.ceil((high - low) / step) * step, size).round()
    start = ((low + high - extent) / 2).clip(0, size - extent).round()
    x1, y1, x2, y2 = np.r_[start, start + extent].astype(int).tolist()
    return x1, y1, x2, y2


def new_details(found: Detections, whole: Detections, long_side: int) -> Detections:
    """The tiles' boxes that are too small for the whole view, and are not parts of its boxes.

    Tiles lack context: what is large enough for the whole view, and was not found there, is seldom damage. And
    enlarged grain passes for small damage, so the rest is marked down.
    """
    areas = box_area(found.boxes)
    # The faint boxes of a low threshold must not hide better ones.
    is_sure = scores_of(whole) >= np.minimum(scores_of(found), DEFAULT_SCORE_THR)[:, None]
    is_covered = (is_sure & (box_intersection(found.boxes, whole.boxes) >= MOST_COVERED * areas[:, None])).any(axis=1)
    details = found[~is_covered & (areas < (LARGEST_DETAIL * long_side) ** 2)]
    return replace(details, scores=DETAIL_TRUST * scores_of(details))


def _starts(length: int, side: int) -> list[int]:
    room = max(length - side, 0)
    return np.linspace(0, room, math.ceil(room / (side * (1 - OVERLAP))) + 1).round().astype(int).tolist()


def join_tiles(found: Sequence[Detections], tiles: Sequence[Window]) -> Detections:
    """Takes each tile's boxes in the picture's pixels. The pieces of a damage become one box, at their best score."""
    pieces = concatenate(found)
    offsets = np.cumsum([0, *map(len, found)]).tolist()
    links = [
        (strength, offsets[first] + row, offsets[second] + column)
        for first, second in combinations(range(len(tiles)), 2)
        for strength, row, column in _links(
            found[first], np.array(tiles[first]), found[second], np.array(tiles[second])
        )
    ]
    # A group maps tiles to pieces. It has one piece per tile: what a tile saw as two damages stays two.
    groups = [{tile: offsets[tile] + row} for tile, each in enumerate(found) for row in range(len(each))]
    for _, first, second in sorted(links, reverse=True):
        if groups[first].keys().isdisjoint(groups[second]):
            joined = groups[first] | groups[second]
            for piece in joined.values():
                groups[piece] = joined

    boxes, scores = pieces.boxes.copy(), scores_of(pieces)
    leaders = []
    for piece, group in enumerate(groups):
        members = list(group.values())
        if piece == max(members, key=scores.__getitem__):
            boxes[piece] = [*pieces.boxes[members, :2].min(axis=0), *pieces.boxes[members, 2:].max(axis=0)]
            leaders.append(piece)
    return replace(pieces, boxes=boxes)[np.array(leaders, dtype=int)]


def _links(
    first: Detections, first_tile: np.ndarray, second: Detections, second_tile: np.ndarray
) -> list[tuple[float, int, int]]:
    """Pairs of boxes that continue each other, with how sure that is.

    One of them was cut by its tile's edge, and both cover the same stretch of the strip that the tiles share. Across
    that direction they need only touch: the two boxes of a slanting crack share little more than a corner.
    """
    low, high = np.maximum(first_tile[:2], second_tile[:2]), np.minimum(first_tile[2:], second_tile[2:])
    if (high <= low).any():
        return []
    one, other = (each.boxes.clip(np.tile(low, 2), np.tile(high, 2)) for each in (first, second))
    one, other = one[:, None], other[None]
    shared = np.minimum(one[..., 2:], other[..., 2:]) - np.maximum(one[..., :2], other[..., :2])
    spanned = np.maximum(one[..., 2:], other[..., 2:]) - np.minimum(one[..., :2], other[..., :2])
    agreement = shared.clip(min=0) / np.maximum(spanned, 1e-6)
    weaker = np.minimum.outer(scores_of(first), scores_of(second))
    linked = (
        (first.labels[:, None] == second.labels)
        & (_is_cut(first.boxes, first_tile, second_tile)[:, None] | _is_cut(second.boxes, second_tile, first_tile))
        & (shared > 0).all(axis=-1)
        & (agreement[..., first_tile[:2] != second_tile[:2]] >= MIN_AGREEMENT).all(axis=-1)
        & (weaker >= MIN_SCORE_RATIO * np.maximum.outer(scores_of(first), scores_of(second)))
    )
    rows, columns = np.nonzero(linked)
    strengths = (weaker * agreement.prod(axis=-1))[linked]
    return list(zip(strengths.tolist(), rows.tolist(), columns.tolist(), strict=True))


def _is_cut(boxes: np.ndarray, tile: np.ndarray, neighbour: np.ndarray) -> np.ndarray:
    """Whether each box reaches an edge of its tile beyond which the neighbour goes on."""
    goes_on = np.concatenate([neighbour[:2] < tile[:2], neighbour[2:] > tile[2:]])
    return ((np.abs(boxes - tile) <= EDGE * (tile[2:] - tile[:2]).max()) & goes_on).any(axis=1)
