"""Draws a straight street with its damage, as a camera behind a windscreen would see it."""

from dataclasses import dataclass

import cv2
import numpy as np

WIDTH, HEIGHT = 800, 450
FOCAL, HORIZON, CAMERA_HEIGHT = 640, 130, 1.6
PIXELS_A_METRE = 40
# In metres: the drawn ground's edges, right of the camera; how far it is drawn; and the part of the lane that is rated.
LEFT, RIGHT, FAR = -7.5, 4.0, 60
LANE, RATED = (-1.7, 1.7), (3.2, 13)
SKY, HAZE, GRASS, PAVEMENT, ASPHALT = (226, 178, 128), (240, 228, 214), (84, 134, 104), (168, 174, 178), 122
WALLS = ((170, 200, 222), (128, 148, 196), (205, 214, 220), (160, 186, 180))


@dataclass(frozen=True)
class Damage:
    """A rectangle of road, in metres: `left` counts rightwards from the camera, and `near` along the street."""

    name: str
    left: float
    near: float
    width: float
    length: float


class Scene:
    def __init__(self, length: float, damage: list[Damage]) -> None:
        shape = round((length + FAR + 1) * PIXELS_A_METRE), round((RIGHT - LEFT) * PIXELS_A_METRE)
        self._ground, self._cracked = np.empty((*shape, 3), np.uint8), np.zeros(shape, np.uint8)
        self._pave()
        for each in damage:
            self._spoil(each)

    def cracked_percent(self, along: float) -> float:
        return float(self._cracked[_area(LANE[0], along + RATED[0], LANE[1], along + RATED[1])].mean() / 2.55)

    def picture(self, along: float) -> np.ndarray:
        picture = np.empty((HEIGHT, WIDTH, 3), np.uint8)
        picture[:HORIZON], picture[HORIZON:] = np.linspace(SKY, HAZE, HORIZON)[:, None], GRASS
        self._view(self._ground, along, picture)
        for plot in range(int(along + FAR) // 14, int(along) // 14, -1):
            _draw_plot(picture, plot, 14 * plot - along)
        cv2.putText(
            picture, "Generated example", (10, HEIGHT - 10), cv2.FONT_HERSHEY_SIMPLEX, 0.45, HAZE, 1, cv2.LINE_AA
        )
        return picture

    def cracked_area(self, along: float) -> np.ndarray:
        """The picture's pixels that are cracked, as far ahead as the road is rated."""
        mask = self._view(self._cracked, along, np.zeros((HEIGHT, WIDTH), np.uint8))
        mask[: round(_project(0, 0, RATED[1])[1])] = 0
        return mask > 127

    def _view(self, ground: np.ndarray, along: float, canvas: np.ndarray) -> np.ndarray:
        first, step = round((along + 2) * PIXELS_A_METRE), 1 / PIXELS_A_METRE
        camera = np.array([[FOCAL, WIDTH / 2, 0], [0, HORIZON, FOCAL * CAMERA_HEIGHT], [0, 1, 0]])
        matrix = camera @ np.array([[step, 0, LEFT], [0, step, first * step - along], [0, 0, 1]])
        window = ground[first : first + (FAR - 2) * PIXELS_A_METRE]
        return cv2.warpPerspective(window, matrix, (WIDTH, HEIGHT), canvas, borderMode=cv2.BORDER_TRANSPARENT)

    def _pave(self) -> None:
        """Nine metres with one dash of the centre line, repeated."""
        random, tile = np.random.default_rng(0), np.full((9 * PIXELS_A_METRE, *self._ground.shape[1:]), ASPHALT, float)
        for left, right in ((LEFT, -5.7), (2.2, RIGHT)):
            tile[_area(left, 0, right, 9)] = PAVEMENT
        for left, far in ((-5.7, 9), (2.1, 9), (-1.85, 3)):
            tile[_area(left, 0, left + 0.12, far)] = 222
        tile += random.normal(0, 4, (*tile.shape[:2], 1))
        self._ground[:] = np.resize(tile.clip(0, 255).astype(np.uint8), self._ground.shape)

    def _spoil(self, damage: Damage) -> None:
        area = _area(damage.left, damage.near, damage.left + damage.width, damage.near + damage.length)
        random, patch = np.random.default_rng(round(100 * damage.near)), self._ground[area].copy()
        size, dark = np.array(patch.shape[1::-1]), (52, 52, 54)
        if damage.name == "D40":
            angles = np.linspace(0, 2 * np.pi, 14, endpoint=False)
            rim = np.column_stack([np.cos(angles), np.sin(angles)]) * random.uniform(0.75, 1, (14, 1))
            for scale, colour in ((1, (92, 96, 102)), (0.8, (44, 48, 54))):
                cv2.fillPoly(patch, [((1 + scale * rim) * size / 2).astype(np.int32)], colour, cv2.LINE_AA)
        else:
            self._cracked[area] = 255
            for axis in {"D00": [0], "D10": [1], "D20": [0, 1]}[damage.name]:
                cell = 13 if damage.name == "D20" else size[axis]
                for middle in np.arange(cell / 2, size[axis], cell):
                    along = np.arange(0, size[1 - axis] + 7, 7)
                    line = np.column_stack([middle + random.normal(0, 2.6, len(along)), along])[:, :: 1 - 2 * axis]
                    cv2.polylines(patch, [line.astype(np.int32)], False, dark, 1 + (damage.name == "D10"), cv2.LINE_AA)
        self._ground[area] = patch


def box_of(damage: Damage, along: float) -> tuple[float, ...]:
    """The damage's box, as shares of the picture that is taken at `along`."""
    aheads = (damage.near - along, damage.near + damage.length - along)
    corners = [_project(right, 0, ahead) for right in (damage.left, damage.left + damage.width) for ahead in aheads]
    shares = (np.array(corners) / (WIDTH, HEIGHT)).clip(0, 1).round(4)
    return (*shares.min(axis=0).tolist(), *shares.max(axis=0).tolist())


def _area(left: float, near: float, right: float, far: float) -> tuple[slice, slice]:
    top, bottom, first, last = (round(PIXELS_A_METRE * metres) for metres in (near, far, left - LEFT, right - LEFT))
    return slice(top, bottom), slice(first, last)


def _project(right: float, up: float, ahead: float) -> tuple[float, float]:
    return WIDTH / 2 + FOCAL * right / ahead, HORIZON + FOCAL * (CAMERA_HEIGHT - up) / ahead


def _draw_plot(picture: np.ndarray, plot: int, ahead: float) -> None:
    """A house on one side of the street, and a tree on the other."""

    def fill(colour: np.ndarray | tuple[int, ...], *corners: tuple[float, float, float]) -> None:
        points = np.array([_project(right, up, ahead + further) for right, up, further in corners], np.int32)
        cv2.fillPoly(picture, [points], np.asarray(colour, float).tolist(), cv2.LINE_AA)

    if ahead < 4:
        return
    (front, back, tree), wall = ((6, 12, -9) if plot % 2 else (-10, -16, 5)), np.array(WALLS[plot * plot // 3 % 4])
    ridge = (front + back) / 2
    fill(0.85 * wall, (front, 0, 0), (front, 3, 0), (front, 3, 9), (front, 0, 9))
    fill((70, 84, 140), (front, 3, 0), (ridge, 5.5, 0), (ridge, 5.5, 9), (front, 3, 9))
    fill(wall, (front, 0, 0), (front, 3, 0), (ridge, 5.5, 0), (back, 3, 0), (back, 0, 0))
    for near in (1.5, 5.5):
        fill((110, 90, 76), (front, 1, near), (front, 2.3, near), (front, 2.3, near + 1.6), (front, 1, near + 1.6))
    fill((110, 90, 76), (ridge - 1, 1, 0), (ridge - 1, 2.3, 0), (ridge + 1, 2.3, 0), (ridge + 1, 1, 0))
    fill((52, 72, 92), (tree - 0.12, 0, 0), (tree - 0.12, 2.5, 0), (tree + 0.12, 2.5, 0), (tree + 0.12, 0, 0))
    fill((62, 112, 70), *((tree + 1.4 * np.cos(turn), 3.6 + 1.6 * np.sin(turn), 0) for turn in np.arange(0, 6.28, 0.3)))
