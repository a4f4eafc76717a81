"""Writes a survey's folder from its findings."""

from rdd.survey.defects.defect import PICTURES
from rdd.survey.folder.store import FINDINGS_NAME, findings_text
from rdd.survey.journal import Journal
from rdd.survey.report.files import DEFECTS, STRETCHES, result_files
from rdd.survey.report.render import render_report
from rdd.survey.report.results import SurveyResults, compile_results
from rdd.survey.roads.findings import Findings
from rdd.survey.roads.lanes import Lanes

REPORT = "report.html"
RESULTS = (REPORT, DEFECTS, STRETCHES, "defects.csv", "stretches.csv", PICTURES)


def publish(journal: Journal, findings: Findings, lanes: Lanes | None = None) -> SurveyResults:
    results = compile_results(findings, lanes)
    page = render_report(results, max(drive.spacing for drive in findings.drives))
    files = result_files(results, findings.earlier is not None)
    journal.write_results({FINDINGS_NAME: findings_text(findings), **files, REPORT: page})
    return results
