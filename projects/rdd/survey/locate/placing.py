"""Gives what the scans found its position, by the footage's current clocks and tracks."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rdd.classes import canonical_name
from rdd.survey.footage.clips import Clip
from rdd.survey.footage.photos import Photo
from rdd.survey.footage.recordings import Footage
from rdd.survey.gps.fixes import to_degrees, to_points
from rdd.survey.gps.track import Route
from rdd.survey.locate.camera import ASSUMED_DEGREES, Patch, fit_cameras
from rdd.survey.locate.coverage import Coverage, seen_spans
from rdd.survey.locate.summaries import describe_recording
from rdd.survey.records import (
    STEP_METRES,
    VISIBILITIES,
    FilmedRoute,
    Observation,
    Span,
    StreetPicture,
    SurveyRun,
    Visibility,
    place_of,
)
from rdd.survey.scan.joining import faces_back, runs_on, side_of
from rdd.survey.scan.log import ScanLog
from rdd.survey.scan.scanning import without_folder
from rdd.survey.settings import is_quick

# A defect is in view for about this far, and scores low while it is distant.
IN_VIEW_METRES = 12


def place_run(
    key: str, footage: Footage, log: ScanLog, spacing: float, camera_height: float | None, added: Sequence[Observation]
) -> SurveyRun:
    """Builds a run from a scan.

    Picture names are relative to the journal. `added` observations are placed again too.
    """
    classes = log.header["search"]["classes"]
    coverage, looks = Coverage(footage.recordings, spacing), log.looks()
    routes = [route for route in coverage.routes if route.metres[-1] >= 1]
    numbers = {route: index for index, route in enumerate(routes)}
    recordings = {recording: index for index, recording in enumerate(footage.recordings)}

    def seen_at(file: Clip | Photo, video_time: float | None, label: int = 0, score: float = 0) -> Observation:
        recording, video_time = footage.recording_of[file], video_time and round(video_time, 3)  # as looks are stored
        time, place = recording.moment(file, video_time)
        seen = Observation(0, classes[label], round(score, 3), recordings[recording], time, video_time=video_time)
        seen.camera = (place.longitude, place.latitude) if place else None
        if (on_route := coverage.find(recording, place)) and on_route[0] in numbers:
            seen.route, seen.metres = numbers[on_route[0]], round(on_route[1], 2)
        return seen

    views: list[list[float]] = [[] for _ in routes]
    for file, video_times in looks.items():
        for view in (seen_at(file, video_time) for video_time in video_times):
            if view.route is not None:
                views[view.route].append(view.metres)

    readings: list[list[tuple[float, float, int]]] = [[] for _ in routes]
    street_pictures, surfaces = {}, list(log.surfaces())
    for file, reading in surfaces:
        view = seen_at(file, reading.video_time)
        if view.route is not None:
            readings[view.route].append((view.metres, reading.cracked_percent, VISIBILITIES.index(reading.visibility)))
        if reading.picture:
            cracked = reading.cracked_percent if reading.visibility is Visibility.GOOD else None
            street_pictures[reading.picture] = StreetPicture(
                reading.picture,
                reading.cracked_picture,
                **place_of(replace(view, source=footage.name(file.path))),
                cracked_percent=cracked,
                visibility=reading.visibility,
            )
    # A scan that an earlier release began has readings for only a part of its footage.
    has_readings = len(surfaces) == sum(len(scan.looks) for scan in log.scans)

    cameras = fit_cameras(footage, log, camera_height) if camera_height else {}
    tracklets, is_mirrored = list(log.tracklets(joined=True)), [faces_back(scan.tracklets) for scan in log.scans]
    serials = {(each.scan, part): n for n, (_, each) in enumerate(tracklets, 1) for part in each.parts or [each.serial]}
    observations, assumed = [], 0
    for serial, (files, tracklet) in enumerate(tracklets, 1):
        best, file = tracklet.best, files[tracklet.best.file]
        seen = seen_at(file, best.video_time, best.label, tracklet.score)
        seen = replace(seen, serial=serial, source=footage.name(file.path), sightings=tracklet.sightings)
        seen.picture, seen.box = tracklet.picture, tuple(round(edge, 5) for edge in best.box)
        seen.beside = [(n, *box) for other, box in tracklet.beside if (n := serials.get((tracklet.scan, other)))]
        seen.frame, seen.picture_box = tracklet.frame, tracklet.picture_box and tuple(tracklet.picture_box)
        seen.side = side_of(tracklet, is_mirrored[tracklet.scan])
        seen.identify(key)
        clear, camera = tracklet.whole or best, cameras.get(footage.recording_of[file])
        patch = camera.measure(clear) if camera else None
        view = seen_at(files[clear.file], clear.video_time) if patch else seen
        if tracklet.first and tracklet.last and runs_on(seen.name):
            ends = [seen_at(files[each.file], each.video_time) for each in (tracklet.first, tracklet.last)]
            seen.span = _span(view, ends, patch, bool(tracklet.parts))
        if camera and patch:
            # A single piece of a crack is measured in its picture, and a joined crack by the distance driven past it.
            length = seen.span[1] - seen.span[0] if seen.span and tracklet.parts else patch.length
            # Through an unknown lens only widths come out right, and a pothole is about as long as it is wide.
            length = patch.width if camera.is_assumed and canonical_name(seen.name) == "D40" else length
            seen.extent, assumed = (round(length, 2), patch.width), assumed + camera.is_assumed
            if view.camera and view.route is not None:
                heading = routes[view.route].heading(view.metres)
                seen.position = _seen_from(view.camera, heading, patch.ahead, patch.right)
                seen.route, seen.metres, seen.right = view.route, round(view.metres + patch.ahead, 2), patch.right
        observations.append(seen)

    notes = []
    if is_quick(spacing) and any(recording.clips for recording in footage.recordings):
        notes.append(
            f"This is a quick survey, with a picture about every {spacing:g} m. It rates the cracking, "
            "but misses many potholes and other single defects."
        )
    if camera_height and (unsized := sum(each.extent is None for each in observations)):
        notes.append(
            f"{unsized} of {len(observations)} defects have no size: "
            "they were too far away, or the horizon could not be found in their recording."
        )
    if assumed:
        notes.append(
            f"{assumed} sizes assume a flat road and a lens that sees {ASSUMED_DEGREES}° across, with the horizon "
            "where the road's lines meet. A pothole is taken to be as long as it is wide."
        )
    for each in added:
        if shown := street_pictures.get(each.frame):
            observations.append(replace(each, **place_of(shown)))
    filmed = [_filmed(route, seen, spacing) for route, seen in zip(routes, views, strict=True)]
    for route, rows in zip(filmed, readings, strict=True) if has_readings else ():
        route.readings = np.array(sorted(rows), np.float32).reshape(-1, 3)
    return SurveyRun(
        key,
        list(classes),
        {scan.model_version: scan.model for scan in log.scans},
        filmed,
        observations,
        _stand_alone([seen_at(*sighting) for sighting in log.weak_sightings()], observations),
        samples=sum(map(len, looks.values())),
        problems=[without_folder(each, footage) for each in footage.unreadable] + list(log.problems().values()),
        recordings=[describe_recording(footage, recording) for recording in footage.recordings],
        notes=notes,
        spacing=spacing,
        camera_height=camera_height,
        street_pictures=list(street_pictures.values()) if has_readings else [],
        has_readings=has_readings,
    )


def _filmed(route: Route, views: list[float], spacing: float) -> FilmedRoute:
    length = round(float(route.metres[-1]), 2)
    return FilmedRoute(route.line(0, length, STEP_METRES), length, seen_spans(sorted(views), length, spacing))


def _span(view: Observation, ends: Sequence[Observation], patch: Patch | None, is_joined: bool) -> Span | None:
    """A crack's start and end, in metres from the `view`'s place. The camera passed it between the two `ends`."""
    half = patch.length / 2 if patch else 0
    if view.route is None:
        return None
    if patch and not is_joined:
        return round(-half, 1), round(half, 1)
    offsets = [each.metres - view.metres for each in ends if each.route == view.route]
    return round(min([*offsets, -half]), 1), round(max([*offsets, half]), 1)


def _seen_from(camera: tuple[float, float], heading: np.ndarray, ahead: float, right: float) -> tuple[float, float]:
    (point,) = to_points(np.array([camera[1]]), np.array([camera[0]]))
    moved = point + ahead * heading + right * np.cross(heading, point / np.linalg.norm(point))
    longitude, latitude = to_degrees(moved[None])[0].tolist()
    return longitude, latitude


def _stand_alone(weak: list[Observation], sure: list[Observation]) -> list[Observation]:
    """One weak observation for each piece of road on which a class was seen only weakly."""
    taken: dict[object, list[float]] = {}
    for seen in sorted(sure, key=lambda seen: seen.metres):
        taken.setdefault((seen.recording, seen.route, seen.name), []).append(seen.metres)
    kept = []
    for seen in sorted((seen for seen in weak if seen.route is not None), key=lambda seen: -seen.score):
        others = taken.setdefault((seen.recording, seen.route, seen.name), [])
        at = bisect_left(others, seen.metres)
        if all(abs(other - seen.metres) > IN_VIEW_METRES for other in others[max(0, at - 1) : at + 1]):
            others.insert(at, seen.metres)
            kept.append(seen)
    return kept
