"""The road that was filmed. The rest of a track, such as the way from home, appears in no result."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

import numpy as np

from rdd.survey.footage.photos import MAX_LINK_METRES
from rdd.survey.footage.recordings import Recording
from rdd.survey.gps.fixes import split
from rdd.survey.gps.track import Place, Route
from rdd.survey.records import Span, join_spans

# Footage that ends and begins this close together is on one route.
JOIN_METRES = 25
# The road between two pictures further apart than this was not seen.
VIEW_METRES = 25


class Coverage:
    """`routes` are the filmed parts of the recordings' routes. A photo shows `spacing` metres."""

    def __init__(self, recordings: Sequence[Recording], spacing: float) -> None:
        spans: dict[Route, list[Span]] = {}
        for recording in recordings:
            for route, start, end in _photographed(recording, spacing) if recording.photos else _filmed(recording):
                spans.setdefault(route, []).append((start, end))
        self._parts = {
            route: [(start, route.part(start, end)) for start, end in join_spans(each, JOIN_METRES)]
            for route, each in spans.items()
        }
        self.routes = [part for parts in self._parts.values() for _, part in parts]

    def find(self, recording: Recording, place: Place | None) -> tuple[Route, float] | None:
        """The filmed route that a place is on, and the metres along it."""
        parts = self._parts.get(recording.track.routes[place.route]) if place and place.route is not None else None
        if not (place and parts):
            return None
        start, part = parts[max(0, bisect_right(parts, place.metres, key=lambda part: part[0]) - 1)]
        return part, place.metres - start


def _filmed(recording: Recording) -> Iterator[tuple[Route, float, float]]:
    span = recording.clips[0].start, recording.clips[-1].end
    for route in recording.track.routes:
        if route.times[0] <= span[1] and route.times[-1] >= span[0]:
            start, end = np.interp(span, route.times, route.metres).tolist()
            yield route, start, end


def _photographed(recording: Recording, spacing: float) -> Iterator[tuple[Route, float, float]]:
    places = sorted((p.place.route, p.place.metres) for p in recording.photos if p.place and p.place.route is not None)
    steps = np.diff(np.reshape(places, (-1, 2)), axis=0)
    for run in split((steps[:, 0] != 0) | (steps[:, 1] > MAX_LINK_METRES + 1)) if places else ():
        (index, start), (_, end) = places[run][0], places[run][-1]
        route = recording.track.routes[index]
        yield route, start, min(end + min(spacing, JOIN_METRES), float(route.metres[-1]))


def seen_spans(views: Sequence[float], length: float, spacing: float) -> list[Span]:
    """`views` are the metres along a route at which a picture was taken, in order. Each shows `spacing` metres."""
    spans: list[Span] = []
    for first, last in join_spans([(metres, metres) for metres in views], max(VIEW_METRES, 2 * spacing + 1)):
        end = length if length - last <= spacing + 1 else last + spacing
        start = 0 if first <= spacing + 1 and not spans else first
        spans.append((min(start, max(spans[-1][1] if spans else 0, end - spacing)), end))
    return spans
