"""Finds a camera clock's error, by matching the video's stops, speed and turns to those of a GPS track."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rdd.survey.gps.track import GRID_SECONDS, Track, smooth

# Time zones reach 14 hours from UTC.
MAX_ERROR = 15 * 3600
MIN_SECONDS = 10
MAX_READING_GAP = 1.1
# Smaller variation is noise, in the square root of the speed and in the turning. Each pair is (picture, track).
SPEED_NOISE = (0.03, 0.12)
TURN_NOISE = (0.005, 0.02)
# Evidence is a log-likelihood ratio, for which errors this far apart count as independent.
INDEPENDENT_SECONDS = 2.5
# Each second in which only one of the two stands still counts this much against a match.
CONTRADICTION = 2
# Square roots of the speeds below which the vehicle surely stands, and above which it surely moves.
STANDING, DRIVING = (0.3, 1), (0.6, 2)
# The share of the variation that a match must explain, by the seconds matched: short footage fits many places.
MIN_EXPLAINED = (60, 300), (0.83, 0.6)
MIN_EVIDENCE = 10
# (seconds, lead): a clear match has this much more evidence than every offset that is this far away or more.
LEADS = ((1, 2), (4, 4))
# Most clocks are within two minutes of some time zone. Any other error needs a longer match.
ZONE_SECONDS, USUAL_ERROR = 1800, 120
UNUSUAL_HANDICAP, UNUSUAL_SECONDS = 6, 120
RULING_OUT_LEAD = 20
# Another drive may stop and turn at the same moments, but at other speeds in between. So a match's speeds may only
# differ by this much, by the seconds matched. They are first averaged over MISFIT_SECONDS.
MAX_MISFIT = (20, 45, 60, 90, 180, 240, 400), (0.005, 0.014, 0.024, 0.052, 0.1, 0.17, 0.3)
MISFIT_SECONDS = 5
# Those limits apply if 2 * USUAL_ERROR seconds of offsets were as plausible as the best. With fewer, a chance match is
# less likely, so the limits widen by this power of the ratio.
CHANCE_POWER = 1 / 6


@dataclass(frozen=True)
class Signals:
    """Speed and turning, every GRID_SECONDS from `start`. Both are 0 where they are not `known`."""

    start: float
    known: np.ndarray
    speed: np.ndarray
    turn: np.ndarray


@dataclass(frozen=True)
class ClockFit:
    """The evidence for each offset that may be added to the clock, and the best of them, if any fits at all.

    It is `clear` if no other offset comes close, and if another drive's track would hardly fit so well.
    """

    offsets: np.ndarray
    evidence: np.ndarray
    best: float | None = None
    clear: bool = False

    def rules_out(self, offset: float) -> bool:
        """Whether the evidence rejects this offset and all within a second of it."""
        near = self.evidence[np.abs(self.offsets - offset) <= 1]
        return self.best is not None and self.evidence.max() - (near.max() if len(near) else 0) > RULING_OUT_LEAD


NO_FIT = ClockFit(np.zeros(0), np.zeros(0))


def track_signals(track: Track, start: float, end: float) -> Signals | None:
    """The track's signals within MAX_ERROR of `start` to `end`. None if its speed and heading hardly vary there."""
    routes = [r for r in track.routes if r.times[-1] > start - MAX_ERROR and r.times[0] < end + MAX_ERROR]
    if not routes:
        return None
    times = np.arange(
        max(routes[0].times[0], start - MAX_ERROR), min(routes[-1].times[-1], end + MAX_ERROR), GRID_SECONDS
    )
    known, speed, turn = np.zeros((3, len(times)))
    for route in routes:
        velocity = np.gradient(route.points, route.times, axis=0)
        swerve = np.cross(velocity, np.gradient(velocity, route.times, axis=0))
        up = route.points / np.linalg.norm(route.points, axis=1, keepdims=True)
        # Near a stop the heading is noise.
        yaw = (swerve * up).sum(axis=1) / np.maximum((velocity**2).sum(axis=1), 3**2)
        part = slice(*np.searchsorted(times, route.times[[0, -1]]))
        known[part], turn[part] = 1, np.interp(times[part], route.times, yaw)
        speed[part] = np.sqrt(np.interp(times[part], route.times, np.gradient(route.metres, route.times)).clip(min=0))
    if known.sum() * GRID_SECONDS < MIN_SECONDS:
        return None
    eventful = np.ptp(speed[known > 0]) > 2 * SPEED_NOISE[1] or np.ptp(turn[known > 0]) > 2 * TURN_NOISE[1]
    return Signals(times[0], known, speed, turn) if eventful else None


def picture_signals(readings: np.ndarray) -> Signals | None:
    """The video's signals, from rows of (clock time, flow, slide)."""
    if len(readings) < 2:
        return None
    stamps = np.maximum.accumulate(readings[:, 0])
    times = np.arange(stamps[0], stamps[-1], GRID_SECONDS)
    known = np.diff(stamps)[np.searchsorted(stamps[1:-1], times, "right")] <= MAX_READING_GAP
    if known.sum() * GRID_SECONDS < MIN_SECONDS:
        return None
    flow, slide = smooth(np.column_stack([np.interp(times, stamps, column) for column in readings[:, 1:].T])).T
    # The flow depends on how near things are, as well as on the speed. The root makes stops count most.
    speed = np.sqrt(flow.clip(min=0))
    return Signals(
        times[0], known.astype(float), known * speed / (np.quantile(speed[known], 0.9) + 0.05), known * slide
    )


