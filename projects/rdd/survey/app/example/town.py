"""The example's streets, their damage in two years, and the two surveys of them. No detector is run."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import cv2
import numpy as np

from rdd.classes import RDD_CLASSES
from rdd.io.atomic import new_folder
from rdd.survey.analysis.analysing import analyse
from rdd.survey.analysis.layout import Layout
from rdd.survey.analysis.numbering import number_defects
from rdd.survey.app.example.scenes import CAMERA_HEIGHT, HEIGHT, LANE, WIDTH, Damage, Scene, box_of
from rdd.survey.locate.roads import match_new_routes
from rdd.survey.names import PICTURES
from rdd.survey.network.road import Road
from rdd.survey.network.streets import form_streets
from rdd.survey.publish import publish
from rdd.survey.records import (
    VISIBILITIES,
    FilmedRoute,
    Observation,
    StreetPicture,
    Survey,
    SurveyRun,
    Visibility,
    fingerprint,
)
from rdd.survey.times import format_duration, format_time

EXAMPLE = "Example town (generated)"
NOTE = "This town is an example. Its streets, pictures and defects are generated, and no detector has looked at them."
DAYS = (datetime(2024, 4, 9, 9, tzinfo=UTC), datetime(2025, 4, 15, 9, tzinfo=UTC))
# In the open sea, so that no real street is taken for one of these.
ORIGIN, METRES_A_DEGREE = np.array([-30.0, 0.0]), np.array([111_320, 110_574])
SPEED, STEP, AHEAD = 9, 5, 3.6
# Each class's usual width and length in metres, and its share of the defects.
KINDS = {"D00": (0.5, 5, 0.28), "D10": (2.4, 0.5, 0.2), "D20": (2, 6, 0.34), "D40": (0.7, 0.8, 0.18)}


@dataclass(frozen=True)
class Street:
    """`corners` are metres east and north. `wear` is defects in 100 m in each year, or None if it was not driven."""

    name: str
    corners: tuple[tuple[float, float], ...]
    wear: tuple[float | None, float | None]
    dark: tuple[float, float] = (0, 0)


STREETS = (
    Street("High Street", ((0, 200), (150, 210), (320, 195), (500, 215)), (4, 5)),
    Street("Mill Lane", ((150, 210), (135, 110), (160, 0)), (6, 17)),
    Street("Station Road", ((320, 195), (335, 290), (310, 400)), (12, 0)),
    Street("Church Street", ((150, 210), (130, 310), (165, 390), (310, 400)), (1.5, 2), dark=(150, 215)),
    Street("Harbour Way", ((0, 20), (160, 0), (340, 25), (480, 10)), (6, 9)),
    Street("Market Street", ((340, 25), (345, 110), (320, 195)), (None, 7)),
    Street("Orchard Close", ((335, 290), (420, 305), (470, 350)), (None, None)),
)


def write_example(out: Path) -> None:
    with new_folder(out) as folder:
        (folder / PICTURES).mkdir()
        earlier, survey = (Survey([_drive(year, folder)]) for year in range(2))
        number_defects(earlier, Layout(earlier))
        survey.earlier = earlier
        survey.roads = form_streets(
            [Road(str(n), str(n), each.name, _degrees(each.corners)) for n, each in enumerate(STREETS, 1)]
        )
        match_new_routes(survey)
        number_defects(survey, Layout(survey))
        publish(folder, analyse(survey))


def _drive(year: int, folder: Path) -> SurveyRun:
    run = SurveyRun(fingerprint([EXAMPLE, year]), list(RDD_CLASSES), {"example": "No model"}, [], [], notes=[NOTE])
    run.camera_height, run.has_readings, time = CAMERA_HEIGHT, True, DAYS[year].timestamp()
    for number, street in enumerate(STREETS):
        if (wear := street.wear[year]) is not None:
            _drive_street(run, _Pass(street, time, folder), wear, number, with_street_pictures=year > 0)
            time += run.routes[-1].length / SPEED + 60
    times = {"start": format_time(DAYS[year].timestamp()), "duration": format_duration(time - DAYS[year].timestamp())}
    run.recordings = [dict.fromkeys(("name", "time_source", "position_source"), "generated") | times | {"notes": []}]
    return run


@dataclass
class _Pass:
    street: Street
    start: float
    folder: Path

    def __post_init__(self) -> None:
        self._corners = np.array(self.street.corners, float)
        self._metres = np.r_[0, np.hypot(*np.diff(self._corners, axis=0).T).cumsum()]
        self.length = float(self._metres[-1])

    def position(self, along: float) -> tuple[float, float]:
        return tuple(_degrees([np.interp(along, self._metres, axis) for axis in self._corners.T]).tolist())

    def visibility(self, along: float) -> Visibility:
        return Visibility.DARK if self.street.dark[0] < along < self.street.dark[1] else Visibility.GOOD

    def save(self, pixels: np.ndarray, ending: str = ".jpg") -> str:
        name = f"{PICTURES}/{secrets.token_hex(8)}{ending}"
        quality = [cv2.IMWRITE_JPEG_QUALITY, 80] if ending == ".jpg" else []
        (self.folder / name).write_bytes(cv2.imencode(ending, pixels, quality)[1].tobytes())
        return name


def _drive_street(run: SurveyRun, way: _Pass, wear: float, seed: int, with_street_pictures: bool) -> None:
    damage = sorted(_scatter(way.length, wear, seed), key=lambda each: each.near)
    scene, route = Scene(way.length, damage), len(run.routes)
    places = np.linspace(0, way.length, round(way.length / STEP) + 1).tolist()
    readings = [(at, scene.cracked_percent(at), VISIBILITIES.index(way.visibility(at))) for at in places]
    positions = np.array([way.position(at) for at in places])
    run.routes.append(FilmedRoute(positions, way.length, [(0, way.length)], readings=np.array(readings, np.float32)))
    run.samples += len(places)
    for each in damage:
        if way.visibility(each.near) is Visibility.GOOD:
            run.observations.append(_observe(each, scene, way, len(run.observations) + 1, route))
            run.observations[-1].identify(run.key)
    for at, percent, _ in readings[::2] if with_street_pictures else ():
        is_good, cracked = way.visibility(at) is Visibility.GOOD, scene.cracked_area(at)[::2, ::2, None]
        overlay = way.save(cracked * np.array([40, 40, 255, 110], np.uint8), ".png") if is_good and percent else ""
        picture = way.save(scene.picture(at) // (1 if is_good else 9))
        moment = way.start + at / SPEED, way.position(at)
        run.street_pictures.append(
            StreetPicture(picture, overlay, "generated", 0, None, *moment, route, at, percent, way.visibility(at))
        )


def _scatter(length: float, wear: float, seed: int) -> Iterator[Damage]:
    """Random damage, clustered around one place. More wear gives the same damage, plus some more."""
    random = np.random.default_rng(seed)
    worst = random.uniform(0.3, 0.7)
    for _ in range(round(wear * length / 100)):
        name = str(random.choice(list(KINDS), p=[kind[2] for kind in KINDS.values()]))
        width, long = (float(side * random.uniform(0.6, 1.3)) for side in KINDS[name][:2])
        near = AHEAD + (length - 15) * (random.normal(worst, 0.2) % 1)
        yield Damage(name, random.uniform(LANE[0], LANE[1] - width), near, width, long)


def _observe(damage: Damage, scene: Scene, way: _Pass, serial: int, route: int) -> Observation:
    at, middle = damage.near - AHEAD, damage.near + damage.length / 2
    frame, box = scene.picture(at), box_of(damage, at)
    corners = np.reshape(box, (2, 2)) * (WIDTH, HEIGHT)
    first, last = (corners + np.array([[-50], [50]])).clip(0, (WIDTH, HEIGHT)).astype(int)
    score = round(0.35 + 0.6 * (damage.near * 7 % 1), 3)
    seen = Observation(
        serial, damage.name, score, 0, way.start + at / SPEED, way.position(at), route, middle, "generated"
    )
    seen.frame, seen.picture = way.save(frame), way.save(frame[first[1] : last[1], first[0] : last[0]])
    seen.box, seen.picture_box = box, tuple(((corners - first) / (last - first)).round(4).ravel().tolist())
    seen.position, seen.right = way.position(middle), damage.left + damage.width / 2
    seen.extent, seen.sightings = (damage.length, damage.width), 3
    return seen


def _degrees(metres: object) -> np.ndarray:
    return (ORIGIN + np.asarray(metres) / METRES_A_DEGREE).round(7)
