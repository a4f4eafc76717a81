"""The user's files, sorted into unbroken drives."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from rdd.survey.footage.clips import JOIN_SECONDS, Clip
from rdd.survey.footage.photos import Photo
from rdd.survey.gps.fixes import Fixes
from rdd.survey.gps.sources import NamedTrack
from rdd.survey.gps.track import Place, Track
from rdd.survey.times import format_duration

NO_TRACK = Track(Fixes.from_rows([]), 1)


@dataclass(eq=False)
class Recording:
    """One unbroken drive: video files that follow each other, or the photos of one folder.

    Video without its own GPS is placed on the `offered` track by its clock, to which `correction` seconds were added.
    In the `frozen` spans of time, the track stands still but the picture moves. `users_shift` is the option by which
    the user moved its time, and the seconds. `clock_doubt` means that the picture's motion does not confirm the clock;
    `suggested_offset` is then the best guess for --offset, if any.
    """

    clips: list[Clip] = field(default_factory=list)
    photos: list[Photo] = field(default_factory=list)
    track: Track = NO_TRACK
    position_source: str = "none"
    offered: NamedTrack | None = None
    correction: float | None = None
    users_shift: tuple[str, float] | None = None
    frozen: list[tuple[float, float]] = field(default_factory=list)
    source_notes: list[str] = field(default_factory=list)
    own_gps_notes: list[str] = field(default_factory=list)
    clock_note: str = ""
    clock_doubt: bool = False
    suggested_offset: float | None = None

    @property
    def files(self) -> list[Clip | Photo]:
        return [*self.clips, *self.photos]

    @property
    def span(self) -> tuple[float, float] | None:
        """When it starts and ends, if that is known."""
        times = [time for clip in self.clips if clip.time_source for time in (clip.start, clip.end)]
        times += [photo.time for photo in self.photos if photo.time is not None]
        return (min(times), max(times)) if times else None

    @property
    def time_source(self) -> str:
        """Where its time comes from, in words."""
        kinds = dict.fromkeys(file.time_source for file in self.files)
        sources = "; ".join(kind.value if kind else "unknown" for kind in kinds)
        if self.users_shift:
            return f"{self.users_shift[0]} ({self.users_shift[1]:+.1f} s from {sources})"
        return sources if self.correction is None else f"the picture's motion ({self.correction:+.1f} s from {sources})"

    @property
    def notes(self) -> list[str]:
        notes = [note for clip in self.clips for note in clip.notes] + self.own_gps_notes + self.source_notes
        if self.offered and self.span and not self.offered.overlaps(self.span):
            notes.append(f"{self.offered.name} was not used: the footage {self.offered.miss(self.span)}.")
        notes += [self.clock_note] if self.clock_note else []
        return list(dict.fromkeys(notes + self._notes_on_missing_positions()))

    def locate(self, time: float) -> Place | None:
        return None if any(start <= time <= end for start, end in self.frozen) else self.track.locate(time)

    def moment(self, file: Clip | Photo, video_time: float | None) -> tuple[float | None, Place | None]:
        """When and where one of its pictures was taken."""
        if isinstance(file, Photo):
            return file.time, file.place
        time = file.clock(video_time or 0)
        return time if file.time_source else None, self.locate(time)

    def _notes_on_missing_positions(self) -> list[str]:
        if self.photos:
            missing = sum(photo.place is None for photo in self.photos)
            return [f"{missing} of {len(self.photos)} photos have no position."] if missing else []
        start, end = self.clips[0].start, self.clips[-1].end
        frozen = sum(min(last, end) - max(first, start) for first, last in self.frozen)
        unknown = end - start - self.track.seconds_covered(start, end) + frozen
        notes = []
        if unknown > 1:
            notes.append(f"{format_duration(unknown)} of {format_duration(end - start)} have no position.")
        if self.frozen:
            notes.append(
                f"The GPS stands still for {format_duration(frozen)} while the picture moves: "
                "the GPS froze, or the clock is wrong. To place that part, give another --track, or --offset."
            )
        return notes


@dataclass(frozen=True)
class Footage:
    """`unreadable` has a message for each of the `paths` that is in no recording."""

    paths: list[Path]
    recordings: list[Recording]
    unreadable: list[str]
    given_track: NamedTrack | None

    @cached_property
    def files(self) -> list[Clip | Photo]:
        """The files, in an order that does not depend on clocks or tracks, so that their numbers can be stored."""
        by_path = {file.path: file for file in self.recording_of}
        return [by_path[path] for path in self.paths if path in by_path]

    @cached_property
    def numbers(self) -> dict[Clip | Photo, int]:
        return {file: number for number, file in enumerate(self.files)}

    @cached_property
    def recording_of(self) -> dict[Clip | Photo, Recording]:
        return {file: recording for recording in self.recordings for file in recording.files}

    @cached_property
    def _shared_depths(self) -> dict[str, int]:
        """For each of Windows' drives, how many parts of the path all of its files share."""
        folders: dict[str, list[tuple[str, ...]]] = {}
        for path in map(Path, map(os.path.abspath, self.paths)):
            folders.setdefault(path.drive, []).append(path.parent.parts)
        levels = {drive: zip(*parts, strict=False) for drive, parts in folders.items()}
        return {drive: len(list(takewhile(lambda names: len(set(names)) == 1, each))) for drive, each in levels.items()}

    def name(self, path: Path) -> str:
        """A file's name in the results.

        The shared start of the paths is dropped, to keep the user's folders private.
        """
        path = Path(os.path.abspath(path))
        drive = [Path(path.drive.strip(":\\")).name] if len(self._shared_depths) > 1 else []
        return os.fsencode("/".join([*drive, *path.parts[self._shared_depths[path.drive] :]])).decode(errors="replace")


def join_clips(clips: Sequence[Clip]) -> list[Recording]:
    """Clips of one camera that meet in time, and chapters, are one recording."""
    recordings: list[Recording] = []
    open_ends: dict[object, list[Recording]] = {}
    for clip in sorted(clips, key=lambda clip: clip.start):
        same_camera = open_ends.setdefault(clip.camera, [])
        if before := [recording for recording in same_camera if _continues(recording.clips[-1], clip)]:
            # If two cameras' names differ only in a digit, the most similar name is from the same camera.
            max(before, key=lambda recording: _likeness(recording.clips[-1], clip)).clips.append(clip)
        else:
            recordings.append(Recording([clip]))
            same_camera.append(recordings[-1])
    return recordings


def _continues(before: Clip, clip: Clip) -> bool:
    if clip.follows is before and not clip.time_source:
        return True
    meet = abs(clip.start - before.end) <= min(JOIN_SECONDS, 0.6 * before.seconds)
    return meet and bool(before.time_source and clip.time_source)


def _likeness(first: Clip, second: Clip) -> int:
    return sum(a == b for a, b in zip(first.path.name, second.path.name, strict=False))
