"""What a survey saw of each metre of a directed road, over all its passes."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from rdd.survey.analysis.layout import DirectedRoad, Layout
from rdd.survey.records import VISIBILITIES, SurveyRun, Visibility

# A defect is in view, and its place is in doubt, over about this far to either side.
PLACE_METRES = 6
# Of pictures further apart, only one shows a piece of road from close by.
DENSE_METRES = 4


class Profile:
    """Each array has a value for each metre. A metre takes the nearest picture of each pass.

    `cracked` is the sum of the `good` readings, and `fault` the index of a bad one's visibility. An imported pass has
    no readings, and leaves its metres `unread`. `searches` counts the passes that could have found a defect.
    It is `dense` where a pass has good pictures that overlap, or is imported. `good_at` is when the latest
    drive with a good reading began.
    """

    def __init__(self, length: float) -> None:
        count = max(1, ceil(length))
        self.cracked, self.unread = np.zeros(count, np.float32), np.zeros(count, bool)
        self.good, self.searches = np.zeros((2, count), np.uint16)
        self.dense = np.zeros(count, bool)
        self.fault = np.zeros(count, np.uint8)
        self.good_at = np.zeros(count, np.uint32)

    def is_viewed(self, part: slice) -> np.ndarray:
        return (self.good[part] > 0) | self.unread[part]

    def mean_cracked(self, part: slice) -> np.ndarray:
        """Over the passes, and 0 where none had a good view."""
        return self.cracked[part] / np.maximum(self.good[part], 1)

    def fault_in(self, part: slice) -> Visibility | None:
        """The commonest, unless half of what was looked at was in good view."""
        viewed = self.is_viewed(part)
        faults = self.fault[part][~viewed]
        if np.count_nonzero(viewed) >= np.count_nonzero(faults):
            return None
        return VISIBILITIES[1 + int(np.bincount(faults)[1:].argmax())]

    def has_view_of(self, along: float) -> bool:
        around = metres_between(along - PLACE_METRES, along + PLACE_METRES)
        here = metres_between(along - 1, along + 1)
        return bool(self.is_viewed(here).any() or self.fault[here].any()) and not self.fault_in(around)

    def metre(self, along: float) -> int:
        return min(max(int(along), 0), len(self.good) - 1)


def metres_between(start: float, end: float) -> slice:
    """Those whose middles lie there, or else the nearest."""
    first = max(0, min(ceil(start - 0.5), ceil(end) - 1))
    return slice(first, max(first + 1, ceil(end - 0.5)))


def find_profiles(runs: Sequence[SurveyRun], layout: Layout) -> dict[DirectedRoad, Profile]:
    profiles: dict[DirectedRoad, Profile] = {}
    read_again = {source.id for run in runs if run.surface_only for source in run.sources}
    for run in runs:
        is_unread = not run.sources or not read_again.issuperset(source.id for source in run.sources)
        began = np.uint32(np.clip(min(run.starts, default=0), 0, 2**32 - 1))
        for route in run.routes:
            metres, cracked, visibility = np.zeros((3, 0)) if route.readings is None else route.readings.T
            borders = (metres[1:] + metres[:-1]) / 2
            steps = np.gradient(metres) if len(metres) > 1 else np.array([np.inf])
            for piece, start, end in layout.looked_at(route):
                if piece.way not in profiles:
                    profiles[piece.way] = Profile(piece.way.length)
                profile, part = profiles[piece.way], metres_between(start, end)
                if not len(metres):
                    profile.unread[part] |= is_unread
                    profile.searches[part] += 1
                    profile.dense[part] |= is_unread
                    continue
                on_route = np.interp(np.arange(part.start, part.stop) + 0.5, piece.along, piece.metres)
                nearest = np.searchsorted(borders, on_route)
                is_good = visibility[nearest] == 0
                profile.cracked[part] += cracked[nearest] * is_good
                profile.good[part] += is_good
                profile.searches[part] += is_good & (not run.surface_only)
                profile.dense[part] |= is_good & (steps[nearest] <= DENSE_METRES)
                profile.fault[part] = np.maximum(profile.fault[part], visibility[nearest])
                profile.good_at[part] = np.maximum(profile.good_at[part], began * is_good)
    return profiles
