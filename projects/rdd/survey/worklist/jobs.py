"""The repairs of a survey, worst first, with their quantities and costs."""

import json
from decimal import ROUND_HALF_UP, Decimal
from itertools import accumulate
from pathlib import Path
from typing import Any

from rdd.classes import class_key
from rdd.errors import UserError
from rdd.survey.report.features import Feature
from rdd.survey.report.files import DEFECTS, STRETCHES, coordinates, open_defects
from rdd.survey.roads.points import points
from rdd.survey.worklist.rates import EACH, METRE, SQUARE_METRE, Rates

Job = dict[str, Any]
COLUMNS: dict[str, type] = {
    **{"priority": int, "id": int, "class": str, "description": str, "size": str, "street": str, "road_id": str},
    **{"chainage_m": float, "latitude": float, "longitude": float, "quantity": float, "unit": str, "rate": float},
    **{"cost": float, "stretch": str, "stretch_score": float, "change": str, "status": str, "map": str, "picture": str},
}
CENT = Decimal("0.01")


def list_jobs(
    folder: Path, rates: Rates | None = None, top: int | None = None, budget: Decimal | None = None
) -> list[Job]:
    """The list ends at the first job that the budget does not cover, so none is skipped for a cheaper one."""
    try:
        defects, stretches = (json.loads((folder / name).read_bytes())["features"] for name in (DEFECTS, STRETCHES))
        scores = {stretch["properties"]["id"]: stretch["properties"]["score"] for stretch in stretches}
        jobs = [_job(defect, scores, rates or {}) for defect in open_defects(defects)]
    except (FileNotFoundError, NotADirectoryError) as error:
        raise UserError(f"{folder} holds no finished survey: name the --out folder of `rdd survey`.") from error
    except (ValueError, LookupError, TypeError) as error:
        raise UserError(f"The GeoJSON files in {folder} are not as the survey wrote them: write it anew.") from error
    jobs = [job for job in jobs if job["weight"]]
    jobs.sort(key=lambda job: (-job["weight"], -(job["stretch_score"] or 0), -job["score"], job["id"]))
    if budget is not None:
        top = sum(spent <= budget for spent in accumulate(job["cost"] or 0 for job in jobs))
        if unpriced := next((job for job in jobs[:top] if job["cost"] is None), None):
            units = " or ".join(dict.fromkeys([unpriced["unit"], EACH]))
            raise UserError(f"--budget needs a cost for every job: add a rate for {unpriced['class']}, in {units}.")
    return [job | {"priority": priority} for priority, job in enumerate(jobs[:top], 1)]


def _job(defect: Feature, scores: dict[object, float | None], rates: Rates) -> Job:
    job = dict.fromkeys(COLUMNS) | {"weight": points(defect["properties"]["class"])} | defect["properties"]
    job |= coordinates(defect) | {"stretch_score": scores.get(job["stretch"])}
    quantities = {SQUARE_METRE: job.get("area_m2"), METRE: job.get("length_m"), EACH: 1}
    units, kind = [unit for unit, quantity in quantities.items() if quantity], class_key(job["class"])
    job["unit"] = next((unit for unit in units if (kind, unit) in rates), units[0])
    job["quantity"], job["rate"] = quantities[job["unit"]], rates.get((kind, job["unit"]))
    if job["rate"] is not None:
        job["cost"] = (job["rate"] * Decimal(str(job["quantity"]))).quantize(CENT, ROUND_HALF_UP)
    if defect["geometry"]:
        job["map"] = "https://www.google.com/maps/search/?api=1&query={latitude:.6f}%2C{longitude:.6f}".format(**job)
    return job
