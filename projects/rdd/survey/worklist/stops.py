"""The crew's list: a stop for the jobs at each site."""

from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import accumulate

import numpy as np
import scipy  # which loads each part, slowly, at its first use

from rdd.errors import UserError
from rdd.survey.amounts import EACH
from rdd.survey.analysis.analysing import Analysis
from rdd.survey.analysis.defects import Defect
from rdd.survey.records import Side
from rdd.survey.worklist.jobs import Job, list_jobs, worst_first
from rdd.survey.worklist.order import Order
from rdd.survey.worklist.rates import Rates
from rdd.survey.worklist.route import driving_order, line_of, points_of

# A row of the list. Where its jobs differ, a field is that of the worst; `jobs` has them all.
Stop = Job
COLUMNS: dict[str, type] = {
    **{"priority": int, "id": int, "class": str, "description": str, "size": str, "street": str, "road_id": str},
    **{"chainage_m": float, "latitude": float, "longitude": float, "quantity": float, "unit": str, "rate": float},
    **{"cost": float, "stretch": str, "stretch_score": float, "change": str, "status": str, "map": str, "picture": str},
    **{"stop": int, "defects": int, "ids": str, "side": str, "heading": str, "frame": str},
    **{"survey": str, "revision": str},
}
# Within this distance of a stop's worst defect, a crew need not move its van and signs.
SITE_METRES = 15
COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


def list_stops(
    analysis: Analysis,
    rates: Rates | None = None,
    top: int | None = None,
    budget: Decimal | None = None,
    order: Order = Order.WORST,
) -> list[Stop]:
    """The stops, chosen worst first. The list ends at the first that the budget does not cover."""
    jobs = list_jobs(analysis, rates or {})
    stops = {site[0]: _stop(site, [jobs[defect] for defect in site]) for site in _sites(list(jobs))}
    leads = sorted(stops, key=lambda lead: worst_first(stops[lead]))
    if budget is not None:
        top = sum(spent <= budget for spent in accumulate(stops[lead]["cost"] or 0 for lead in leads))
        if unpriced := next((job for lead in leads[:top] for job in stops[lead]["jobs"] if job["cost"] is None), None):
            units = " or ".join(dict.fromkeys([unpriced["unit"], EACH]))
            raise UserError(f"--budget needs a cost for every job: add a rate for {unpriced['class']}, in {units}.")
    priorities = {lead: priority for priority, lead in enumerate(leads[:top], 1)}
    return [
        stops[lead] | {"priority": priorities[lead], "stop": number, "survey": analysis.survey.edition}
        for number, lead in enumerate(driving_order(leads[:top]) if order == Order.ROUTE else leads[:top], 1)
    ]


def _sites(defects: Sequence[Defect]) -> Iterator[list[Defect]]:
    """Groups defects into sites. Each in turn takes the unassigned ones near it on its street."""
    yield from ([defect] for defect in defects if not defect.position)
    placed = [defect for defect in defects if defect.position]
    points, free = points_of(placed), [True] * len(placed)
    tree = scipy.spatial.KDTree(points)
    for index, lead in enumerate(placed):
        if free[index]:
            near = (other for other in sorted(tree.query_ball_point(points[index], SITE_METRES)) if free[other])
            site = [other for other in near if _on_one_street(lead, placed[other])]
            for other in site:
                free[other] = False
            yield [placed[other] for other in site]


def _on_one_street(one: Defect, other: Defect) -> bool:
    """Whether two near defects are also near along the street. The other leg of a hairpin is not."""
    if not (one.road or other.road):
        return True
    return line_of(one) == line_of(other) and abs((one.chainage or 0) - (other.chainage or 0)) <= 2 * SITE_METRES


def _stop(site: Sequence[Defect], jobs: Sequence[Job]) -> Stop:
    stop = jobs[0] | _side(site) | {"jobs": jobs, "defects": len(jobs), "weight": sum(job["weight"] for job in jobs)}
    stop["ids"] = " ".join(f"#{job['id']}" for job in jobs)
    if len(jobs) > 1:
        kinds, costs = Counter(job["description"] for job in jobs), [job["cost"] for job in jobs]
        stop["description"] = ", ".join(f"{count} \N{MULTIPLICATION SIGN} {kind}" for kind, count in kinds.items())
        stop["cost"] = None if None in costs else sum(costs)
        if len({(job["class"], job["unit"]) for job in jobs}) == 1:
            stop["quantity"] = round(sum(job["quantity"] for job in jobs), 2)
        else:
            stop |= dict.fromkeys(("quantity", "unit", "rate"))
    return stop


def _side(site: Sequence[Defect]) -> dict[str, str | None]:
    """A site's side of the road, with the heading that left and right refer to."""
    headings = [each.place[0].line.heading(each.place[1]) for each in site if each.place]
    sides = ", ".join(side for side in Side if any(defect.side is side for defect in site)) or None
    if not headings:
        return {"side": sides, "heading": None}
    up = points_of(site[:1])[0] / np.linalg.norm(points_of(site[:1])[0])
    east = np.cross([0, 0, 1], up)
    eighths = np.arctan2(headings[0] @ east, headings[0] @ np.cross(up, east)) / (np.pi / 4)
    is_two_way = any(headings[0] @ other < 0 for other in headings)
    return {"side": "both directions" if is_two_way else sides, "heading": COMPASS[round(eighths) % len(COMPASS)]}
