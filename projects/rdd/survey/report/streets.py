"""Adds stretches up to streets, and ranks those."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from rdd.survey.report.features import Feature
from rdd.survey.roads.coverage import join_spans
from rdd.survey.roads.findings import Road, Span
from rdd.survey.roads.lanes import Lane
from rdd.survey.roads.stretches import Stretch, ranks, score


def driven_lengths(seen: dict[Lane, list[Span]]) -> dict[Road, float]:
    """How much of each road was seen, in either direction."""
    spans: dict[Road, list[Span]] = defaultdict(list)
    for lane, each in seen.items():
        if lane.road:
            ends = (sorted(map(lane.chainage, span)) for span in each)
            spans[lane.road] += [(start, end) for start, end in ends]
    return {road: sum(end - start for start, end in join_spans(each, 0)) for road, each in spans.items()}


def rank_streets(
    roads: Sequence[Road], features: Sequence[Feature], stretches: Sequence[Stretch]
) -> list[dict[str, Any]]:
    """Worst first, then those that were not driven. `features` are those of the `roads`."""
    parts: dict[str, list[dict[str, Any]]] = defaultdict(list)
    scored: dict[str, list[Stretch]] = defaultdict(list)
    for road, feature in zip(roads, features, strict=True):
        if road.name or feature["properties"]["driven_m"]:
            parts[road.street].append(feature["properties"])
    for stretch in stretches:
        if stretch.lane.road and stretch.scored_length:
            scored[stretch.lane.road.street].append(stretch)
    rows = [_row(street, each, scored[street]) for street, each in parts.items()]
    for row, rank in zip(rows, ranks([row["score"] for row in rows]), strict=True):
        row["rank"] = rank
    return sorted(rows, key=lambda row: (row["rank"] is None, row["rank"], row["street"]))


def _row(street: str, parts: Sequence[dict[str, Any]], stretches: Sequence[Stretch]) -> dict[str, Any]:
    compared = [stretch for stretch in stretches if stretch.earlier_length]
    return {
        "street": street,
        "length_m": round(sum(part["length_m"] for part in parts), 1),
        "driven_m": round(sum(part["driven_m"] for part in parts), 1),
        "defects": sum(stretch.counts.total() for stretch in stretches) if stretches else None,
        "score": score(sum(each.weight for each in stretches), sum(each.scored_length or 0 for each in stretches)),
        "earlier_score": score(sum(s.earlier_weight for s in compared), sum(s.earlier_length or 0 for s in compared)),
    }
