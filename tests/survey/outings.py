"""Drives over a road network with known defects, simulated from the GPS fixes and the sightings on, without video."""

import csv
import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from rdd.classes import RDD_CLASSES
from rdd.survey.analysis.analysing import analyse
from rdd.survey.analysis.layout import Layout
from rdd.survey.analysis.numbering import number_defects
from rdd.survey.exports.results import compile_results
from rdd.survey.gps.fixes import step_lengths, to_degrees, to_points
from rdd.survey.gps.track import clean_track
from rdd.survey.locate.roads import match_new_routes
from rdd.survey.network.road import Road
from rdd.survey.network.streets import form_streets
from rdd.survey.publish import publish
from rdd.survey.records import VISIBILITIES, FilmedRoute, Observation, Survey, SurveyRun
from survey import simulation

THRESHOLD = 0.3
BOX = (0.4, 0.6, 0.6, 0.8)
RECORDING = dict.fromkeys(("name", "time_source", "position_source"), "simulated") | {
    "start": "",
    "duration": "",
    "notes": [],
}


def place(east, north):
    return np.round(simulation.displace(simulation.ORIGIN, east, north), 7).tolist()


def road(name, *corners, key=None, **options):
    """Corners are metres east and north."""
    return Road(key or name, key or name, name, np.array([place(*corner) for corner in corners]), **options)


def grid_town(blocks, side=100):
    """A way for each side of each block."""
    east, north = np.meshgrid(*[side * np.arange(blocks + 1)] * 2)
    corners = (np.dstack([east / 71_500, north / 111_200]) + simulation.ORIGIN).round(7)
    return [
        Road(f"{kind[0]}{line}-{at}", f"{kind[0]}{line}-{at}", f"{kind} {line}", lines[line, at : at + 2])
        for kind, lines in (("Street", corners), ("Avenue", corners.transpose(1, 0, 2)))
        for line in range(blocks + 1)
        for at in range(blocks)
    ]


@dataclass
class Way:
    """The true path of a drive. `streets` has the street after each of its points."""

    points: np.ndarray
    streets: list

    def __post_init__(self):
        self.metres = np.r_[0, step_lengths(self.points).cumsum()]
        self.length = self.metres[-1]

    def positions(self, metres):
        return to_degrees(np.column_stack([np.interp(metres, self.metres, axis) for axis in self.points.T]))

    def street(self, metres):
        return self.streets[np.searchsorted(self.metres, metres, "right") - 1]


def through(*corners):
    longitudes, latitudes = np.transpose([place(*corner) for corner in corners])
    return Way(to_points(latitudes, longitudes), [None] * len(corners))


def exits_of(roads):
    exits = defaultdict(list)
    for each in roads:
        for start, end in pairwise(map(tuple, each.positions.tolist())):
            exits[start] += [(end, each.street)] * each.forward
            exits[end] += [(start, each.street)] * each.backward
    return exits


