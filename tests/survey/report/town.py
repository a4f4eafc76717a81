"""A made-up survey of a grid of streets, with every field that the page shows."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
from PIL import Image

from rdd.classes import RDD_CLASSES
from rdd.survey.analysis.points import points
from rdd.survey.analysis.stretches import BANDS
from rdd.survey.exports.features import describe
from rdd.survey.exports.results import SurveyResults
from rdd.survey.report.document import fill_page

KEY = "town"
NAMES = ("Mill Lane", "Carrer de l'Església", "=Station Road", "Harbour Way", "Église Street", "Orchard Close")
SIZES = {"small": 0.5, "medium": 1, "large": 2}
RECORDING = {"name": "drive.mp4", "start": "2025-03-14T08:00:00Z", "duration": "9 min", "notes": []}
RECORDING |= {"time_source": "GPS time", "position_source": "the video"}


def place(street, metres):
    """Streets run east and north by turns, 100 m apart, and bend a little."""
    across = 100 * (street // 2) + 30 + 8 * np.sin(metres / 60 + street)
    east, north = (across, metres) if street % 2 else (metres, across)
    return [round(11.5 + east / 74_400, 7), round(48.1 + north / 111_200, 7)]


def feature(kind, coordinates, properties):
    return {"type": "Feature", "geometry": {"type": kind, "coordinates": coordinates}, "properties": properties}


def make_results(count=284, streets=6, stretches_each=8):
    """The last street is not driven. The first three defects lie on one spot."""
    random = np.random.default_rng(0)
    names = [NAMES[index % 6] + (f" {index // 6}" if index >= 6 else "") for index in range(streets)]
    length, driven = 50 * stretches_each, (streets - 1) * stretches_each

    def line(street, start, end, properties):
        return feature("LineString", [place(street, at) for at in range(start, end + 1, 5)], properties)

    wear = random.uniform(0, 1, driven) ** 4
    numbers, offsets = np.sort(random.choice(driven, count, p=wear / wear.sum())), random.uniform(0, 50, count)
    numbers[:3], offsets[:3] = numbers[:1], offsets[:1]
    defects, on_stretch = [], [[] for _ in range(driven)]
    for index, (number, offset) in enumerate(zip(numbers.tolist(), offsets.tolist(), strict=True)):
        street, metres = number // stretches_each, 50 * (number % stretches_each) + offset
        name, size, position = RDD_CLASSES[index % 4], list(SIZES)[index % 3], place(street, metres)
        properties = {"id": index + 1, "class": name, "description": describe(name), "detected_class": name}
        properties |= {
            "score": round(random.uniform(0.2, 1), 3),
            "sightings": 3,
            "passes": 1,
            "picture": f"pictures/{index}.jpg",
        }
        properties |= {"camera_latitude": position[1], "camera_longitude": position[0], "stretch": f"s{number}"}
        properties |= {"time": "2025-03-14T08:01:00.000Z", "source": "drive.mp4", "video_time": index / 2}
        properties |= {
            "street": names[street],
            "street_id": f"r{street}",
            "road_id": f"r{street}",
            "chainage_m": round(metres, 1),
        }
        properties |= {"length_m": None, "area_m2": SIZES[size] / 4, "size": size, "weight": points(name) * SIZES[size]}
        properties |= {"change": "still" if index % 5 else "new", "status": None}
        defects.append(feature("Point", position, properties))
        on_stretch[number].append(properties)

    stretches = []
    for number, own in enumerate(on_stretch):
        street, start = number // stretches_each, 50 * (number % stretches_each)
        score, counts = 2 * sum(defect["weight"] for defect in own), Counter(defect["class"] for defect in own)
        condition = next(name for name, top in BANDS if top is None or score <= top)
        properties = {
            "id": f"s{number}",
            "route": None,
            "from_m": start,
            "to_m": start + 50,
            "length_m": 50,
            "seen_m": 50,
        }
        properties |= {"condition": condition, "score": score, "rank": None, "defects": len(own)}
        properties |= {"street": names[street], "street_id": f"r{street}", "road_id": f"r{street}", "earlier_score": 20}
        properties |= {f"count_{name}": counts[name] for name in RDD_CLASSES}
        stretches.append(line(street, start, start + 50, properties))

    rows = [{"street": name, "length_m": length, "driven_m": length * (name != names[-1])} for name in names]
    roads = [
        line(street, 0, length, row | {"street_id": f"r{street}", "road_id": f"r{street}"})
        for street, row in enumerate(rows)
    ]
    rows = [
        row | {"defects": None, "score": None, "earlier_score": 20 if row["driven_m"] else None, "rank": None}
        for row in rows
    ]
    earlier = [{"change": "gone", "id": count + number, "earlier_id": number} for number in (1, 2)]
    gone = [
        each | {"properties": each["properties"] | facts} for each, facts in zip(defects[-2:], earlier, strict=True)
    ]
    return SurveyResults(
        defects=defects,
        stretches=stretches,
        scored_lengths=[50] * driven,
        classes=RDD_CLASSES,
        models=["No model"],
        samples=count,
        problems=[],
        editions=[KEY],
        is_compared=True,
        recordings=[RECORDING],
        roads=roads,
        streets=[line(index, 0, length, row | {"street_id": f"r{index}"}) for index, row in enumerate(rows)],
        changes=defects + gone,
    )


def write_report(folder, results, pictures=()):
    """`pictures` are shared out among the defects."""
    (folder / "pictures").mkdir(parents=True, exist_ok=True)
    if not pictures:
        pictures = [folder / "pictures/grey.jpg"]
        Image.new("RGB", (64, 48), "grey").save(pictures[0])
    for index, defect in enumerate(results.defects):
        if not (path := folder / defect["properties"]["picture"]).exists():
            path.hardlink_to(pictures[index % len(pictures)])
    report = folder / "report.html"
    report.write_text(fill_page(results), encoding="utf-8")
    return SimpleNamespace(report=report, address=report.resolve().as_uri(), results=results)
