"""`rdd survey`: adds footage and other surveys to a folder, and writes its results anew."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rdd.errors import UserError
from rdd.survey.analysis.analysing import analyse
from rdd.survey.analysis.layout import Layout
from rdd.survey.analysis.numbering import number_defects
from rdd.survey.folder import held_survey, read_survey, writing_to
from rdd.survey.footage.recordings import Footage
from rdd.survey.intake import Intake, clear_work
from rdd.survey.locate.roads import GivenRoads, positions_of, update_roads
from rdd.survey.names import WORK
from rdd.survey.publish import Published, publish
from rdd.survey.records import Edition, Survey
from rdd.survey.store.merging import merge_survey
from rdd.survey.store.pictures import IncomingPictures
from rdd.survey.times import format_time

# Before a scan, a camera's clock may still be off by a time zone.
CLOCK_ERROR_SECONDS = 15 * 3600
SAME_START_SECONDS = 60


@dataclass(frozen=True)
class Additions:
    """What a command adds to a survey. A setting that is None keeps its current value."""

    footage: Intake | None = None
    surveys: Sequence[Path] = ()
    since: Path | None = None
    roads: GivenRoads | None = None
    stretch_length: float | None = None


def update_survey(out: Path, given: Additions) -> Published:
    """Adds to a survey. Its store changes in one transaction at the end, and an interrupted scan is resumed."""

    def check_order(footage: Footage) -> None:
        if starts := [each.span[0] + CLOCK_ERROR_SECONDS for each in footage.recordings if each.span]:
            _require_earlier(survey, given.since, starts)

    with writing_to(out):
        survey, pictures = held_survey(out) or Survey(), IncomingPictures(out)
        covered = positions_of(survey.all_runs)
        for folder in given.surveys:
            if not (survey.runs and folder.samefile(out)):
                merge_survey(survey, read_survey(folder), folder, pictures)
        if given.since:
            survey.earlier = _read_earlier(given.since, pictures)
        if given.footage:
            given.footage.add_to(survey, pictures, check_order)
        _require_earlier(survey, given.since)
        survey.stretch_length = given.stretch_length or survey.stretch_length
        update_roads(survey, out, given.roads, covered)
        layout = Layout(survey)
        number_defects(survey, layout)

        (out / WORK).mkdir(exist_ok=True)
        missing = list(pictures.copy())
        published = publish(out, analyse(survey, layout))
        clear_work(survey, out)
    published.missing_pictures = missing
    return published


def _read_earlier(folder: Path, pictures: IncomingPictures) -> Survey:
    if folder.exists() and folder.samefile(pictures.out):
        raise UserError(f"--since and --out both name {folder}: choose another --out.")
    whole, earlier = read_survey(folder), Survey()
    whole.editions = {whole.edition or "": Edition(whole.edition or "", None, whole.numbered())}
    for run in whole.runs:
        run.scan, run.street_pictures = b"", []
    merge_survey(earlier, whole, folder, pictures)
    return earlier


def _require_earlier(survey: Survey, since: Path | None, coming: Sequence[float] = ()) -> None:
    if since and survey.earlier:
        then, now = ([start for run in each.runs for start in run.starts] for each in (survey.earlier, survey))
        if then and (now := [*now, *coming]) and max(then) > max(now) + SAME_START_SECONDS:
            raise UserError(
                f"--since {since} has a drive on {format_time(max(then))}, which is later than this survey: "
                "swap the two, so that --since names the earlier one."
            )
