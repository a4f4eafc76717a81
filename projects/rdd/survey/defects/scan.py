"""Runs the detector over the frames that it has not seen, and keeps the record."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from rdd.detections import Detections
from rdd.io.images import Picture
from rdd.survey.defects.defect import Defect, Sighting, write_picture
from rdd.survey.defects.finder import DefectFinder
from rdd.survey.defects.record import SurveyRecord
from rdd.survey.defects.sampling import Bookmark, Sample, Sampler
from rdd.survey.defects.tracking import Tracker
from rdd.survey.footage.clips import Clip
from rdd.survey.footage.photos import Photo
from rdd.survey.footage.recordings import Footage, Recording
from rdd.survey.settings import SurveySettings

SAMPLES_PER_ENTRY = 25
SAMPLES_AHEAD = 3
# Frames that were chosen by another clock or track are good enough, unless they skip this much road.
SKIPPED_METRES = 10
SKIPPED_SHARE = 0.05


def skipped_road(recording: Recording, clip: Clip, looks: Sequence[float], spacing: float) -> bool:
    """Whether, by the present track, the frames that were seen are too far apart."""
    video_times = np.array([0, *looks, clip.duration])
    times = [clip.clock(video_time) for video_time in video_times]
    steps = np.diff([recording.track.progress(time) for time in times])
    placed = [recording.track.covers(time) for time in times[1:]]
    has_more_frames = np.diff(video_times) > 2.5 / (clip.frame_rate or 30)
    wide = steps[(steps > 2 * spacing + 0.5) & has_more_frames & placed]
    return bool(
        wide.sum() > max(SKIPPED_METRES, SKIPPED_SHARE * steps.sum()) or (wide > spacing + SKIPPED_METRES).any()
    )


def scan(
    record: SurveyRecord, footage: Footage, detector: DefectFinder, settings: SurveySettings
) -> Iterator[tuple[Clip | Photo, float]]:
    """Takes the record's last scan to its end. Yields the file and video time of each sample that is done."""

    def save_picture(defect: Defect, picture: Picture) -> None:
        write_picture(record.journal.out, defect, picture, detector.classes, settings.whole_frames)

    def store(resume: dict[str, Any] | None) -> None:
        entry = {"defects": list(map(asdict, passed)), "looks": looks, "problems": sampler.problems, "resume": resume}
        record.add(entry | {"weak": weak}, this.files)
        weak.clear()
        passed.clear()
        looks.clear()

    this, seen = record.scans[-1], record.looks()
    recording = replace(
        footage.recording_of[this.files[0]],
        clips=[file for file in this.files if isinstance(file, Clip)],
        photos=[file for file in this.files if isinstance(file, Photo)],
    )
    long_side = None if detector.full_frames else detector.img_size
    earlier = dict(enumerate(seen.get(file, []) for file in this.files))
    sampler = Sampler(recording, settings.spacing, long_side, earlier, detector.gpu, detector.road_only)
    tracker = Tracker(len(record.scans) - 1, save_picture)

    passed: list[Defect] = []
    looks: list[tuple[int, float | None]] = []
    weak: list[tuple[int, float | None, int, float]] = []
    counted = _best_sightings(record)
    with _reading_ahead(sampler, Bookmark(**this.resume["bookmark"]) if this.resume else Bookmark()) as samples:
        if this.resume and (last := next(samples, None)):
            tracker.restore(this.resume["tracker"], last)
        for sample, detections in _detect(samples, detector):
            file, video_time = this.files[sample.file], sample.video_time and round(sample.video_time, 3)
            if detections is None:
                passed += tracker.update(sample, _as_detections(counted.get((file, video_time), [])), counted=True)
            else:
                scores = np.ones(len(detections)) if detections.scores is None else detections.scores
                sure = scores >= detector.score_thr
                passed += tracker.update(sample, detections[sure])
                for label in np.unique(detections.labels[~sure]).tolist():
                    score = float(scores[~sure & (detections.labels == label)].max())
                    weak.append((sample.file, video_time, label, round(score, 3)))
                looks.append((sample.file, video_time))
            if len(looks) == SAMPLES_PER_ENTRY:
                store({"bookmark": asdict(Bookmark(sample.file, sample.video_time)), "tracker": tracker.state()})
            yield file, video_time or 0
    passed += tracker.finish()
    store(None)


def _best_sightings(record: SurveyRecord) -> dict[tuple[Clip | Photo, float | None], list[Sighting]]:
    """They stand in for the detector on the frames that it has seen, so that no defect is counted again."""
    sightings: dict[tuple[Clip | Photo, float | None], list[Sighting]] = {}
    for files, defect in record.defects():
        sightings.setdefault((files[defect.best.file], round(defect.best.video_time or 0, 3)), []).append(defect.best)
    return sightings


def _as_detections(sightings: Sequence[Sighting]) -> Detections:
    boxes = np.reshape([sighting.box for sighting in sightings], (-1, 4))
    return Detections(boxes, np.array([sighting.label for sighting in sightings], int), None, ())


@contextmanager
def _reading_ahead(sampler: Sampler, start: Bookmark) -> Iterator[Iterator[Sample]]:
    """In a thread, so that the decoder does not wait while defects are followed."""

    def arriving() -> Iterator[Sample]:
        coming = deque(pool.submit(lambda: next(samples, None)) for _ in range(SAMPLES_AHEAD))
        while sample := coming.popleft().result():
            coming.append(pool.submit(lambda: next(samples, None)))
            yield sample

    samples, pool = sampler.samples(start), ThreadPoolExecutor(1)
    try:
        yield arriving()
    finally:
        sampler.stop.set()
        pool.shutdown(cancel_futures=True)


def _detect(samples: Iterator[Sample], detector: DefectFinder) -> Iterator[tuple[Sample, Detections | None]]:
    waiting: deque[Sample] = deque()

    def sources(run: Iterator[Sample]) -> Iterator[np.ndarray | Path]:
        for sample in run:
            assert sample.source is not None
            waiting.append(sample)
            yield sample.source

    for seen, run in groupby(samples, lambda sample: sample.source is None):
        if seen:
            yield from ((sample, None) for sample in run)
        else:
            for detections in detector.predict(sources(run)):
                sample = waiting.popleft()
                yield sample, replace(detections, boxes=detections.boxes + np.array([0, sample.top] * 2, np.float32))
