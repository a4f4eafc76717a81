"""A line of the network."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rdd.survey.gps.fixes import step_lengths, to_points


@dataclass(eq=False)
class Road:
    """`key` is its `id`, with a count where several lines share that. `positions` are longitudes and latitudes.

    `forward` and `backward` say which way cars may go, and `width_m` is that of the whole carriageway.
    `form_streets` sets the rest: `start_m` and `end_m` are the street's metres at the line's first and last point.
    They are continuous on the ground within one `branch` of the street.
    """

    key: str
    id: str
    name: str | None
    positions: np.ndarray
    forward: bool = True
    backward: bool = True
    road_class: str | None = None
    width_m: float | None = None
    street_id: str = ""
    branch: int = 0
    start_m: float = 0.0
    end_m: float = 0.0

    @property
    def street(self) -> str:
        return self.name or f"Road {self.id}"

    @cached_property
    def length(self) -> float:
        return float(step_lengths(to_points(self.positions[:, 1], self.positions[:, 0])).sum())

    def chainage(self, along: float) -> float:
        """The metres along the street of the point that is `along` metres from the line's first point."""
        return self.start_m + along if self.end_m >= self.start_m else max(0.0, self.start_m - along)
