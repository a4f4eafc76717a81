"""Cracking that runs on along the road is one defect, though the detector boxes it piece by piece."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from rdd.classes import canonical_name
from rdd.survey.records import Side
from rdd.survey.scan.tracklet import Tracklet

RUNNING_ON = ("D00", "D01", "D20", "Block crack")
# Pieces are one if no more road than this lies between them, or if they are in pictures that follow one another.
GAP_METRES = 3
# Where the middle of the picture begins and ends, in picture widths.
CENTRE = (0.4, 0.6)


def runs_on(class_name: str) -> bool:
    return canonical_name(class_name) in RUNNING_ON


def faces_back(tracklets: Sequence[Tracklet]) -> bool:
    """Whether the road moves up the picture."""
    return median([step.end[1] - step.start[1] for each in tracklets for step in each.steps] or [0]) < 0


def side_of(tracklet: Tracklet, is_mirrored: bool = False) -> Side | None:
    """Of the vehicle's path, by where it was last seen close by."""
    if not tracklet.last:
        return None
    middle = (tracklet.last.box[0] + tracklet.last.box[2]) / 2
    middle = 1 - middle if is_mirrored else middle
    return Side.LEFT if middle < CENTRE[0] else Side.RIGHT if middle > CENTRE[1] else Side.CENTRE


def join_cracking(tracklets: Sequence[Tracklet], classes: Sequence[str]) -> list[Tracklet]:
    """Of one scan. A joined one has the best picture of its pieces, and their serials as its `parts`."""
    joined: list[Tracklet] = []
    latest: dict[object, int] = {}
    for piece in sorted(tracklets, key=lambda each: (each.first.metres if each.first else 0, each.serial)):
        kind = piece.best.label, side_of(piece)
        if piece.first and runs_on(classes[piece.best.label]):
            end = joined[latest[kind]].last if kind in latest else None
            if end and piece.first.metres - end.metres <= max(GAP_METRES, piece.first.step_metres + 0.01):
                joined[latest[kind]] = _joined(joined[latest[kind]], piece)
                continue
            latest[kind] = len(joined)
        joined.append(piece)
    return joined


def _joined(run: Tracklet, piece: Tracklet) -> Tracklet:
    return replace(
        max(run, piece, key=lambda each: each.best.merit),
        score=max(run.score, piece.score),
        sightings=run.sightings + piece.sightings,
        first=run.first,
        last=max(filter(None, (run.last, piece.last)), key=lambda sighting: sighting.metres),
        parts=[*(run.parts or [run.serial]), piece.serial],
    )
