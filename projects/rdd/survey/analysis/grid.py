"""A spatial index that can grow while it is searched, which scipy's and shapely's cannot."""

from collections.abc import Sequence
from itertools import product
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Grid(Generic[Item]):
    """`near` gives every item within `reach` metres of an earth-centred point, and some beyond."""

    def __init__(self, reach: float) -> None:
        self._reach, self._side = reach, 4 * reach
        self._cells: dict[tuple[float, ...], list[Item]] = {}

    def add(self, point: Sequence[float], item: Item) -> None:
        self._cells.setdefault(tuple(axis // self._side for axis in point), []).append(item)

    def near(self, point: Sequence[float]) -> list[Item]:
        spans = ({(axis - self._reach) // self._side, (axis + self._reach) // self._side} for axis in point)
        return [item for cell in product(*spans) for item in self._cells.get(cell, ())]
