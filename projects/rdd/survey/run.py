"""A whole survey: from the user's files to the folder of results."""

from collections.abc import Callable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

from rdd.survey.defects.defect import PICTURES
from rdd.survey.defects.finder import DefectFinder
from rdd.survey.defects.record import SurveyRecord
from rdd.survey.defects.scan import scan, skipped_road
from rdd.survey.folder.identity import MODEL, identify, model_fingerprint, require_same_survey
from rdd.survey.folder.migration import migrate
from rdd.survey.footage.clips import Clip
from rdd.survey.footage.photos import Photo
from rdd.survey.footage.recordings import Footage
from rdd.survey.footage.syncing import set_clocks, watch_ahead
from rdd.survey.journal import Journal, open_journal
from rdd.survey.report.render import render_report
from rdd.survey.report.results import SurveyResults, compile_results, csv_lines, geojson
from rdd.survey.settings import SurveySettings

REPORT = "report.html"
RESULTS = (REPORT, "defects.geojson", "stretches.geojson", "defects.csv", PICTURES)
PHOTO_SECONDS = 0.5  # the video that takes as long as a photo


def run_survey(
    footage: Footage,
    detector: DefectFinder,
    out: Path,
    settings: SurveySettings,
    on_placed: Callable[[], object] = lambda: None,
    on_progress: Callable[[float], object] = lambda share: None,
) -> SurveyResults:
    """Goes on from what `out` holds of the same survey.

    `on_placed` is called whenever the footage has been placed anew, and `on_progress` with the share that is done.
    """
    work = [file.duration if isinstance(file, Clip) else PHOTO_SECONDS for file in footage.recording_of]
    work_before = dict(zip(footage.recording_of, accumulate(work, initial=0), strict=False))
    total = sum(work) or 1

    def search() -> None:
        for file, video_time in scan(record, footage, detector, settings):
            on_progress((work_before[file] + video_time) / total)

    with open_journal(out, RESULTS) as journal:
        header = _claim(journal, footage, detector, settings)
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

        results = compile_results(footage, record, detector.classes, settings)
        journal.write_results(
            {
                "defects.geojson": geojson(results.defects),
                "stretches.geojson": geojson(results.stretches),
                "defects.csv": "".join(csv_lines(results.defects)),
                REPORT: render_report(header["key"], footage, results, settings),
            }
        )
    return results


def _claim(journal: Journal, footage: Footage, detector: DefectFinder, settings: SurveySettings) -> dict[str, Any]:
    """The folder's header, if it is this survey's. One in which nothing was searched yet is free for any."""
    identity = identify(footage, detector, settings)
    if not any("defects" in entry for entry in journal.entries()):
        journal.rewrite([identity])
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
