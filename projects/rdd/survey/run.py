"""A whole survey: from the user's files to the folder of results."""

from collections.abc import Callable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

from rdd.survey.defects.finder import DefectFinder
from rdd.survey.defects.record import SurveyRecord
from rdd.survey.defects.scan import scan, skipped_road
from rdd.survey.folder.combining import SurveyContext, combine, held_findings
from rdd.survey.folder.identity import FORMAT, MODEL, identify, model_fingerprint, require_same_survey
from rdd.survey.folder.migration import migrate
from rdd.survey.footage.clips import Clip
from rdd.survey.footage.photos import Photo
from rdd.survey.footage.recordings import Footage
from rdd.survey.footage.syncing import set_clocks, watch_ahead
from rdd.survey.journal import Journal, open_journal
from rdd.survey.publish import RESULTS, publish
from rdd.survey.report.render import describe_recording
from rdd.survey.report.results import SurveyResults
from rdd.survey.roads.gathering import gather
from rdd.survey.settings import SurveySettings

PHOTO_SECONDS = 0.5  # the video that takes as long as a photo


def run_survey(
    footage: Footage,
    detector: DefectFinder,
    out: Path,
    settings: SurveySettings,
    on_placed: Callable[[], object] = lambda: None,
    on_progress: Callable[[float], object] = lambda share: None,
    context: SurveyContext | None = None,
) -> SurveyResults:
    """Goes on from what `out` holds of the same survey.

    `on_placed` is called whenever the footage has been placed anew, and `on_progress` with the share that is done.
    """
    work = [file.duration if isinstance(file, Clip) else PHOTO_SECONDS for file in footage.recording_of]
    work_before = dict(zip(footage.recording_of, accumulate(work, initial=0), strict=False))
    total = sum(work) or 1
    context = context or SurveyContext()

    def search() -> None:
        for file, video_time in scan(record, footage, detector, settings):
            on_progress((work_before[file] + video_time) / total)

    with open_journal(out, RESULTS) as journal:
        header = _claim(journal, footage, detector, settings)
        held = held_findings(journal, context, header["key"])
        record = SurveyRecord(journal, footage.files)
        watch_ahead(footage, lambda: record.add({}, footage.files))
        set_clocks(footage)
        on_placed()
        if record.scans and not record.scans[-1].finished:
            search()
        # A scan shows the rest of the picture's motion. That may set a clock anew, and call for more frames.
        for choose in (_unseen, _skipped) if header[MODEL] == model_fingerprint(detector) else (_unseen,):
            for files in choose(footage, record, settings):
                record.begin_scan(files, detector.name, model_fingerprint(detector))
                search()
            set_clocks(footage)
            on_placed()

        drive = gather(footage, record, detector.classes, settings)
        drive.recordings = [describe_recording(footage, recording) for recording in footage.recordings]
        return publish(journal, combine(journal, context, drive, held, settings.stretch_length))


def merge_surveys(context: SurveyContext, out: Path, settings: SurveySettings) -> SurveyResults:
    """A survey that is made of others alone."""
    with open_journal(out, RESULTS) as journal:
        held = held_findings(journal, context, None)
        if not next(journal.entries(), None):
            journal.append({"format": FORMAT})
        return publish(journal, combine(journal, context, None, held, settings.stretch_length))


def _claim(journal: Journal, footage: Footage, detector: DefectFinder, settings: SurveySettings) -> dict[str, Any]:
    """The folder's header, if it is this survey's. One in which nothing was searched yet is free for any."""
    identity = identify(footage, detector, settings)
    if not any("defects" in entry for entry in journal.entries()):
        journal.rewrite([identity, *(entry for entry in journal.entries() if "written" in entry)])
    elif "format" not in next(journal.entries()):
        migrate(journal, identity, footage, detector, settings)
    header = next(journal.entries())
    require_same_survey(journal, header, identity)
    return header


def _unseen(footage: Footage, record: SurveyRecord, settings: SurveySettings) -> Iterator[list[Clip | Photo]]:
    looks = record.looks()
    for recording in footage.recordings:
        if files := [file for file in recording.files if file not in looks]:
            yield files


def _skipped(footage: Footage, record: SurveyRecord, settings: SurveySettings) -> Iterator[list[Clip | Photo]]:
    looks, damaged = record.looks(), record.problems()
    for item in footage.recordings:
        if any(clip not in damaged and skipped_road(item, clip, looks[clip], settings.spacing) for clip in item.clips):
            yield item.files
