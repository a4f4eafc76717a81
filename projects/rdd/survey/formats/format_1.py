"""Imports a finished folder of version 0.1.0, from its journal and its GeoJSON files."""

import json
from datetime import datetime
from itertools import groupby
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np

from rdd.survey.formats.format_2 import MODEL, identify
from rdd.survey.gps.fixes import to_points
from rdd.survey.gps.track import Route
from rdd.survey.names import PICTURES
from rdd.survey.records import STEP_METRES, Edition, FilmedRoute, Observation, Source, Survey, SurveyRun, fingerprint
from rdd.survey.settings import STRETCH_LENGTH, SurveySettings
from rdd.survey.times import format_time

# The journal has only a fingerprint of the spacing.
SPACINGS = [tenths / 10 for tenths in range(1, 501)]


def read_survey(folder: Path, journal: list[dict[str, Any]]) -> Survey:
    """In that version every sighting had its own number, which it keeps."""
    header, *entries = journal
    defects, stretches = (
        json.loads((folder / f"{name}.geojson").read_bytes())["features"] for name in ("defects", "stretches")
    )
    recorded = {
        f"{PICTURES}/{defect['recording'] + 1}-{defect['serial'] + 1:05}.jpg": defect
        for entry in entries
        for defect in entry.get("defects", ())
    }
    # Its stretches also hold track that was not filmed, which is dropped.
    runs = groupby(stretches, lambda each: (each["properties"]["route"], each["properties"]["score"] is not None))
    routes: list[FilmedRoute] = []
    starts: dict[int, tuple[int, float]] = {}
    for run in (list(run) for (_, seen), run in runs if seen):
        starts |= {each["properties"]["id"]: (len(routes), run[0]["properties"]["from_m"]) for each in run}
        routes.append(_route(run))

    finds = []
    for old in sorted((defect["properties"] for defect in defects), key=lambda old: old["id"]):
        best = recorded[old["picture"]]["best"]
        find = Observation(old["id"], old["class"], old["score"], recorded[old["picture"]]["recording"])
        find.time = old["time"] and datetime.fromisoformat(old["time"]).timestamp()
        find.source, find.video_time, find.sightings = old["source"], old["video_time"], old["sightings"]
        find.picture, find.box = old["picture"], tuple(best["box"])
        if old["camera_latitude"] is not None:
            find.camera = old["camera_longitude"], old["camera_latitude"]
        if old["stretch"] in starts:
            find.route, start = starts[old["stretch"]]
            find.metres = round(best["place"]["metres"] - start, 2)
        finds.append(find)

    properties = [stretch["properties"] for stretch in stretches]
    counted = [name.removeprefix("count_") for each in properties[:1] for name in each if name.startswith("count_")]
    whole = SurveyRun(
        fingerprint(header),
        list(dict.fromkeys(counted + [find.name for find in finds])),
        {header[MODEL]: "a model under version 0.1.0"},
        routes,
        finds,
        sources=[Source(None, name, None) for name in dict.fromkeys(find.source for find in finds)],
        samples=sum(len(entry.get("views", ())) for entry in entries),
        recordings=[_summary(finds)],
        spacing=next((each for each in SPACINGS if fingerprint(each) == header["--spacing"]), SurveySettings.spacing),
    )
    lengths = [each["length_m"] for each in properties]
    usual = mode(lengths) if len(set(lengths)) < len(lengths) else STRETCH_LENGTH
    edition = Edition(identify(whole).command, None, {find.serial: [find.id] for find in finds})
    return Survey([whole], [], {edition.id: edition}, edition.id, usual)


def _summary(finds: list[Observation]) -> dict[str, Any]:
    """A stand-in for the recordings, which that version described only in its report."""
    times = [find.time for find in finds if find.time]
    facts = dict.fromkeys(("time_source", "position_source"), "that survey") | {"duration": ""}
    return facts | {"name": "A survey of version 0.1.0", "start": format_time(min(times)) if times else "", "notes": []}


def _route(stretches: list[dict[str, Any]]) -> FilmedRoute:
    """A route from stretches. Their stated metres are kept, since those exclude the drift at a stop."""
    points, metres, first = [], [], stretches[0]["properties"]["from_m"]
    for stretch in stretches:
        geometry, stated = stretch["geometry"], stretch["properties"]
        positions = np.vstack(geometry["coordinates"])
        points.append(to_points(positions[:, 1], positions[:, 0]))
        metres.append(np.linspace(stated["from_m"], stated["to_m"], len(positions)) - first)
    along = np.concatenate(metres)
    length = round(float(along[-1]), 2)
    return FilmedRoute(Route(along, np.vstack(points), along).line(0, length, STEP_METRES), length, [(0, length)])
