"""What a survey saw of each metre of a directed road, over all its passes."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from rdd.survey.analysis.layout import DirectedRoad, Layout
from rdd.survey.records import VISIBILITIES, SurveyRun, Visibility
from rdd.survey.settings import is_quick

# A defect's true place may be about this far to either side.
PLACE_METRES = 6
# If pictures are further apart, each piece of road is seen closely in only one of them.
DENSE_METRES = 4


class Profile:
    """What was seen of one directed road. Each array has a value for each metre, from each pass's nearest picture.

    `good` counts the readings with a good view, and `cracked` is their sum. `fault` is the index of a bad reading's
    visibility. `unread` marks an imported pass, which has no readings. `searches` counts the passes that could have
    found a defect, which a quick survey's are not. `dense` marks good pictures that overlap, or an imported pass.
    `good_at` is the start time of the latest drive with a good reading.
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
        """The mean cracking of each metre over the passes, or 0 where none had a good view."""
        return self.cracked[part] / np.maximum(self.good[part], 1)

    def fault_in(self, part: slice) -> Visibility | None:
        """The commonest reason for a bad view. None if at least half of the metres looked at had a good view."""
        viewed = self.is_viewed(part)
        faults = self.fault[part][~viewed]
        if np.count_nonzero(viewed) >= np.count_nonzero(faults):
            return None
        return VISIBILITIES[1 + int(np.bincount(faults)[1:].argmax())]

    def has_view_of(self, along: float) -> bool:
        around = metres_between(along - PLACE_METRES, along + PLACE_METRES)
        here = metres_between(along - 1, along + 1)
        was_passed = self.is_viewed(here).any() or self.fault[here].any()
        return bool(was_passed and self.searches[around].any()) and not self.fault_in(around)

    def metre(self, along: float) -> int:
        return min(max(int(along), 0), len(self.good) - 1)


def metres_between(start: float, end: float) -> slice:
    """The metres whose middles lie between `start` and `end`, or else the nearest one."""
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
                is_dense = steps[nearest] <= DENSE_METRES
                is_searched = is_dense | (not is_quick(run.spacing))
                profile.searches[part] += is_good & is_searched & (not run.surface_only)
                profile.dense[part] |= is_good & is_dense
                profile.fault[part] = np.maximum(profile.fault[part], visibility[nearest])
                profile.good_at[part] = np.maximum(profile.good_at[part], began * is_good)
    return profiles
