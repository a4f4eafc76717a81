"""A made-up survey of a grid of streets, with sizes and an earlier survey."""

from types import SimpleNamespace

import numpy as np
from PIL import Image

from rdd.classes import RDD_CLASSES
from rdd.survey.analysis.analysing import analyse
from rdd.survey.exports.results import compile_results
from rdd.survey.network.road import Road
from rdd.survey.network.streets import form_streets
from rdd.survey.records import Edition, FilmedRoute, Observation, Survey, SurveyRun, fingerprint
from rdd.survey.report.document import fill_page

KEY = "town"
NAMES = ("Mill Lane", "Place d'Italie", "=Station Road", "Rue Jean-Charles", "Avenue du Maréchal Foch", "Orchard Close")
EXTENTS = ((0.3, 0.3), (1.2, 0.3), (3.2, 1.8))
DAYS = ("2024-04-02", "2025-03-14")
RECORDING = {"name": "drive.mp4", "duration": "9 min", "notes": [], "time_source": "GPS", "position_source": "GPS"}


def place(street, metres):
    """Streets run east and north by turns, 100 m apart, and bend a little."""
    across = 100 * (street // 2) + 30 + 8 * np.sin(metres / 60 + street)
    east, north = (across, metres) if street % 2 else (metres, across)
    return [round(11.5 + east / 74_400, 7), round(48.1 + north / 111_200, 7)]


def make_survey(count=284, streets=6, stretches_each=8):
    """The last street is not driven. The first three defects lie on one spot, and every fifth is new.

    The earlier survey has two more, at the end of the first street. All its road was 10% cracked.
    """
    random, length = np.random.default_rng(0), 50 * stretches_each
    names = [NAMES[index % 6] + (f" {index // 6}" if index >= 6 else "") for index in range(streets)]
    lines = [np.array([place(street, at) for at in range(0, length + 1, 5)]) for street in range(streets)]
    roads = form_streets([Road(f"r{index}", f"r{index}", name, lines[index]) for index, name in enumerate(names)])
    wear = random.uniform(0, 1, (streets - 1, stretches_each)) ** 3
    wear[0, -1] = 0
    numbers = np.sort(random.choice(wear.size, count, p=wear.ravel() / wear.sum()))
    metres = 50 * (numbers % stretches_each) + random.uniform(0, 50, count)
    numbers[:3], metres[:3] = numbers[:1], metres[:1]
    found = list(zip(range(count), (numbers // stretches_each).tolist(), metres.tolist(), strict=True))
    before = [each for each in found if each[0] % 5] + [(count + n, 0, length - 10 * n) for n in (1, 2)]

    def drive(day, defects, cracked):
        routes, at = [], np.arange(2.5, length, 5)
        for road, percents in zip(roads, cracked, strict=False):
            readings = np.column_stack([at, np.repeat(percents, 10), 0 * at]).astype(np.float32)
            legs = [(road.key, True, [0, length], [0, 1])]
            routes.append(FilmedRoute(road.positions, length, [(0, length)], legs, readings))
        run = SurveyRun(day, list(RDD_CLASSES), {"none": "No model"}, routes, [], has_readings=True)
        run.recordings = [RECORDING | {"start": f"{day}T08:00:00Z"}]
        for index, street, along in defects:
            score, position = round(0.2 + 0.8 * (0.618 * index % 1), 3), place(street, along)
            seen = Observation(index, RDD_CLASSES[index % 4], score, 0, run.starts[0] + index, position, street, along)
            seen.source, seen.video_time, seen.id = "drive.mp4", index / 2, fingerprint([day, index])
            seen.box = seen.picture_box = (0.25, 0.5, 0.75, 0.9)
            seen.picture, seen.frame, seen.extent = seen.own_picture, f"pictures/f{seen.id}.jpg", EXTENTS[index % 3]
            run.observations.append(seen)
        key = KEY if day == DAYS[1] else "earlier"
        edition = Edition(key, None, {number: [each.id] for number, each in enumerate(run.observations, 1)})
        return Survey([run], [], {key: edition}, key)

    survey = drive(DAYS[1], found, 40 * wear)
    survey.roads, survey.earlier = roads, drive(DAYS[0], before, np.full_like(wear, 10))
    return survey


def make_results(*sizes):
    return compile_results(analyse(make_survey(*sizes)))


def write_pictures(folder, names, picture=None):
    """All are links to a few files."""
    (folder / "pictures").mkdir(parents=True, exist_ok=True)
    for index, name in enumerate(names):
        if index % 1000 == 0:
            (picture or Image.new("RGB", (64, 36), "grey")).save(first := folder / name)
        else:
            (folder / name).hardlink_to(first)


def write_report(folder, results):
    write_pictures(folder, results.pictures)
    report = folder / "report.html"
    report.write_text(fill_page(results), encoding="utf-8")
    return SimpleNamespace(report=report, address=report.resolve().as_uri(), results=results)
