"""Places what the scans found by the footage's present clocks and tracks."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rdd.survey.defects.record import SurveyRecord
from rdd.survey.defects.size import fit_cameras
from rdd.survey.footage.clips import Clip
from rdd.survey.footage.photos import Photo
from rdd.survey.footage.recordings import Footage
from rdd.survey.gps.fixes import to_degrees, to_points
from rdd.survey.gps.track import Route
from rdd.survey.roads.coverage import Coverage, seen_spans
from rdd.survey.roads.findings import STEP_METRES, Drive, FilmedRoute, Find
from rdd.survey.settings import SurveySettings

# A defect is in view for about this far, and scores low while it is distant.
IN_VIEW_METRES = 12


def gather(footage: Footage, record: SurveyRecord, classes: Sequence[str], settings: SurveySettings) -> Drive:
    coverage, looks = Coverage(footage.recordings, settings.spacing), record.looks()
    routes = [route for route in coverage.routes if route.metres[-1] >= 1]
    numbers = {route: index for index, route in enumerate(routes)}
    recordings = {recording: index for index, recording in enumerate(footage.recordings)}

    def find_at(file: Clip | Photo, video_time: float | None, label: int = 0, score: float = 0) -> Find:
        recording, video_time = footage.recording_of[file], video_time and round(video_time, 3)  # as looks are stored
        time, place = recording.moment(file, video_time)
        find = Find(0, classes[label], round(score, 3), recordings[recording], time, video_time=video_time)
        find.camera = (place.longitude, place.latitude) if place else None
        if (on_route := coverage.find(recording, place)) and on_route[0] in numbers:
            find.route, find.metres = numbers[on_route[0]], round(on_route[1], 2)
        return find

    views: list[list[float]] = [[] for _ in routes]
    for file, video_times in looks.items():
        for view in (find_at(file, video_time) for video_time in video_times):
            if view.route is not None:
                views[view.route].append(view.metres)

    cameras = fit_cameras(footage, record, settings.camera_height) if settings.camera_height else {}
    finds, by_serial = [], {(each.scan, each.serial): n for n, (_, each) in enumerate(record.defects(), 1)}
    for number, (files, defect) in enumerate(record.defects(), 1):
        best, file = defect.best, files[defect.best.file]
        find = find_at(file, best.video_time, best.label, defect.score)
        find = replace(find, number=number, source=footage.name(file.path), sightings=defect.sightings)
        find.picture, find.box = defect.picture, tuple(round(edge, 5) for edge in best.box)
        find.beside = [(n, *box) for serial, box in defect.beside if (n := by_serial.get((defect.scan, serial)))]
        clear, camera = defect.whole or best, cameras.get(footage.recording_of[file])
        if camera and (patch := camera.measure(clear)):
            find.extent, view = (patch.length, patch.width), find_at(files[clear.file], clear.video_time)
            if view.camera and view.route is not None:
                find.position = _seen_from(
                    view.camera, routes[view.route].heading(view.metres), patch.ahead, patch.right
                )
                find.route, find.metres, find.right = view.route, round(view.metres + patch.ahead, 2), patch.right
        finds.append(find)

    weak = [find_at(*sighting) for sighting in record.weak_sightings()]
    notes = []
    if settings.camera_height and (unsized := sum(find.extent is None for find in finds)):
        notes.append(
            f"{unsized} of {len(finds)} defects have no size: they were too far away, or their recording shows too "
            "little damage in motion, with GPS, to find the horizon."
        )
    return Drive(
        next(record.journal.entries())["key"],
        list(classes),
        {scan.model_version: scan.model for scan in record.scans},
        [_filmed(route, seen, settings.spacing) for route, seen in zip(routes, views, strict=True)],
        finds,
        _stand_alone(weak, finds),
        sum(map(len, looks.values())),
        _without_folders(footage.unreadable + list(record.problems().values()), footage),
        [],
        notes,
        settings.spacing,
        {footage.name(file.path): file.path.stat().st_size for file in footage.files},
    )


def _filmed(route: Route, views: list[float], spacing: float) -> FilmedRoute:
    length = round(float(route.metres[-1]), 2)
    return FilmedRoute(route.line(0, length, STEP_METRES), length, seen_spans(sorted(views), length, spacing))


def _seen_from(camera: tuple[float, float], heading: np.ndarray, ahead: float, right: float) -> tuple[float, float]:
    (point,) = to_points(np.array([camera[1]]), np.array([camera[0]]))
    moved = point + ahead * heading + right * np.cross(heading, point / np.linalg.norm(point))
    longitude, latitude = to_degrees(moved[None])[0].tolist()
    return longitude, latitude


def _stand_alone(weak: list[Find], finds: list[Find]) -> list[Find]:
    """One for each piece of road on which a class was seen weakly and never well."""
    taken: dict[object, list[float]] = {}
    for find in sorted(finds, key=lambda find: find.metres):
        taken.setdefault((find.recording, find.route, find.name), []).append(find.metres)
    kept = []
    for find in sorted((find for find in weak if find.route is not None), key=lambda find: -find.score):
        others = taken.setdefault((find.recording, find.route, find.name), [])
        at = bisect_left(others, find.metres)
        if all(abs(other - find.metres) > IN_VIEW_METRES for other in others[max(0, at - 1) : at + 1]):
            others.insert(at, find.metres)
            kept.append(find)
    return kept


def _without_folders(problems: list[str], footage: Footage) -> list[str]:
    """Messages name files as the user typed them, which results that are passed on should not."""
    paths = {str(path): footage.name(path) for path in footage.paths} if problems else {}
    return [
        next((name + problem.removeprefix(path) for path, name in paths.items() if problem.startswith(path)), problem)
        for problem in problems
    ]
