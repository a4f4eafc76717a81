"""From cracking and potholes to a score, a condition and a trend. Nothing else defines any of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


class Condition(StrEnum):
    CLEAN = "clean"
    LIGHT = "light"
    MODERATE = "moderate"
    HEAVY = "heavy"
    NOT_SEEN = "not seen"


class Basis(StrEnum):
    MEASURED = "measured"
    ESTIMATED = "estimated"  # from the defects of a survey that has no readings
    BY_HAND = "by hand"


class Trend(StrEnum):
    WORSE = "worse"
    BETTER = "better"
    SAME = "same"


# Each condition, with the highest score that it has. 5 and 20 are the cracking limits of 23 CFR 490.313.
BANDS = ((Condition.CLEAN, 1.9), (Condition.LIGHT, 4.9), (Condition.MODERATE, 20), (Condition.HEAVY, None))
# The score of a stretch that a person has put into another band than the measured one.
TYPICAL_SCORES = {Condition.CLEAN: 0.0, Condition.LIGHT: 3.5, Condition.MODERATE: 12.5, Condition.HEAVY: 30.0}
POTHOLE_POINTS, MOST_POTHOLE_POINTS = 2, 30
# Two drives on unchanged road differ by up to so many points, plus this share of their mean score.
SAME_POINTS, SAME_SHARE = 4, 0.25


@dataclass(frozen=True)
class Summary:
    """The mean score by length. `shares` gives each condition's part of the rated metres."""

    score: float | None
    condition: Condition
    rated_m: float
    not_seen_m: float
    shares: dict[Condition, float]


def score_of(cracked_percent: float, potholes: float, metres: float) -> float:
    return round(cracked_percent + min(POTHOLE_POINTS * 100 * potholes / metres, MOST_POTHOLE_POINTS), 1)


def condition_of(score: float | None, has_pothole: bool = False) -> Condition:
    if score is None:
        return Condition.NOT_SEEN
    condition = next(condition for condition, top in BANDS if top is None or round(score, 1) <= top)
    return Condition.LIGHT if has_pothole and condition is Condition.CLEAN else condition


def trend_of(score: float, earlier: float) -> Trend:
    if abs(score - earlier) <= SAME_POINTS + SAME_SHARE * (score + earlier) / 2:
        return Trend.SAME
    return Trend.WORSE if score > earlier else Trend.BETTER


def mean_by_length(parts: Iterable[tuple[float, float | None]]) -> float | None:
    """The mean of (metres, figure) pairs, weighted by length. Pairs without a figure are left out."""
    known = [(metres, figure) for metres, figure in parts if figure is not None]
    length = sum(metres for metres, _ in known)
    return round(sum(metres * figure for metres, figure in known) / length, 1) if length else None


def summarise(parts: Iterable[tuple[float, float | None, Condition]]) -> Summary:
    """Sums up parts of a road, each given as (metres, score, condition)."""
    parts, lengths = list(parts), dict.fromkeys(Condition, 0.0)
    for metres, _, condition in parts:
        lengths[condition] += metres
    not_seen, rated = lengths.pop(Condition.NOT_SEEN), sum(lengths.values())
    score = mean_by_length((metres, score) for metres, score, _ in parts)
    shares = {condition: round(metres / (rated or 1), 4) for condition, metres in lengths.items()}
    return Summary(score, condition_of(score), round(rated, 1), round(not_seen, 1), shares)
