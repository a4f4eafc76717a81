"""Chooses each recording's source of positions, and says where sources disagree."""

from collections.abc import Sequence

import numpy as np

from rdd.errors import UserError
from rdd.survey.footage.photos import drop_wrong_positions, track_through
from rdd.survey.footage.recordings import NO_TRACK, Recording
from rdd.survey.footage.time_source import TimeSource
from rdd.survey.gps.sources import AGREE_METRES, NamedTrack, join_logs
from rdd.survey.gps.track import DRIFT_METRES, Place, clean_track
from rdd.survey.times import format_distance

GEOTAGS = "the photos' geotags"
# The time zones in use, in hours from UTC.
ZONES = sorted([*range(-12, 15), -9.5, -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 8.75, 9.5, 10.5, 12.75, 13.75])


class ClockError(UserError):
    """The user must say how far off the camera's clock was. `suggested` is an --offset that would fit."""

    def __init__(self, message: str, suggested: float | None = None) -> None:
        super().__init__(message)
        self.suggested = suggested


def place(recording: Recording, given: NamedTrack | None, max_gap: float) -> None:
    _place_by_own_gps(recording, max_gap)
    named = given or _track_beside(recording, max_gap)
    if named and given and recording.span and not given.overlaps(recording.span):
        named = _track_beside(recording, max_gap) or given
    has_own = recording.track.routes or any(photo.place for photo in recording.photos)
    if recording.span is None:
        if named and has_own:
            recording.source_notes.append(f"It has no time, so {named.name} was not used.")
        elif named:
            recording.source_notes.append(f"{recording.files[0].path.name} {_timeless(recording, named)}.")
    elif named and not (has_own and _own_is_better(recording, named)):
        recording.offered = named
        if named.overlaps(recording.span):
            _require_zone(recording, named)
            recording.own_gps_notes = []
        recording.source_notes += named.notes
        if not has_own or named.overlaps(recording.span):
            lay_on_offered_track(recording)


def lay_on_offered_track(recording: Recording, clock_fits: bool = True) -> None:
    named, span = recording.offered, recording.span
    if not (named and span and clock_fits and named.overlaps(span)):
        recording.track, recording.position_source = NO_TRACK, "none"
        return
    recording.track, recording.position_source = named.track, named.name
    for photo in recording.photos:
        own = photo.place and Place(photo.place.longitude, photo.place.latitude)
        photo.place = (None if photo.time is None else named.track.locate(photo.time)) or own


def require_overlap(recordings: Sequence[Recording], given: NamedTrack | None) -> None:
    """Raises before the scan if the given track overlaps none of the footage in time."""
    if not given or any(recording.span and given.overlaps(recording.span) for recording in recordings):
        return
    for recording in recordings:
        path, span = recording.files[0].path, recording.span
        if span and recording.correction is None:
            fitting = [zone for zone in ZONES if given.overlaps((span[0] - 3600 * zone, span[1] - 3600 * zone))]
            by_zone = -3600 * _likeliest(fitting) if fitting and not recording.users_shift else None
            raise ClockError(
                f"{path} and {given.name} do not overlap: by {recording.time_source}, the footage {given.miss(span)}. "
                + (
                    recording.clock_note
                    or "Check that they belong together, then set the time with --start or --offset."
                ),
                recording.suggested_offset or by_zone,
            )
        if not span and recording.track is NO_TRACK:
            raise UserError(f"{path} {_timeless(recording, given)}.")


def _require_zone(recording: Recording, named: NamedTrack) -> None:
    """Raises ClockError if photos without a time zone fit the track in another zone too, and no geotag settles it."""
    guessed = [(p.time, p) for p in recording.photos if p.time and p.time_source is TimeSource.CAMERA_CLOCK_AS_UTC]
    if not guessed or recording.users_shift:
        return
    apart = named.track.distance_from([(time, photo.place) for time, photo in guessed])
    if apart is not None and apart <= AGREE_METRES:
        return
    covered = {zone: sum(named.track.covers(time - 3600 * zone) for time, _ in guessed) for zone in ZONES}
    fitting = [zone for zone in ZONES if covered[zone] >= max(1, 0.9 * covered[0])]
    if others := [zone for zone in fitting if zone]:
        other = _likeliest(others)
        raise ClockError(
            f"{guessed[0][1].path} and the photos beside it state no time zone, and {named.name} fits them in more "
            f"than one: give the camera's zone, with --offset 0 for UTC, --offset {-3600 * other:.0f} for "
            f"UTC{other:+g} and so on.",
            -3600 * other if len(fitting) == 1 else None,
        )


def _likeliest(zones: Sequence[float]) -> float:
    return min(zones, key=lambda zone: (zone % 1 > 0, abs(zone), -zone))


def _timeless(recording: Recording, named: NamedTrack) -> str:
    if recording.photos:
        return f"does not say when it was taken, so {named.name} cannot place it: use the camera's originals"
    cause = recording.clips[0].timeless
    remedy = f"{'add that, or ' * bool(cause)}survey it on its own, with the time of its first frame as --start"
    return f"{cause or 'does not say when it was taken'}, so {named.name} cannot place it: {remedy}"


def _place_by_own_gps(recording: Recording, max_gap: float) -> None:
    if dropped := drop_wrong_positions(recording.photos):
        recording.source_notes.append(
            f"The positions of {dropped} photos were dropped, because they were stale or jumped."
        )
    if any(photo.place for photo in recording.photos):
        recording.track, recording.position_source = track_through(recording.photos), GEOTAGS
    elif sources := list(dict.fromkeys(clip.gps_source for clip in recording.clips if clip.gps_source)):
        rows = [
            (clip.clock(fix.video_time), fix.latitude, fix.longitude) for clip in recording.clips for fix in clip.fixes
        ]
        recording.track, recording.own_gps_notes = clean_track(rows, max_gap)
        source = sources[0] + f" and {len(sources) - 1} more" * (len(sources) > 1)
        recording.position_source = source if recording.track.routes else f"none: {source} has no lock"


def _track_beside(recording: Recording, max_gap: float) -> NamedTrack | None:
    logs = [clip.log for clip in recording.clips if clip.log]
    try:
        return join_logs(logs, max_gap) if logs else None
    except UserError as error:
        recording.source_notes.append(str(error))
        return None


def _own_is_better(recording: Recording, named: NamedTrack) -> bool:
    """Whether to prefer the footage's own GPS. It wins a disagreement, unless it is stuck, since it needs no clock."""
    own = [(photo.time, photo.place) for photo in recording.photos if photo.time is not None and photo.place]
    waypoints = own if recording.photos else recording.track.waypoints()
    apart = named.track.distance_from(waypoints)
    if apart is None:
        return False
    if apart <= AGREE_METRES:
        start, end = recording.span or (0, 0)
        return not own and named.track.seconds_covered(start, end) < 0.9 * recording.track.seconds_covered(start, end)
    theirs = [named.track.locate(time) for time, _ in waypoints]
    source, distance = recording.position_source, format_distance(apart)
    if _reach([place for _, place in waypoints]) < DRIFT_METRES < AGREE_METRES < _reach(theirs):
        recording.source_notes.append(f"{named.name} was used: it moves, while the footage's own GPS is stuck.")
        return False
    recording.source_notes.append(
        f"{named.name} was not used: it disagrees with {source} by {distance}. "
        "Check that it is from this drive, and check the camera's clock (--offset)."
    )
    return True


def _reach(places: Sequence[Place | None]) -> float:
    known = [place for place in places if place]
    return float(np.max([known[0].straight_to(place) for place in known], initial=0))
