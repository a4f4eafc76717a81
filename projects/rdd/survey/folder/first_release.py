"""The findings of a folder that version 0.1.0 wrote, from its journal and its GeoJSON files."""

import json
from datetime import datetime
from itertools import groupby
from statistics import mode
from typing import Any

import numpy as np

from rdd.errors import UserError
from rdd.survey.defects.defect import PICTURES
from rdd.survey.folder.identity import MODEL
from rdd.survey.gps.fixes import to_points
from rdd.survey.gps.track import Route
from rdd.survey.journal import Journal, fingerprint
from rdd.survey.roads.findings import STEP_METRES, Drive, FilmedRoute, Find, Findings
from rdd.survey.settings import SurveySettings
from rdd.survey.times import format_time

# The journal has only a fingerprint of the spacing.
SPACINGS = [tenths / 10 for tenths in range(1, 501)]


def read_first_release(journal: Journal) -> Findings:
    header, *entries = journal.entries()
    if "format" in header or not any("written" in entry for entry in entries):
        raise UserError(f"The survey in {journal.out} is not finished: repeat its command.")
    defects, stretches = (
        json.loads((journal.out / f"{name}.geojson").read_bytes())["features"] for name in ("defects", "stretches")
    )
    recorded = {
        f"{PICTURES}/{defect['recording'] + 1}-{defect['serial'] + 1:05}.jpg": defect
        for entry in entries
        for defect in entry.get("defects", ())
    }
    # Its stretches also hold the unfilmed track, which is left behind.
    runs = groupby(stretches, lambda each: (each["properties"]["route"], each["properties"]["score"] is not None))
    routes: list[FilmedRoute] = []
    starts: dict[int, tuple[int, float]] = {}
    for run in (list(run) for (_, seen), run in runs if seen):
        starts |= {each["properties"]["id"]: (len(routes), run[0]["properties"]["from_m"]) for each in run}
        routes.append(_route(run))

    finds = []
    for old in sorted((defect["properties"] for defect in defects), key=lambda old: old["id"]):
        best = recorded[old["picture"]]["best"]
        find = Find(old["id"], old["class"], old["score"], recorded[old["picture"]]["recording"])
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
    drive = Drive(
        fingerprint(header),
        list(dict.fromkeys(counted + [find.name for find in finds])),
        {header[MODEL]: "a model under version 0.1.0"},
        routes,
        finds,
        samples=sum(len(entry.get("views", ())) for entry in entries),
        recordings=[_summary(finds)],
        spacing=next((each for each in SPACINGS if fingerprint(each) == header["--spacing"]), SurveySettings.spacing),
    )
    lengths = [each["length_m"] for each in properties]
    usual = mode(lengths) if len(set(lengths)) < len(lengths) else SurveySettings.stretch_length
    return Findings([drive], stretch_length=usual, keep_repeats=True)


def _summary(finds: list[Find]) -> dict[str, Any]:
    """That version kept what it knew of its recordings in the report alone."""
    times = [find.time for find in finds if find.time]
    facts = dict.fromkeys(("time_source", "position_source"), "that survey") | {"duration": ""}
    return facts | {"name": "A survey of version 0.1.0", "start": format_time(min(times)) if times else "", "notes": []}


def _route(stretches: list[dict[str, Any]]) -> FilmedRoute:
    """Its metres stay as they were stated, which leave out the drift at a stop."""
    points, metres, first = [], [], stretches[0]["properties"]["from_m"]
    for stretch in stretches:
        geometry, stated = stretch["geometry"], stretch["properties"]
        positions = np.vstack(geometry["coordinates"])
        points.append(to_points(positions[:, 1], positions[:, 0]))
        metres.append(np.linspace(stated["from_m"], stated["to_m"], len(positions)) - first)
    along = np.concatenate(metres)
    length = round(float(along[-1]), 2)
    return FilmedRoute(Route(along, np.vstack(points), along).line(0, length, STEP_METRES), length, [(0, length)])
