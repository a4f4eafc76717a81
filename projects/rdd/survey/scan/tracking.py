"""Counts each defect once, by following it through the pictures of a recording."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from math import dist
from typing import Any

import numpy as np

from rdd.detections import Detections, box_area, box_intersection, box_iou
from rdd.survey.gps.track import Place
from rdd.survey.scan.motion import motion_by_flow, motions_by_features, move_box, prolonged, share_covered
from rdd.survey.scan.sampling import Sample
from rdd.survey.scan.surface import road_rows
from rdd.survey.scan.tracklet import FlowStep, Sighting, Tracklet

# The share of the smaller box that a detection and a followed defect have in common, if they are one.
SAME_OVERLAP = 0.3
# The detector often wavers between classes, and gives a crack a second box for a part of it.
OTHER_CLASS_IOU = 0.25
NESTED_OVERLAP = 0.5
SLACK_PIXELS = 2  # lets thin boxes overlap
MAX_MISSES = 12
# While the camera stands, a detection that comes and goes stays the same defect for much longer.
STANDING_MISS = 0.05
# What is in the same spot of two photos taken this far apart is not the same piece of road.
LOOK_ALIKE_METRES = 4
# Further than a camera sees damage. A crack that runs on begins a new tracklet, which is joined to it afterwards.
MAX_METRES = 40
MAX_FLOW_STEPS = 4
# A new defect moves as the last one did in the same band of rows, or in one nearby.
BANDS, NEARBY_BANDS = 24, 3
# GPS distances shorter than this are too inexact to use.
LEAST_STEP_METRES = 0.1


@dataclass(eq=False)
class ActiveTrack:
    """A defect in view: its last `box` in grey pixels, and the `motion` since. `last_step` was `step_metres` long.

    `metres` were driven since it was first seen. `unsaved` has its best picture, until that is written.
    One that an earlier scan has `counted` is only followed.
    """

    tracklet: Tracklet
    box: np.ndarray
    motion: np.ndarray = field(default_factory=lambda: np.eye(3))
    last_step: np.ndarray = field(default_factory=lambda: np.eye(3))
    step_metres: float = 0
    metres: float = 0
    misses: float = 0
    counted: bool = False
    unsaved: Sample | None = None

    @property
    def expected(self) -> np.ndarray:
        return move_box(self.box, self.motion)


class Tracker:
    """`save_picture` is called with a defect's best picture, when it leaves the view or at `state`."""

    def __init__(self, scan: int, save_picture: Callable[[Tracklet, Sample], None]) -> None:
        self._scan, self._save_picture = scan, save_picture
        self._active: list[ActiveTrack] = []
        self._motion_a_metre: dict[int, np.ndarray] = {}
        self._count = 0
        self.metres = 0.0
        self._grey: np.ndarray | None = None
        self._place: Place | None = None
        self._moment: tuple[int, float | None] = (0, None)

    def update(self, sample: Sample, detections: Detections, counted: bool = False) -> list[Tracklet]:
        """Takes the next sample, and returns the new defects that have now passed."""
        passed = self._drop(self._active) if sample.is_isolated else self._follow(sample)
        self.metres = round(self.metres + sample.metres, 2)
        near_row = sum(road_rows(sample.surface)) / 2 if sample.surface else 0.5
        self._grey, self._place = sample.approach[-1], sample.place
        self._moment, aspect = (sample.file, sample.video_time), round(self._grey.shape[0] / self._grey.shape[1], 4)
        grey_size = np.array(self._grey.shape[::-1] * 2)
        detections = detections[np.argsort(-_scores(detections), kind="stable")]
        fractions = (detections.boxes.reshape(-1, 4) / (sample.size * 2)).clip(0, 1)
        boxes, labels = fractions * grey_size, detections.labels
        owners = self._match(boxes, labels, grey_size)
        repeats, improved = _repeats(boxes, labels), []
        for row, score in enumerate(_scores(detections).tolist()):
            if row not in owners and any(repeats[row, other] for other in owners):
                continue
            box, placed = tuple(fractions[row].tolist()), sample.place is not None
            driven = self.metres, sample.metres, box[3] > near_row
            sighting = Sighting(sample.file, sample.video_time, placed, int(labels[row]), score, box, aspect, *driven)
            if track := owners.get(row):
                track.box, track.motion, track.misses = boxes[row], np.eye(3), 0
                track.tracklet.sightings += 1
                track.tracklet.score = max(track.tracklet.score, score)
                if sighting.merit > track.tracklet.best.merit:
                    track.tracklet.best, track.unsaved = sighting, sample
            else:
                tracklet = Tracklet(self._scan, self._count, sighting, score)
                owners[row] = ActiveTrack(tracklet, boxes[row], unsaved=sample)
                self._active.append(owners[row])
                self._count += 1
            owners[row].counted |= counted
            owners[row].tracklet.note(sighting)
            improved += [owners[row].tracklet] if owners[row].tracklet.best is sighting else []
        for tracklet in improved:
            others = ((item.tracklet, fractions[row]) for row, item in owners.items() if item.tracklet is not tracklet)
            tracklet.beside = [(other.serial, box.round(5).tolist()) for other, box in others]
        return passed

    def finish(self) -> list[Tracklet]:
        return self._drop(self._active)

    def state(self) -> dict[str, Any]:
        """Plain data from which `restore` goes on."""
        self._save(self._active)
        return {
            "count": self._count,
            "metres": self.metres,
            "bands": [(band, motion.tolist()) for band, motion in self._motion_a_metre.items()],
            "active": [
                {
                    "tracklet": asdict(item.tracklet),
                    "metres": item.metres,
                    "misses": item.misses,
                    "counted": item.counted,
                }
                | {name: getattr(item, name).tolist() for name in ("box", "motion", "last_step")}
                | {"step_metres": item.step_metres}
                for item in self._active
            ],
        }

    def restore(self, state: dict[str, Any], last: Sample) -> None:
        self._count, self._grey, self._place = state["count"], last.approach[-1], last.place
        self._moment, self.metres = (last.file, last.video_time), state.get("metres", 0)
        self._motion_a_metre = {band: np.array(motion) for band, motion in state.get("bands", ())}
        for fields in state["active"]:
            arrays = {name: np.array(fields[name]) for name in ("box", "motion", "last_step")}
            self._active.append(ActiveTrack(**fields | arrays | {"tracklet": Tracklet.from_dict(fields["tracklet"])}))

    def _follow(self, sample: Sample) -> list[Tracklet]:
        """Moves the defects on to the sample, and drops those that can no longer be in it."""
        passed, before = [], self._grey
        earlier = {item: item.expected for item in self._active}
        measured = {item for item in self._active if not item.misses}
        for grey, metres in zip(sample.approach, sample.step_metres, strict=True):
            if before is None or not self._active:
                break
            far, gone = sample.far_from_last and grey is sample.approach[-1], []
            if far:
                steps = motions_by_features(before, grey, [item.expected for item in self._active])
            else:
                steps = [self._flow(item, before, grey, metres) for item in self._active]
            for item, step in zip(self._active, steps, strict=True):
                item.last_step = self._guess(item, metres, len(grey)) if step is None else step
                item.motion, item.step_metres = item.last_step @ item.motion, max(metres, LEAST_STEP_METRES)
                if step is None:
                    measured.discard(item)
                if (far and step is None) or not box_area(item.expected.clip(0, grey.shape[::-1] * 2)) > 1:
                    gone.append(item)
            passed += self._drop(gone)
            before = grey

        driven, gone = self._place.metres_to(sample.place) if self._place and sample.place else 0, []
        for item in self._active:
            moved = np.abs(item.expected - earlier[item]).max() > SLACK_PIXELS
            if moved and item in measured:
                self._note_flow(item, sample)
            item.misses += 1 if moved else STANDING_MISS
            item.metres += driven
            look_alike = sample.far_from_last and driven > LOOK_ALIKE_METRES and not moved
            if item.misses > MAX_MISSES or item.metres > MAX_METRES or look_alike:
                gone.append(item)
        return passed + self._drop(gone)

    def _flow(self, item: ActiveTrack, before: np.ndarray, after: np.ndarray, metres: float) -> np.ndarray | None:
        step = motion_by_flow(before, after, item.expected, self._guess(item, metres, len(after)))
        if step is not None and metres > LEAST_STEP_METRES:
            self._motion_a_metre[_band(item.expected, len(after))] = prolonged(step, 1 / metres)
        return step

    def _guess(self, item: ActiveTrack, metres: float, height: int) -> np.ndarray:
        """From one frame to the next the road moves much as it just did."""
        if item.step_metres:
            return prolonged(item.last_step, max(metres, LEAST_STEP_METRES) / item.step_metres)
        band = _band(item.expected, height)
        nearest = min(self._motion_a_metre, key=lambda other: abs(other - band), default=None)
        if nearest is None or abs(nearest - band) > NEARBY_BANDS:
            return item.last_step
        return prolonged(self._motion_a_metre[nearest], metres)

    def _note_flow(self, item: ActiveTrack, sample: Sample) -> None:
        """Of the middles of a box's sides, as `size` counts coordinates."""
        (x1, y1, x2, y2), (height, width) = item.box, sample.approach[-1].shape
        points = np.array([[x1, (y1 + y2) / 2, 1], [x2, (y1 + y2) / 2, 1]])
        start, end = (
            ((each[:, :2] - (width / 2, height / 2)) / width).round(4).ravel().tolist()
            for each in (points, points @ item.motion.T)
        )
        # Far away, the road moves too little to be measured.
        steps = [*item.tracklet.steps, FlowStep(self._moment, (sample.file, sample.video_time), start, end)]
        item.tracklet.steps = sorted(steps, key=lambda step: -dist(step.start, step.end))[:MAX_FLOW_STEPS]

    def _match(self, boxes: np.ndarray, labels: np.ndarray, grey_size: np.ndarray) -> dict[int, ActiveTrack]:
        """Pairs detections with followed defects, one to one, so that neighbours stay apart."""
        if not self._active:
            return {}
        slack = SLACK_PIXELS * np.array([-1, -1, 1, 1])
        expected = np.array([item.expected for item in self._active]).clip(0, grey_size) + slack
        iou = box_iou(boxes + slack, expected)
        same_class = labels[:, None] == [item.tracklet.best.label for item in self._active]
        # The last of a long crack to leave the view lies in a corner of its box.
        covered = [share_covered(box + slack, item.box + slack, item.motion) for box in boxes for item in self._active]
        overlap = np.maximum(_overlap(boxes + slack, expected), np.reshape(covered, iou.shape))
        possible = np.where(same_class, overlap >= SAME_OVERLAP, iou >= OTHER_CLASS_IOU)
        fit = iou * np.where(same_class, 1, 0.5)
        owners: dict[int, ActiveTrack] = {}
        for row, column in sorted(np.argwhere(possible).tolist(), key=lambda pair: -fit[tuple(pair)]):
            if row not in owners and self._active[column] not in owners.values():
                owners[row] = self._active[column]
        return owners

    def _drop(self, gone: list[ActiveTrack]) -> list[Tracklet]:
        self._save(gone)
        self._active = [item for item in self._active if item not in gone]
        return [item.tracklet for item in gone if not item.counted]

    def _save(self, items: list[ActiveTrack]) -> None:
        for item in items:
            if item.unsaved and not item.counted:
                self._save_picture(item.tracklet, item.unsaved)
                item.unsaved = None


def _band(box: np.ndarray, height: int) -> int:
    return int(BANDS * box[1::2].clip(0, height).mean() / height)


def _scores(detections: Detections) -> np.ndarray:
    return np.ones(len(detections)) if detections.scores is None else detections.scores


def _overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    smaller = np.minimum(box_area(first)[:, None], box_area(second)[None])
    return box_intersection(first, second) / np.maximum(smaller, 1e-9)


def _repeats(boxes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Marks the pairs of boxes in one picture that are the same damage."""
    same_class = labels[:, None] == labels[None]
    return np.where(same_class, _overlap(boxes, boxes) >= NESTED_OVERLAP, box_iou(boxes, boxes) >= NESTED_OVERLAP)
