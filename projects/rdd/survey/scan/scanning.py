"""Runs the detector over the frames that it has not seen, and keeps the log."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import accumulate, groupby
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from rdd.detections import Detections
from rdd.survey.footage.clips import Clip
from rdd.survey.footage.photos import Photo
from rdd.survey.footage.recordings import Footage, Recording
from rdd.survey.footage.syncing import set_clocks, watch_ahead
from rdd.survey.records import fingerprint
from rdd.survey.scan.finder import DefectFinder
from rdd.survey.scan.horizon import find_vanishing_point
from rdd.survey.scan.identity import model_fingerprint
from rdd.survey.scan.log import ScanLog, SurfaceReading
from rdd.survey.scan.pictures import STREET_METRES, PictureWriter
from rdd.survey.scan.sampling import Bookmark, Sample, Sampler
from rdd.survey.scan.surface import in_whole_picture, on_road, read_surface, sky_and_bonnet
from rdd.survey.scan.tracking import Tracker
from rdd.survey.scan.tracklet import Sighting, Tracklet
from rdd.survey.settings import SurveySettings, is_quick

PHOTO_SECONDS = 0.5  # the video that takes as long as a photo
SAMPLES_PER_ENTRY = 25
SAMPLES_AHEAD = 3
# The road's direction is the median of this many vanishing points, one from each street picture.
LEADS = 9
# Frames that were chosen by another clock or track are good enough, unless they skip this much road.
SKIPPED_METRES = 10
SKIPPED_SHARE = 0.05
# Takes a defect's class, and its longitude and latitude.
OnFound = Callable[[str, tuple[float, float] | None], object]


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


def without_folder(problem: str, footage: Footage) -> str:
    """A message names a file as the user typed it, which a survey that is passed on should not."""
    path = next((path for path in footage.paths if problem.startswith(str(path))), None)
    return footage.name(path) + problem.removeprefix(str(path)) if path else problem


def scan_footage(
    log: ScanLog,
    footage: Footage,
    detector: DefectFinder,
    settings: SurveySettings,
    on_placed: Callable[[Footage], object],
    on_progress: Callable[[float], object],
    on_found: OnFound,
) -> None:
    """Goes on from what the log holds, until the detector has seen all that the clocks and tracks call for."""
    work = [file.duration if isinstance(file, Clip) else PHOTO_SECONDS for file in footage.recording_of]
    work_before = dict(zip(footage.recording_of, accumulate(work, initial=0), strict=False))
    total, model = sum(work) or 1, model_fingerprint(detector)

    def finish_scan() -> None:
        for file, video_time in _scan(log, footage, detector, settings, on_found):
            on_progress((work_before[file] + video_time) / total)

    watch_ahead(footage, lambda: log.add({}, footage.files), is_quick(settings.spacing))
    set_clocks(footage)
    on_placed(footage)
    if log.scans and not log.scans[-1].finished:
        finish_scan()
    # A scan shows the rest of the picture's motion. That may set a clock anew, and call for more frames.
    same_model = not log.scans or log.scans[0].model_version == model
    for choose in (_unseen, _skipped) if same_model else (_unseen,):
        for files in choose(footage, log, settings):
            log.begin_scan(files, detector.name, model)
            finish_scan()
        set_clocks(footage)
        on_placed(footage)


def _unseen(footage: Footage, log: ScanLog, settings: SurveySettings) -> Iterator[list[Clip | Photo]]:
    looks = log.looks()
    for recording in footage.recordings:
        if files := [file for file in recording.files if file not in looks]:
            yield files


def _skipped(footage: Footage, log: ScanLog, settings: SurveySettings) -> Iterator[list[Clip | Photo]]:
    looks, damaged = log.looks(), log.problems()
    for item in footage.recordings:
        if any(clip not in damaged and skipped_road(item, clip, looks[clip], settings.spacing) for clip in item.clips):
            yield item.files


def _scan(
    log: ScanLog, footage: Footage, detector: DefectFinder, settings: SurveySettings, on_found: OnFound
) -> Iterator[tuple[Clip | Photo, float]]:
    """Takes the log's last scan to its end. Yields the file and video time of each sample that is done."""

    def off_road(pixels: np.ndarray) -> tuple[float, float]:
        (found,) = detector.predict_surface([pixels])
        assert found.surface
        return sky_and_bonnet(found.surface)

    def take(tracklets: list[Tracklet]) -> None:
        passed.extend(tracklets)
        for best in (tracklet.best for tracklet in tracklets):
            _, place = recording.moment(this.files[best.file], best.video_time)
            on_found(detector.classes[best.label], (place.longitude, place.latitude) if place else None)

    def store(resume: dict[str, Any] | None) -> None:
        problems = [(index, without_folder(problem, footage)) for index, problem in sampler.problems]
        entry = {"tracklets": list(map(asdict, passed)), "looks": looks, "problems": problems, "resume": resume}
        writer.wait()
        log.add(entry | {"weak": weak, "surfaces": surfaces}, this.files)
        surfaces.clear()
        weak.clear()
        passed.clear()
        looks.clear()

    this, seen = log.scans[-1], log.looks()
    recording = replace(
        footage.recording_of[this.files[0]],
        clips=[file for file in this.files if isinstance(file, Clip)],
        photos=[file for file in this.files if isinstance(file, Photo)],
    )
    long_side = None if detector.full_frames else detector.img_size
    earlier = dict(enumerate(seen.get(file, []) for file in this.files))
    sampler = Sampler(
        recording, settings.spacing, long_side, earlier, detector.decoders, off_road if detector.road_only else None
    )
    salt = fingerprint([log.header, len(log.scans)])
    writer = PictureWriter(log.journal.folder, salt, settings.whole_frames, settings.blur)
    tracker = Tracker(len(log.scans) - 1, writer.write_defect)

    passed: list[Tracklet] = []
    looks: list[tuple[int, float | None]] = []
    weak: list[tuple[int, float | None, int, float]] = []
    surfaces: list[SurfaceReading] = []
    leads = deque((each.vanishing_point[0] for each in this.surfaces if each.vanishing_point), LEADS)
    counted = _best_sightings(log)
    start = Bookmark(**this.resume["bookmark"]) if this.resume else Bookmark()
    with writer, _reading_ahead(sampler, start) as samples:
        if this.resume and (last := next(samples, None)):
            tracker.restore(this.resume["tracker"], last)
        for sample, detections in _detect(samples, detector):
            file, video_time = this.files[sample.file], sample.video_time and round(sample.video_time, 3)
            if detections is None:
                take(tracker.update(sample, _as_detections(counted.get((file, video_time), [])), counted=True))
            else:
                scores = np.ones(len(detections)) if detections.scores is None else detections.scores
                sure = scores >= detector.score_thr
                driven = tracker.metres if looks or this.looks else -STREET_METRES
                take(tracker.update(sample, detections[sure]))
                is_due = (driven + 1) // STREET_METRES < (tracker.metres + 1) // STREET_METRES
                surfaces.append(_read(sample, writer if is_due else None, leads))
                for label in np.unique(detections.labels[~sure]).tolist():
                    score = float(scores[~sure & (detections.labels == label)].max())
                    weak.append((sample.file, video_time, label, round(score, 3)))
                looks.append((sample.file, video_time))
            if len(looks) == SAMPLES_PER_ENTRY:
                store(
                    {
                        "bookmark": asdict(Bookmark(sample.file, sample.video_time, sample.cut)),
                        "tracker": tracker.state(),
                    }
                )
            yield file, video_time or 0
        take(tracker.finish())
        store(None)