def wander(exits, length, seed):
    """It takes any exit of a junction, and drives no side of a road twice."""
    random, starts = np.random.default_rng(seed), list(exits)
    while True:
        path, streets, used, driven = [starts[random.integers(len(starts))]], [], set(), [0]
        for _ in range(20 * length // 10):
            here = path[-1]
            ways = [way for way in exits[here] if (here, way[0]) not in used and way[0] not in path[-2:]]
            if ways:
                there, street = ways[random.integers(len(ways))]
                used.add((here, there))
                path.append(there)
                streets.append(street)
                driven.append(driven[-1] + simulation.metres_between(here, there))
            elif streets:  # a dead end is taken back
                path.pop(), streets.pop(), driven.pop()
            if driven[-1] >= length:
                longitudes, latitudes = np.transpose(path)
                return Way(to_points(latitudes, longitudes), [*streets, streets[-1]])
            if not (ways or streets):
                break


def scatter(way, per_km, seed):
    """Each defect's metres along the way, its class and the score that it usually gets."""
    random, count = np.random.default_rng(seed), round(per_km * way.length / 1000)
    columns = (
        random.uniform(30, way.length - 30, count),
        random.choice(RDD_CLASSES, count),
        random.uniform(0.3, 0.9, count),
    )
    return sorted(zip(*(column.tolist() for column in columns), strict=True))


def drive(way, defects, seed, noise=5.0, wavering=0.0, ahead=(3, 8), model="paint", speed=9, cracked=None):
    """The GPS is off by `noise` metres in each axis. An observation's `source` is its defect's metres along the way.

    `cracked` gives the percentage, or a bad Visibility, at so many metres. Without it the drive has no readings.
    """
    random, start = np.random.default_rng(seed), simulation.START.timestamp() + 86400 * (seed % 1000)
    seconds = np.arange(0, way.length / speed)
    errors = simulation.gps_noise(len(seconds), seed, 0.9 * noise, 0.436 * noise)
    longitudes, latitudes = simulation.displace(way.positions(speed * seconds).T, *errors.T)
    track, _ = clean_track(list(zip(start + seconds, latitudes, longitudes, strict=True)), 20)
    lengths = [float(route.metres[-1]) for route in track.routes]
    routes = [
        FilmedRoute(route.line(0, end), end, [(0, end)]) for route, end in zip(track.routes, lengths, strict=True)
    ]
    for route, filmed in zip(track.routes, routes, strict=True) if cracked else ():
        metres = np.arange(0, filmed.length, 1.5)
        seen = map(cracked, speed * (np.interp(metres, route.metres, route.times) - start))
        rows = [(0, VISIBILITIES.index(each)) if isinstance(each, str) else (each, 0) for each in seen]
        filmed.readings = np.column_stack([metres, rows]).astype(np.float32)
    finds, weak = [], []
    for metres, name, usual in defects:
        time, score = start + (metres - random.uniform(*ahead)) / speed, round(random.normal(usual, wavering), 3)
        if (at := track.locate(time)) and score >= THRESHOLD / 2:
            number = len(finds) + 1 if score >= THRESHOLD else 0
            camera = at.longitude, at.latitude
            seen = Observation(number, name, score, 0, time, camera, at.route, at.metres, str(metres), box=BOX)
            (finds if number else weak).append(seen)
    run = SurveyRun(f"{seed:016x}", list(RDD_CLASSES), {model: model}, routes, finds, weak, recordings=[RECORDING])
    run.has_readings = bool(cracked)
    return run


def survey_of(*runs, roads=None, earlier=(), **options):
    """Numbered and matched to the roads, as the command would leave it."""
    survey = Survey(list(runs), roads=roads and form_streets(roads), **options)
    survey.earlier = survey_of(*earlier) if earlier else None
    for run in survey.all_runs:
        for route in run.routes:
            route.legs = None
        for each in run.observations:
            each.identify(run.key)
            each.picture = each.own_picture
    match_new_routes(survey)
    number_defects(survey, Layout(survey))
    return survey


def results(*runs, **options):
    return compile_results(analyse(survey_of(*runs, **options)))


def store(folder, *runs, **options):
    """A survey's folder, as a command with footage would leave it."""
    survey = survey_of(*runs, **options)
    (folder / "pictures").mkdir(parents=True)
    for each in (each for run in survey.all_runs for each in run.observations):
        (folder / each.picture).write_bytes(picture())
    publish(folder, analyse(survey))
    return folder


@cache
def picture():
    return cv2.imencode(".jpg", np.random.default_rng(0).integers(90, 150, (60, 90, 3), np.uint8))[1].tobytes()


def read(path):
    return [feature["properties"] for feature in json.loads(path.read_bytes())["features"]]


def rows(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8-sig").splitlines()))


def write_rows(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def survey_id(folder):
    return rows(Path(folder, "defects.csv"))[0]["survey"]
