"""A whole survey: from the user's files to the folder of results."""

from collections.abc import Callable
from itertools import accumulate
from pathlib import Path

from rdd.survey.defects.defect import PICTURES
from rdd.survey.defects.scan import DefectFinder, read_findings, scan
from rdd.survey.footage.recordings import Footage, Recording
from rdd.survey.journal import fingerprint, open_journal
from rdd.survey.report.render import render_report
from rdd.survey.report.results import SurveyResults, compile_results, csv_lines, geojson
from rdd.survey.settings import SurveySettings

REPORT = "report.html"
RESULTS = (REPORT, "defects.geojson", "stretches.geojson", "defects.csv", PICTURES)


def run_survey(
    footage: Footage,
    detector: DefectFinder,
    out: Path,
    settings: SurveySettings,
    on_progress: Callable[[float], object] = lambda share: None,
) -> SurveyResults:
    """Goes on from what `out` holds of the same survey. `on_progress` is told the share that is done."""
    identity = _identity(footage, detector, settings)
    with open_journal(out, identity, RESULTS) as journal:
        findings = read_findings(journal, len(footage.recordings))
        work = [_work(recording) for recording in footage.recordings]
        total, done = sum(ends[-1] for ends in work) or 1, 0.0
        for index, (recording, found) in enumerate(zip(footage.recordings, findings, strict=True)):
            if not found.finished:
                for sample in scan(index, recording, found, detector, settings, journal):
                    on_progress((done + work[index][sample.file] + (sample.video_time or 0)) / total)
            done += work[index][-1]

        results = compile_results(footage, findings, detector.classes, settings)
        journal.write_results(
            {
                "defects.geojson": geojson(results.defects),
                "stretches.geojson": geojson(results.stretches),
                "defects.csv": "".join(csv_lines(results.defects)),
                REPORT: render_report(fingerprint(identity), footage, results, detector, settings),
            }
        )
    return results


def _work(recording: Recording) -> list[float]:
    """The work before each file and after the last, in seconds of video. A photo is worth about half a second."""
    return list(accumulate([0, *(clip.duration for clip in recording.clips), *(0.5 for _ in recording.photos)]))


def _identity(footage: Footage, detector: DefectFinder, settings: SurveySettings) -> dict[str, str]:
    """All that the findings depend on. The stretches' length is not among it, and can be changed afterwards."""
    recordings = footage.recordings
    files = [[(footage.name(file.path), file.path.stat().st_size) for file in item.files] for item in recordings]
    routes = [[route.points.sum(axis=0).round().tolist() for route in item.track.routes] for item in recordings]
    starts = [[route.times[0] for route in item.track.routes] for item in recordings]
    return {
        "footage": fingerprint(files),
        "times": fingerprint([(item.span, [clip.end for clip in item.clips]) for item in recordings]),
        "GPS track": fingerprint([routes, starts]),
        "model or threshold": fingerprint([detector.version, detector.classes, detector.img_size]),
        "--spacing": fingerprint(float(settings.spacing)),
        "--whole-frames": fingerprint(settings.whole_frames),
    }
