"""The spot repairs of a survey, worst first, with their quantities and costs."""

from typing import Any

from rdd.classes import class_key
from rdd.survey.amounts import EACH, METRE, SQUARE_METRE, cost_of
from rdd.survey.analysis.analysing import Analysis
from rdd.survey.analysis.defects import Defect
from rdd.survey.analysis.stretches import Stretch
from rdd.survey.exports.features import defect_feature
from rdd.survey.exports.files import coordinates
from rdd.survey.worklist.rates import Rates

Job = dict[str, Any]
# Longer cracking is not a spot repair, and belongs in the programme.
LONGEST_SPOT_METRES = 15


def list_jobs(analysis: Analysis, rates: Rates) -> dict[Defect, Job]:
    stretch_of = {defect: stretch for stretch in analysis.stretches for defect in stretch.defects}
    spots = (defect for defect in analysis.defects if _needs_work(defect) and not _runs_on(defect))
    jobs = {defect: _job(defect, stretch_of.get(defect), rates) for defect in spots}
    return dict(sorted(jobs.items(), key=lambda item: worst_first(item[1])))


def long_cracks(analysis: Analysis) -> list[Defect]:
    return [defect for defect in analysis.defects if _needs_work(defect) and _runs_on(defect)]


def worst_first(job: Job) -> tuple[float, ...]:
    return -job["weight"], -(job["stretch_score"] or 0), -job["score"], job["id"]


def _needs_work(defect: Defect) -> bool:
    return defect.is_open and bool(defect.measure.weight)


def _runs_on(defect: Defect) -> bool:
    start, end = defect.chainages or (0, 0)
    return end - start > LONGEST_SPOT_METRES


def _job(defect: Defect, stretch: Stretch | None, rates: Rates) -> Job:
    feature = defect_feature(defect, stretch)
    job = feature["properties"] | coordinates(feature) | {"stretch_score": stretch and stretch.score, "map": None}
    quantities = {SQUARE_METRE: job["area_m2"], METRE: job["length_m"], EACH: 1}
    units, kind = [unit for unit, quantity in quantities.items() if quantity], class_key(job["class"])
    job["unit"] = next((unit for unit in units if (kind, unit) in rates), units[0])
    job["quantity"], job["rate"] = quantities[job["unit"]], rates.get((kind, job["unit"]))
    job["cost"] = None if job["rate"] is None else cost_of(job["quantity"], job["rate"])
    if defect.position:
        job["map"] = "https://www.google.com/maps/search/?api=1&query={latitude:.6f}%2C{longitude:.6f}".format(**job)
    return job
