"""Runs the detector over a recording, and keeps the journal."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from rdd.detections import Detections
from rdd.io.images import Picture
from rdd.survey.defects.defect import Defect, write_picture
from rdd.survey.defects.sampling import Bookmark, Sample, sample_recording
from rdd.survey.defects.tracking import Tracker
from rdd.survey.footage.recordings import Recording
from rdd.survey.journal import Journal
from rdd.survey.settings import SurveySettings

SAMPLES_PER_ENTRY = 25


@dataclass(frozen=True)
class DefectFinder:
    """`predict` yields one result for each BGR array, in order, and may read ahead.

    `name` is shown in the report, and `version` changes whenever the results would.
    """

    predict: Callable[[Iterable[np.ndarray]], Iterable[Detections]]
    classes: tuple[str, ...]
    img_size: int
    name: str
    version: str = ""


@dataclass
class ScanRecord:
    """What a recording has shown so far. `views` has each sample's route (None without one) and metres along it."""

    defects: list[Defect] = field(default_factory=list)
    views: list[tuple[int | None, float]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    resume: dict[str, Any] | None = None
    finished: bool = False

    def add(self, entry: dict[str, Any]) -> None:
        self.defects += map(Defect.from_dict, entry["defects"])
        self.views += map(tuple, entry["views"])
        self.problems = list(dict.fromkeys(self.problems + entry["problems"]))
        self.resume, self.finished = entry["resume"], entry["resume"] is None


def read_findings(journal: Journal, recordings: int) -> list[ScanRecord]:
    findings = [ScanRecord() for _ in range(recordings)]
    for entry in journal.entries():
        if "recording" in entry:
            findings[entry["recording"]].add(entry)
    return findings


def scan(
    index: int,
    recording: Recording,
    findings: ScanRecord,
    detector: DefectFinder,
    settings: SurveySettings,
    journal: Journal,
) -> Iterator[Sample]:
    """Goes on from `findings` and adds to them. Yields each sample when it is done."""

    def save_picture(defect: Defect, picture: Picture) -> None:
        write_picture(journal.out, defect, picture, detector.classes, settings.whole_frames)

    def record(resume: dict[str, Any] | None) -> None:
        entry = {"recording": index, "defects": list(map(asdict, passed)), "views": views, "resume": resume}
        entry["problems"] = [problem for problem in problems if problem not in findings.problems]
        journal.append(entry)
        findings.add(entry)
        passed.clear()
        views.clear()

    passed: list[Defect] = []
    views: list[tuple[int | None, float]] = []
    problems: list[str] = []
    tracker = Tracker(index, save_picture)
    start = Bookmark(**findings.resume["bookmark"]) if findings.resume else Bookmark()
    samples = sample_recording(recording, settings.spacing, detector.img_size, start, problems)
    if findings.resume and (last := next(samples, None)):
        tracker.restore(findings.resume["tracker"], last)
    for sample, detections in _detect(samples, detector):
        passed += tracker.update(sample, detections)
        views.append((sample.place.route, round(sample.place.metres, 2)) if sample.place else (None, 0))
        if len(views) == SAMPLES_PER_ENTRY:
            record({"bookmark": asdict(Bookmark(sample.file, sample.video_time)), "tracker": tracker.state()})
        yield sample
    passed += tracker.finish()
    record(None)


def _detect(samples: Iterator[Sample], detector: DefectFinder) -> Iterator[tuple[Sample, Detections]]:
    waiting: deque[Sample] = deque()

    def pixels() -> Iterator[np.ndarray]:
        for sample in samples:
            waiting.append(sample)
            yield sample.pixels

    for detections in detector.predict(pixels()):
        yield waiting.popleft(), detections
