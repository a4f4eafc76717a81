"""The repairs of a survey, worst first, with their quantities and costs."""

from decimal import ROUND_HALF_UP, Decimal
from itertools import accumulate
from typing import Any

from rdd.classes import class_key
from rdd.errors import UserError
from rdd.survey.analysis.analysing import Analysis
from rdd.survey.analysis.defects import Defect
from rdd.survey.analysis.stretches import Stretch
from rdd.survey.exports.features import defect_feature
from rdd.survey.exports.files import coordinates
from rdd.survey.worklist.rates import EACH, METRE, SQUARE_METRE, Rates

Job = dict[str, Any]
COLUMNS: dict[str, type] = {
    **{"priority": int, "id": int, "class": str, "description": str, "size": str, "street": str, "road_id": str},
    **{"chainage_m": float, "latitude": float, "longitude": float, "quantity": float, "unit": str, "rate": float},
    **{"cost": float, "stretch": str, "stretch_score": float, "change": str, "status": str, "map": str, "picture": str},
}
CENT = Decimal("0.01")


def list_jobs(
    analysis: Analysis, rates: Rates | None = None, top: int | None = None, budget: Decimal | None = None
) -> list[Job]:
    """The list ends at the first job that the budget does not cover, so none is skipped for a cheaper one."""
    stretch_of = {defect: stretch for stretch in analysis.stretches for defect in stretch.defects}
    jobs = [_job(defect, stretch_of.get(defect), rates or {}) for defect in analysis.defects if defect.is_open]
    jobs = [job for job in jobs if job["weight"]]
    jobs.sort(key=lambda job: (-job["weight"], -(job["stretch_score"] or 0), -job["score"], job["id"]))
    if budget is not None:
        top = sum(spent <= budget for spent in accumulate(job["cost"] or 0 for job in jobs))
        if unpriced := next((job for job in jobs[:top] if job["cost"] is None), None):
            units = " or ".join(dict.fromkeys([unpriced["unit"], EACH]))
            raise UserError(f"--budget needs a cost for every job: add a rate for {unpriced['class']}, in {units}.")
    return [job | {"priority": priority} for priority, job in enumerate(jobs[:top], 1)]


def _job(defect: Defect, stretch: Stretch | None, rates: Rates) -> Job:
    feature = defect_feature(defect, stretch)
    job = dict.fromkeys(COLUMNS) | feature["properties"] | coordinates(feature)
    job["stretch_score"] = stretch and stretch.score
    quantities = {SQUARE_METRE: job.get("area_m2"), METRE: job.get("length_m"), EACH: 1}
    units, kind = [unit for unit, quantity in quantities.items() if quantity], class_key(job["class"])
    job["unit"] = next((unit for unit in units if (kind, unit) in rates), units[0])
    job["quantity"], job["rate"] = quantities[job["unit"]], rates.get((kind, job["unit"]))
    if job["rate"] is not None:
        job["cost"] = (job["rate"] * Decimal(str(job["quantity"]))).quantize(CENT, ROUND_HALF_UP)
    if defect.position:
        job["map"] = "https://www.google.com/maps/search/?api=1&query={latitude:.6f}%2C{longitude:.6f}".format(**job)
    return job
