"""Small networks, and drives with a known truth that turn round, reverse out of dead ends, park and stop."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rdd.classes import RDD_CLASSES
from rdd.survey.gps.fixes import step_lengths, to_degrees, to_points
from rdd.survey.gps.track import Route, clean_track
from rdd.survey.network.matching import nearest_roads
from rdd.survey.records import FilmedRoute, Observation, SurveyRun
from survey import outings, simulation

# Cars keep this far right of the centre line.
LANE_METRES = 1.5


def points_of(positions):
    longitudes, latitudes = np.transpose(positions)
    return to_points(latitudes, longitudes)


def route(*corners):
    points = points_of([outings.place(*corner) for corner in corners])
    metres = np.r_[0, step_lengths(points).cumsum()]
    return Route(metres, points, metres)


def covered(spans):
    """The length of their union."""
    total, reached = 0, -np.inf
    for start, end in sorted(spans):
        total, reached = total + max(0, end - max(start, reached)), max(reached, end)
    return total


@dataclass
class Trip:
    """The true path. After each point comes one of `roads`, or None in a car park. It slows at the `turns`."""

    points: np.ndarray
    roads: list
    turns: list
    surveyed: float

    def __post_init__(self):
        self.metres = np.r_[0, step_lengths(self.points).cumsum()]
        self.length = self.metres[-1]

    def street(self, metres):
        road = self.roads[np.searchsorted(self.metres, metres, "right") - 1]
        return road and road.street

    def timetable(self, seed, speed=9):
        """The metres driven at each second. It crawls round turns and car parks, and stops twice a kilometre."""
        random, driven = np.random.default_rng(seed), [0.0]
        slow = self.metres[self.turns]
        while driven[-1] < self.length:
            crawls = self.street(driven[-1]) is None or (np.abs(slow - driven[-1]) < 12).any()
            driven.append(driven[-1] + (3 if crawls else speed))
            if random.random() < speed / 500:
                driven += driven[-1:] * random.integers(10, 60)
        return np.array(driven).clip(max=self.length)

    def track(self, driven, seed, noise=5.0):
        """The GPS is off by `noise` metres in each axis. Its times count from START."""
        line = Route(self.metres, self.points, self.metres)
        points = line.at(driven)
        right = np.cross(line.heading(driven), points / np.linalg.norm(points, axis=1, keepdims=True))
        errors = simulation.gps_noise(len(driven), seed, 0.9 * noise, 0.436 * noise)
        longitudes, latitudes = simulation.displace(to_degrees(points + LANE_METRES * right).T, *errors.T)
        times = simulation.START.timestamp() + np.arange(len(driven))
        return clean_track(list(zip(times, latitudes, longitudes, strict=True)), 20)[0]


class Driver:
    """Takes random exits, and new road where there is some. It backs out of dead ends, also of one-way ones."""

    def __init__(self, roads):
        self.roads, self.exits = roads, defaultdict(list)
        for each in roads:
            for start, end in pairwise(map(tuple, each.positions.tolist())):
                self.exits[start].append((end, each, each.forward))
                self.exits[end].append((start, each, each.backward))

    def trip(self, length, seed, turns_per_km=0.5, car_parks_per_km=0.4):
        random, starts = np.random.default_rng(seed), list(self.exits)
        path, roads, turns = [starts[random.integers(len(starts))]], [], []
        spans, driven, parked, before = defaultdict(list), 0, 0, None
        while driven < length:
            here = path[-1]
            onward = [way for way in self.exits[here] if way[0] != before and way[2]]
            if not onward:
                turns.append(len(path) - 1)
            ways = [way for way in onward if (here, way[0]) not in spans] or onward or self.exits[here]
            there, road, _ = ways[random.integers(len(ways))]
            step = simulation.metres_between(here, there)
            if road.forward and road.backward and driven > 50 and random.random() < turns_per_km * step / 1000:
                share = random.uniform(0.1, 0.9)
                path += [tuple(np.add(here, share * np.subtract(there, here))), here]
                roads += [road, road]
                turns.append(len(path) - 2)
                spans[here, there].append((0, share * step))
                spans[there, here].append((step - share * step, step))
                driven, before = driven + 2 * share * step, there
                continue
            path.append(there)
            roads.append(road)
            spans[here, there].append((0, step))
            driven, before = driven + step, here
            if random.random() < car_parks_per_km * step / 1000 and (loop := self._car_park(here, there, random)):
                around = step_lengths(points_of([there, *loop])).sum()
                path += loop
                roads += [None] * len(loop)
                driven, parked = driven + around, parked + around
        return Trip(points_of(path), [*roads, roads[-1]], turns, parked + sum(map(covered, spans.values())))

    def _car_park(self, before, here, random):
        """A drive of 40 m at right angles to the road, and a loop at its end. None if a road is in the way."""
        bearing = np.radians(simulation.GEOD.inv(*before, *here)[0] + random.choice([-90, 90]))
        turn = np.array([[np.sin(bearing), np.cos(bearing)], [np.cos(bearing), -np.sin(bearing)]])
        corners = np.array([(40, 0), (40, 20), (70, 20), (70, -20), (40, -20), (40, 0)]) @ turn
        loop = [simulation.displace(here, *corner) for corner in corners]
        return None if any(nearest_roads(self.roads, np.array(loop), 25)) else [*loop, here]


def survey_trip(roads, trip, seed, per_km=20):
    """How many defects a survey puts on the right street, how many it has, and the length that it has seen."""
    driven = trip.timetable(seed)
    track, observations = trip.track(driven, seed), []
    for number, (metres, name, score) in enumerate(outings.scatter(trip, per_km, seed), 1):
        # The camera is 3 to 8 m before it.
        time = simulation.START.timestamp() + np.interp(metres - 3 - metres % 5, driven, np.arange(len(driven)))
        if at := track.locate(time):
            camera = at.longitude, at.latitude
            observations.append(Observation(number, name, score, 0, time, camera, at.route, at.metres, str(metres)))
    lengths = [float(each.metres[-1]) for each in track.routes]
    routes = [FilmedRoute(each.line(0, end), end, [(0, end)]) for each, end in zip(track.routes, lengths, strict=True)]
    found = outings.results(SurveyRun("run", list(RDD_CLASSES), {}, routes, observations), roads=roads)
    defects = [each["properties"] for each in found.defects]
    right = sum(each["street"] == trip.street(float(each["source"])) for each in defects)
    return right, len(defects), sum(each["properties"]["seen_m"] for each in found.stretches)
