"""The user's rules: when a road gets which treatment, what that costs, and how wide and important each class is."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any

from rdd.errors import UserError, did_you_mean
from rdd.survey.amounts import EACH, METRE, SQUARE_METRE, amount_text, parse_amount, parse_unit
from rdd.survey.sheets import read_sheet


class Treatment(StrEnum):
    """From the lightest to the heaviest."""

    CRACK_SEALING = "crack sealing"
    PATCHING = "patching"
    RESURFACING = "resurfacing"
    RECONSTRUCTION = "reconstruction"


@dataclass(frozen=True)
class Rule:
    """A treatment, for road that reaches its thresholds. The fields are the rules file's columns."""

    treatment: Treatment
    cracked_percent: float | None
    potholes_per_100m: float | None
    unit: str
    rate: Decimal | None
    least_length_m: float
    longest_gap_m: float
    score_removed_percent: float
    greatest_length_m: float | None = 1000


@dataclass(frozen=True)
class RoadClass:
    road_class: str
    width_m: float
    weight: float


@dataclass(frozen=True)
class Rules:
    """`treatments` go from the lightest to the heaviest. `classes` are under their `plain` names."""

    treatments: dict[Treatment, Rule]
    classes: dict[str, RoadClass]

    def road_class(self, name: str | None) -> RoadClass:
        return self.classes.get(plain(name or OTHER)) or self.classes[OTHER]


RULE_COLUMNS, CLASS_COLUMNS = tuple(Rule.__annotations__), tuple(RoadClass.__annotations__)
COLUMNS = (*RULE_COLUMNS, *CLASS_COLUMNS, "note")
OTHER, NO_STREET = "other", "no street"
UNITS = {
    Treatment.CRACK_SEALING: (METRE, SQUARE_METRE),
    Treatment.PATCHING: (SQUARE_METRE, EACH),
    Treatment.RESURFACING: (SQUARE_METRE, METRE),
    Treatment.RECONSTRUCTION: (SQUARE_METRE, METRE),
}
# Each number's least and greatest value, and the unit that may follow it.
LIMITS = {
    "cracked_percent": (0, 100, "%"),
    "potholes_per_100m": (0, 1000, ""),
    "least_length_m": (0, 10_000, "m"),
    "greatest_length_m": (50, 100_000, "m"),
    "longest_gap_m": (0, 10_000, "m"),
    "score_removed_percent": (0, 100, "%"),
    "width_m": (1, 60, "m"),
    "weight": (0, 1000, ""),
}
NOTES = {
    Treatment.CRACK_SEALING: "Add your rates. Road gets the heaviest treatment that it needs.",
    Treatment.PATCHING: "Reaching one threshold is enough, or half of both. An empty one is never reached.",
    Treatment.RESURFACING: "Better road of up to longest_gap_m between two sections is treated with them.",
    Treatment.RECONSTRUCTION: "Pictures show only the surface: test the structure before you reconstruct.",
    OTHER: "For any class without a row. A width in the road file is used before those here.",
    NO_STREET: "For road without --roads, or off their network: the width of the lane that was driven.",
}


@cache
def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


# For illustration, and from no standard. The classes are OpenStreetMap's.
EXAMPLE = Rules(
    {
        rule.treatment: rule
        for rule in (
            Rule(Treatment.CRACK_SEALING, 5, None, METRE, None, 0, 75, 50),
            Rule(Treatment.PATCHING, 10, 0.5, SQUARE_METRE, None, 0, 75, 80),
            Rule(Treatment.RESURFACING, 20, 10, SQUARE_METRE, None, 50, 75, 100),
            Rule(Treatment.RECONSTRUCTION, 70, None, SQUARE_METRE, None, 200, 75, 100),
        )
    },
    {
        plain(each.road_class): each
        for each in (
            RoadClass("motorway", 7.5, 4),
            RoadClass("trunk", 7.5, 4),
            RoadClass("primary", 7, 3),
            RoadClass("secondary", 6.5, 2),
            RoadClass("tertiary", 6, 1.5),
            RoadClass("residential", 5.5, 1),
            RoadClass("service", 3.5, 0.5),
            RoadClass(OTHER, 6, 1),
            RoadClass(NO_STREET, 3.5, 1),
        )
    },
)


