"""The programme as plain data, which each file and the app show."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import groupby
from typing import Any

import numpy as np

from rdd.survey.amounts import EACH, METRE
from rdd.survey.analysis.rating import Basis
from rdd.survey.exports.features import line_geometry
from rdd.survey.gps.fixes import to_degrees
from rdd.survey.plan.pieces import PATCH_SQUARE_METRES, Piece
from rdd.survey.plan.programme import Programme
from rdd.survey.plan.rules import Treatment
from rdd.survey.plan.sections import SQUARE_METRES_A_CRACK_METRE, Section, length_of

Row = dict[str, Any]
_PLACE: dict[str, type] = {"street": str, "from_m": float, "to_m": float, "length_m": float}
_FINDING: dict[str, type] = {
    **{"street_id": str, "starts_at": str, "from_latitude": float, "from_longitude": float},
    **{"to_latitude": float, "to_longitude": float},
}
SECTION_COLUMNS: dict[str, type] = {
    **{"section": int, **_PLACE, "treatment": str, "quantity": float, "unit": str, "rate": float, "cost": float},
    **{"year": int, "score": float, "cracked_percent": float, "potholes": int, "width_m": float, "road_class": str},
    **{"benefit": float, "measured": str, "assumed": str, "note": str, **_FINDING},
}
NOT_SEEN_COLUMNS: dict[str, type] = {**_PLACE, "reason": str, **_FINDING}
ROUNDING = 1e-9
CRACKING = {Basis.ESTIMATED: "cracking, estimated from defects", Basis.BY_HAND: "cracking, from a rating by hand"}


def section_rows(programme: Programme) -> list[Row]:
    starts, beyond = _starts(programme), set(programme.beyond_budget)
    rows = []
    for number, section in enumerate(programme.sections, 1):
        pieces, rule, (measured, assumed) = section.pieces, section.rule, _sources(section)
        roads = [road for piece in pieces if (road := piece.way.road)]
        notes = [
            section.replaces and f"{section.replaces} would cost more",
            "costs more than a year's budget" * (section in beyond),
        ]
        row = {
            "section": number,
            "treatment": rule.treatment.value,
            "quantity": section.quantity,
            "unit": rule.unit,
            "rate": rule.rate,
            "cost": section.cost,
            "year": section.year,
            "score": round(section.score, 1),
            "cracked_percent": round(sum(each.cracked_percent * each.area for each in pieces) / section.area, 1),
            "potholes": sum(piece.potholes for piece in pieces),
            "width_m": round(section.area / section.length, 2),
            "road_class": ", ".join(dict.fromkeys(road.road_class for road in roads if road.road_class)) or None,
            "benefit": round(section.benefit, 1),
            "measured": "; ".join(measured),
            "assumed": "; ".join(assumed),
            "note": "; ".join(filter(None, notes)) or None,
        }
        rows.append(row | _place(pieces, starts))
    return rows


def not_seen_rows(programme: Programme) -> list[Row]:
    starts = _starts(programme)
    reasons = ({str(each.reason) for piece in run for each in piece.stretches} for run in programme.not_seen)
    pairs = zip(programme.not_seen, reasons, strict=True)
    return [_place(run, starts) | {"reason": ", ".join(sorted(reason))} for run, reason in pairs]


def geometry_of(pieces: Sequence[Piece]) -> dict[str, Any]:
    on_ways = [list(group) for _, group in groupby(pieces, lambda piece: piece.way.road or piece.way)]
    positions = to_degrees(np.vstack([each[0].points_to(each[-1].end) for each in on_ways]))
    return line_geometry(positions[np.r_[True, np.diff(positions, axis=0).any(axis=1)] | (len(positions) == 2)])


def total(sections: Sequence[Section]) -> Row:
    """The sections' count, length and cost. The cost sums those that have one, and is None if none has."""
    costs = [section.cost for section in sections if section.cost is not None]
    length = round(sum(section.length for section in sections), 1)
    return {"sections": len(sections), "length_m": length, "cost": sum(costs) if costs else None}


def totals(programme: Programme) -> dict[str, Row]:
    sections = programme.sections
    funded, put_off = ([each for each in sections if bool(each.year) == wanted] for wanted in (True, False))
    return {"backlog": total(sections), "funded": total(funded), "put_off": total(put_off)}


def year_rows(programme: Programme) -> list[Row]:
    years = range(1, programme.years + 1)
    return [{"year": year} | total([each for each in programme.sections if each.year == year]) for year in years]


