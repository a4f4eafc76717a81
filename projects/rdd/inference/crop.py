"""The crop of large images in the entry of Pham et al. to ORDDC'2024."""

CROP_SIDE = 1824


def is_large(width: int, height: int, side: int = CROP_SIDE) -> bool:
    return min(width, height) > side


def lower_left_window(width: int, height: int, side: int = CROP_SIDE) -> tuple[int, int, int, int]:
    """The square that holds the road in Norway's images, as x1, y1, x2, y2; the whole of an image that is not large."""
    if not is_large(width, height, side):
        return 0, 0, width, height
    return 0, height - side, side, height