def read_rules(path: Path) -> Rules:
    return _parse(read_sheet(path, tuple(name.replace("_", " ") for name in COLUMNS[:-1])), str(path))


def rule_rows(rules: Rules) -> list[dict[str, Any]]:
    """The rules as the rows of their file, with plain numbers."""
    rows = [
        vars(rule) | {"rate": None if rule.rate is None else float(rule.rate)} for rule in rules.treatments.values()
    ]
    rows += map(vars, rules.classes.values())
    notes = (NOTES.get(str(row.get("treatment") or row["road_class"])) for row in rows)
    return [dict.fromkeys(COLUMNS) | row | {"note": note} for row, note in zip(rows, notes, strict=True)]


def rules_from_rows(rows: Iterable[Mapping[str, Any]]) -> Rules:
    """Reads rules from rows, in which a cell may be text as typed, a number or None."""
    cells = ([cell_text(row.get(name)) for name in COLUMNS[:-1]] for row in rows)
    return _parse(((f"Row {number} of the rules", row) for number, row in enumerate(cells, 1)), "The table of rules")


def cell_text(cell: object) -> str:
    return amount_text(cell) if isinstance(cell, int | float) else str(cell or "").strip()


def _parse(rows: Iterable[tuple[str, Sequence[str]]], name: str) -> Rules:
    treatments: dict[Treatment, Rule] = {}
    classes: dict[str, RoadClass] = {}
    for where, cells in rows:
        row = dict(zip(COLUMNS, cells, strict=False))
        if any(row[column] for column in RULE_COLUMNS):
            rule = _rule(row, where)
            if treatments.setdefault(rule.treatment, rule) != rule:
                raise UserError(f"{where} has a second rule for {rule.treatment}: keep one of the rows.")
        if any(row[column] for column in CLASS_COLUMNS):
            if not plain(row["road_class"]):
                raise UserError(f"{where} has a width or a weight, but no road_class: name one, or write {OTHER}.")
            road = RoadClass(row["road_class"], _number(row, "width_m", where), _number(row, "weight", where))
            if classes.setdefault(plain(road.road_class), road) != road:
                raise UserError(f"{where} has the road_class {road.road_class[:40]!r} again: keep one of the rows.")
    if not treatments:
        raise UserError(f"{name} has no treatment: start from the example of `rdd plan --write-rules`.")
    if OTHER not in classes:
        raise UserError(f"{name} has no road_class {OTHER}: add it, with the width and weight of any other road.")
    return Rules({kind: treatments[kind] for kind in Treatment if kind in treatments}, classes)


def _rule(row: Mapping[str, str], where: str) -> Rule:
    if not (kind := next((kind for kind in Treatment if plain(kind) == plain(row["treatment"])), None)):
        text, hint = row["treatment"][:40], did_you_mean(row["treatment"].lower(), Treatment)
        raise UserError(f"{where} has the treatment {text!r}: write {', '.join(Treatment)}.{hint}")
    cracked, potholes = (_number(row, column, where) if row[column] else None for column in RULE_COLUMNS[1:3])
    unit = parse_unit(row["unit"], where, UNITS[kind])
    rate = parse_amount(row["rate"], f"{where} has the rate") if row["rate"] else None
    least, gap = (_number(row, column, where) if row[column] else 0 for column in ("least_length_m", "longest_gap_m"))
    greatest = _number(row, "greatest_length_m", where) if row["greatest_length_m"] else None
    if greatest and greatest < least:
        raise UserError(f"{where} has a greatest_length_m under its least_length_m: raise it, or leave it empty.")
    return Rule(kind, cracked, potholes, unit, rate, least, gap, _number(row, "score_removed_percent", where), greatest)


def _number(row: Mapping[str, str], column: str, where: str) -> float:
    least, most, unit = LIMITS[column]
    remedy = f"write a number from {least} to {most}"
    if not re.fullmatch(r"\d[\d.,' \u2019]*", text := row[column].removesuffix(unit).strip()):
        raise UserError(f"{where} has {f'the {column} {row[column][:40]!r}' if text else f'no {column}'}: {remedy}.")
    if not least <= (number := float(parse_amount(text, f"{where} has the {column}"))) <= most:
        raise UserError(f"{where} has the {column} {text[:40]}: {remedy}.")
    return number
