"""`rdd review`: corrects a survey in its folder."""

from dataclasses import dataclass
from pathlib import Path

from rdd.data.export import Exported
from rdd.survey.folder.store import read_findings, require_survey
from rdd.survey.journal import open_journal
from rdd.survey.publish import RESULTS, publish
from rdd.survey.report.results import SurveyResults, lay_out
from rdd.survey.review.corrections import read_corrections
from rdd.survey.review.labels import write_labels
from rdd.survey.roads.merging import find_damage


@dataclass(frozen=True)
class Review:
    """`missing` counts the reviewed frames whose footage was not found."""

    results: SurveyResults
    labels: Exported | None
    missing: int


def review_survey(folder: Path, corrections: Path, footage: Path | None = None, labels: Path | None = None) -> Review:
    """Defects that the file does not name keep their earlier corrections."""
    require_survey(folder)
    with open_journal(folder, RESULTS) as journal:
        findings = read_findings(folder)
        lanes = lay_out(findings)
        damages = find_damage(findings, lanes)
        for damage, correction in read_corrections(corrections, findings, damages).items():
            if correction != (damage.status or "", damage.corrected_class or ""):
                findings.reviewed |= {spot.drive.name_of(spot.find): correction for spot in damage.spots}
        results = publish(journal, findings, lanes)
    if not (footage and labels):
        return Review(results, None, 0)
    return Review(results, *write_labels(find_damage(findings, lanes), findings.classes, footage, labels))