def fit_clock(picture: Signals, track: Signals) -> ClockFit:
    size = len(picture.known) + len(track.known) - 1
    padded = 1 << size.bit_length()

    def overlap(of_picture: np.ndarray, of_track: np.ndarray) -> np.ndarray:
        return np.fft.irfft(np.fft.rfft(of_picture[::-1], padded) * np.fft.rfft(of_track, padded), padded)[:size]

    offsets = track.start - picture.start + GRID_SECONDS * (np.arange(size) - len(picture.known) + 1)
    count = overlap(picture.known, track.known).round()

    def mean(of_picture: np.ndarray, of_track: np.ndarray) -> np.ndarray:
        return overlap(of_picture * picture.known, of_track * track.known) / np.maximum(count, 1)

    # The sign of a turn is ignored, since a mirrored picture turns the other way. That of the speed is not.
    by_speed = _correlation(picture.speed, track.speed, SPEED_NOISE, mean).clip(min=0) ** 2
    by_turn = _correlation(picture.turn, track.turn, TURN_NOISE, mean) ** 2
    seconds, explained = count * GRID_SECONDS, 1 - (1 - by_speed) * (1 - by_turn)
    evidence = -np.log(1 - explained) * seconds / INDEPENDENT_SECONDS / 2
    contradicted = mean(picture.speed < STANDING[0], track.speed > DRIVING[1])
    contradicted += mean(picture.speed > DRIVING[0], track.speed < STANDING[1])
    evidence -= CONTRADICTION * contradicted * seconds
    off_zone = np.abs((offsets + ZONE_SECONDS / 2) % ZONE_SECONDS - ZONE_SECONDS / 2)
    usual = off_zone <= USUAL_ERROR
    evidence = np.where(
        (seconds >= MIN_SECONDS) & (np.abs(offsets) <= MAX_ERROR), evidence - UNUSUAL_HANDICAP * ~usual, 0
    )

    best = int(evidence.argmax())
    close = evidence[best] >= MIN_EVIDENCE and explained[best] >= np.interp(seconds[best], *MIN_EXPLAINED)
    if not (close and (usual[best] or seconds[best] >= UNUSUAL_SECONDS)):
        return ClockFit(offsets, evidence)
    away = np.abs(offsets - offsets[best]) + 1e-3
    leads = all(evidence[best] - evidence[away >= seconds].max(initial=0) >= lead for seconds, lead in LEADS)
    as_likely = GRID_SECONDS * np.sum((off_zone <= off_zone[best]) & (seconds >= 0.9 * seconds[best]))
    allowed = np.interp(seconds[best], *MAX_MISFIT) * (2 * USUAL_ERROR / max(as_likely, 10)) ** CHANCE_POWER
    # A match with a track's very start or end leaves out the footage that would contradict it.
    allowed *= min(1, count[best] / min(picture.known.sum(), track.known.sum()) + seconds[best] / 1000) ** 2
    clear = leads and _speed_misfit(picture, track, best - len(picture.known) + 1) <= allowed
    return ClockFit(offsets, evidence, round(_peak(offsets, evidence, best), 1), bool(clear))


def _speed_misfit(picture: Signals, track: Signals, shift: int) -> float:
    """The error of predicting the track's speed from the picture's flow, as a share of the usual driving speed."""
    both = np.arange(max(0, -shift), min(len(picture.known), len(track.known) - shift))
    both = both[picture.known[both] * track.known[both + shift] > 0]
    window = np.ones(round(MISFIT_SECONDS / GRID_SECONDS))
    flow, turning, speed = (
        np.convolve(signal, window, "valid")
        for signal in (picture.speed[both] ** 2, np.abs(picture.turn[both]), track.speed[both + shift] ** 2)
    )
    # The measured flow levels off at speed, and a turn adds to it.
    terms = np.column_stack([flow, flow**2, turning])
    return float(
        np.std(speed - terms @ np.linalg.lstsq(terms, speed, rcond=None)[0]) / max(np.quantile(speed, 0.9), 1e-9)
    )


def _correlation(
    picture: np.ndarray,
    track: np.ndarray,
    noise: tuple[float, float],
    mean: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> np.ndarray:
    """The correlation at each offset. The noise in the divisor keeps two flat signals from matching."""
    one = np.ones(1)
    of_picture, of_track = mean(picture, one), mean(one, track)
    picture_variance = (mean(picture**2, one) - of_picture**2).clip(min=0) + noise[0] ** 2
    track_variance = (mean(one, track**2) - of_track**2).clip(min=0) + noise[1] ** 2
    return (mean(picture, track) - of_picture * of_track) / np.sqrt(picture_variance * track_variance)


def _peak(offsets: np.ndarray, evidence: np.ndarray, best: int) -> float:
    """The top of a parabola through the best and its neighbours."""
    before, top, after = np.pad(evidence, 1, mode="edge")[best : best + 3]
    return float(offsets[best] + GRID_SECONDS * (after - before) / (2 * (2 * top - before - after) + 1e-9))
