"""What the detector has seen and found. It is all in files and seconds of playback, so any track can place it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rdd.survey.footage.clips import Clip
from rdd.survey.footage.movement import MotionReading
from rdd.survey.footage.photos import Photo
from rdd.survey.records import Visibility
from rdd.survey.scan.joining import join_cracking
from rdd.survey.scan.journal import Journal
from rdd.survey.scan.tracklet import Tracklet


class SurfaceReading(NamedTuple):
    """Of one look. The rest is known only of a look that gave a street picture."""

    file: int
    video_time: float | None
    cracked_percent: float
    visibility: Visibility
    picture: str = ""
    cracked_picture: str = ""
    vanishing_point: tuple[float, float] | None = None


@dataclass
class Scan:
    """One pass of a model over some `files`. Its tracklets, looks and problems name a file by its index among those."""

    files: list[Clip | Photo]
    model: str
    model_version: str
    tracklets: list[Tracklet] = field(default_factory=list)
    looks: list[tuple[int, float | None]] = field(default_factory=list)
    weak: list[tuple[int, float | None, int, float]] = field(default_factory=list)
    surfaces: list[SurfaceReading] = field(default_factory=list)
    problems: dict[int, str] = field(default_factory=dict)
    resume: dict[str, Any] | None = None
    finished: bool = False


class ScanLog:
    """The journal's scans. It also gives the clips their stored readings of the picture's motion."""

    def __init__(self, journal: Journal, files: Sequence[Clip | Photo]) -> None:
        self.journal, self.files = journal, files
        self._numbers = {file: number for number, file in enumerate(files)}
        self._stored: dict[Clip, int] = {}
        self.scans: list[Scan] = []
        self.header: dict[str, Any] = next(journal.entries())
        for clip in self._clips(files):
            clip.readings.clear()
        for entry in journal.entries():
            self._take(entry)
            for number, readings in entry.get("readings", []):
                for clip in self._clips([files[number]]):
                    clip.readings += (MotionReading(*values) for values in readings)
                    self._stored[clip] = len(clip.readings)

    def begin_scan(self, files: Sequence[Clip | Photo], model: str, model_version: str) -> None:
        self.add({"scan": [self._numbers[file] for file in files], "model": model, "model_version": model_version})

    def add(self, entry: dict[str, Any], watched: Sequence[Clip | Photo] = ()) -> None:
        """Stores an entry, with the new readings of the `watched` files."""
        unstored = {clip: new for clip in self._clips(watched) if (new := clip.readings[self._stored.get(clip, 0) :])}
        self.journal.append(entry | {"readings": [(self._numbers[clip], new) for clip, new in unstored.items()]})
        for clip, new in unstored.items():
            self._stored[clip] = self._stored.get(clip, 0) + len(new)
        self._take(entry)

    def looks(self) -> dict[Clip | Photo, list[float]]:
        """For each file of a finished scan, when in it the detector looked. A photo's one time is 0."""
        times: dict[Clip | Photo, set[float]] = {}
        for scan in filter(lambda scan: scan.finished, self.scans):
            for file in scan.files:
                times.setdefault(file, set())
            for index, video_time in scan.looks:
                times[scan.files[index]].add(video_time or 0)
        return {file: sorted(each) for file, each in times.items()}

    def tracklets(self, joined: bool = False) -> Iterator[tuple[list[Clip | Photo], Tracklet]]:
        """Each with the files that its sightings index, in an order to which later scans only add."""
        for scan in filter(lambda scan: scan.finished, self.scans):
            found = join_cracking(scan.tracklets, self.header["search"]["classes"]) if joined else scan.tracklets
            for tracklet in sorted(found, key=lambda d: (d.best.file, d.best.video_time or 0, d.serial)):
                yield scan.files, tracklet

    def surfaces(self) -> Iterator[tuple[Clip | Photo, SurfaceReading]]:
        for scan in filter(lambda scan: scan.finished, self.scans):
            yield from ((scan.files[reading.file], reading) for reading in scan.surfaces)

    def weak_sightings(self) -> Iterator[tuple[Clip | Photo, float | None, int, float]]:
        """The file, video time, label and score of detections under the threshold."""
        for scan in filter(lambda scan: scan.finished, self.scans):
            yield from ((scan.files[index], time, label, score) for index, time, label, score in scan.weak)

    def problems(self) -> dict[Clip | Photo, str]:
        return {scan.files[index]: problem for scan in self.scans for index, problem in scan.problems.items()}

    def _take(self, entry: dict[str, Any]) -> None:
        if "scan" in entry:
            files = [self.files[number] for number in entry["scan"]]
            self.scans.append(Scan(files, entry["model"], entry["model_version"]))
        elif "tracklets" in entry:
            scan = self.scans[-1]
            scan.tracklets += map(Tracklet.from_dict, entry["tracklets"])
            scan.looks += map(tuple, entry["looks"])
            scan.weak += map(tuple, entry.get("weak", ()))
            for file, video_time, cracked, visibility, *rest in entry.get("surfaces", ()):
                scan.surfaces.append(SurfaceReading(file, video_time, cracked, Visibility(visibility), *rest))
            scan.problems |= dict(entry["problems"])
            scan.resume, scan.finished = entry["resume"], entry["resume"] is None

    @staticmethod
    def _clips(files: Sequence[Clip | Photo]) -> list[Clip]:
        return [file for file in files if isinstance(file, Clip)]