def _read(sample: Sample, writer: PictureWriter | None, leads: deque[float]) -> SurfaceReading:
    """With a `writer`, it keeps a street picture, and adds to the `leads`."""
    assert sample.surface
    grey, video_time = sample.approach[-1], sample.video_time and round(sample.video_time, 3)
    if point := find_vanishing_point(sample.surface, grey) if writer else None:
        leads.append(point[0])
    cracked, visibility = read_surface(sample.surface, grey, median(leads or [0]))
    picture, cracked_picture = writer.write_street(sample) if writer else ("", "")
    return SurfaceReading(sample.file, video_time, cracked, visibility, picture, cracked_picture, point)


def _best_sightings(log: ScanLog) -> dict[tuple[Clip | Photo, float | None], list[Sighting]]:
    """By file and time. They replace the detector on frames that it has seen, so that no defect is counted twice."""
    sightings: dict[tuple[Clip | Photo, float | None], list[Sighting]] = {}
    for files, best in ((files, tracklet.best) for files, tracklet in log.tracklets()):
        sightings.setdefault((files[best.file], round(best.video_time or 0, 3)), []).append(best)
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
            for detections in detector.predict_all(sources(run)):
                yield _in_whole_picture(waiting.popleft(), detections)


def _in_whole_picture(sample: Sample, detections: Detections) -> tuple[Sample, Detections]:
    """The sample gets its surface, and boxes that are not on the road are dropped."""
    detections = replace(detections, boxes=detections.boxes + np.array([0, sample.cut[0]] * 2, np.float32))
    assert detections.surface
    surface = in_whole_picture(detections.surface, *(rows / sample.size[1] for rows in sample.cut))
    return replace(sample, surface=surface), on_road(detections, surface, sample.size)