def condition_rows(programme: Programme) -> list[Row]:
    """The network's score, and the percentage of its length in each band."""
    stages = ["today", *(f"after year {year + 1}" for year in range(programme.years)), "after the whole backlog"]
    rows = []
    for when, summary in zip(stages, programme.conditions, strict=True):
        shares = {band.value: round(100 * share, 1) for band, share in summary.shares.items()}
        rows.append({"when": when, "score": summary.score, "shares": shares})
    return rows


def method_notes(programme: Programme) -> Iterator[str]:
    yield (
        "The score is the cracked percentage of the road plus points for its potholes. It comes from pictures of the "
        "surface, and is not a certified measurement. Inspect each section before you order work."
    )
    yield "A section's benefit is the score that its treatment takes away, times its area, times its road's weight."
    if programme.budget is not None:
        doubt = f" No other choice brings over {programme.shortfall + 5e-5:.2%} more."
        yield (
            "Each year's budget buys the whole sections with the most benefit together. They were chosen with "
            f"scipy.optimize.milp, a mixed-integer solver.{doubt * (programme.shortfall > ROUNDING)}"
        )
    yield "Every year is planned at today's condition and rates. There are no data on decay, and none is assumed."
    yield from programme.analysis.warnings


def programme_data(programme: Programme) -> dict[str, Any]:
    """The programme as JSON data, with sections and unseen road as GeoJSON features."""

    def plain(row: Row) -> Row:
        return {name: float(cell) if isinstance(cell, Decimal) else cell for name, cell in row.items()}

    def feature(pieces: Sequence[Piece], row: Row) -> Row:
        stretches = list(dict.fromkeys(stretch.id for piece in pieces for stretch in piece.stretches))
        return {"type": "Feature", "geometry": geometry_of(pieces), "properties": plain(row) | {"stretches": stretches}}

    return {
        "sections": list(map(feature, (section.pieces for section in programme.sections), section_rows(programme))),
        "not_seen": list(map(feature, programme.not_seen, not_seen_rows(programme))),
        "totals": {name: plain(row) for name, row in totals(programme).items()},
        "years": list(map(plain, year_rows(programme))),
        "condition": condition_rows(programme),
        "notes": list(method_notes(programme)),
    }


def _starts(programme: Programme) -> dict[str, str | None]:
    return {street.id: street.start and street.start.junction for street in programme.analysis.streets}


def _place(pieces: Sequence[Piece], starts: dict[str, str | None]) -> Row:
    ends = np.vstack([pieces[0].point_at(pieces[0].start), pieces[-1].point_at(pieces[-1].end)])
    line, (first, last) = pieces[0].line, to_degrees(ends).tolist()
    return {
        **{"street": line.street, "from_m": pieces[0].start, "to_m": pieces[-1].end, "length_m": length_of(pieces)},
        **{"street_id": line.street_id or None, "starts_at": starts.get(line.street_id)},
        **{"from_longitude": first[0], "from_latitude": first[1], "to_longitude": last[0], "to_latitude": last[1]},
    }


def _sources(section: Section) -> tuple[list[str], list[str]]:
    """Which of its figures were measured, and which assumed."""
    stretches = [stretch for piece in section.pieces for stretch in piece.stretches]
    bases, roads, rule = {each.basis for each in stretches}, [each.way.road for each in stretches], section.rule
    measured = ["length", *["cracking"] * (Basis.MEASURED in bases)]
    measured += ["potholes"] * any(stretch.potholes is not None for stretch in stretches)
    assumed = [words for basis, words in CRACKING.items() if basis in bases]
    if all(road and road.width_m for road in roads):
        measured.append("width, in the road file")
    else:
        assumed.append("width" if all(roads) else "width of one lane")
    alone = (piece.way.road for piece in section.pieces if len(piece.stretches) == 1)
    if any(road and road.forward and road.backward for road in alone):
        assumed.append("the other direction is alike")
    if rule.treatment is Treatment.CRACK_SEALING and rule.unit == METRE:
        assumed.append(f"1 m of crack in {SQUARE_METRES_A_CRACK_METRE:g} m2 of cracking")
    if rule.treatment is Treatment.PATCHING and (rule.unit == EACH or any(each.potholes for each in section.pieces)):
        assumed.append(f"{PATCH_SQUARE_METRES:g} m2 for a {'patch' if rule.unit == EACH else 'small pothole'}")
    return measured, assumed
