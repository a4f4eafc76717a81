"""From a stream of pictures to their results, in order: reading and the networks' work overlap."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rdd.detections import Detections
from rdd.errors import UserError
from rdd.inference.detector import Detector, PreparedPicture
from rdd.inference.letterbox import resize
from rdd.inference.pipeline import batched, threaded_map
from rdd.inference.prediction import Prediction
from rdd.inference.sources import PendingPicture, Source, pending_pictures
from rdd.io.images import Picture, UnreadableImage
from rdd.machine import usable_cores

OnUnreadable = Callable[[UserError], object] | None
# From a picture, its width and its height to the detector that searches it.
Choice = Callable[[PendingPicture, int, int], Detector]

MAX_READERS = 8


@dataclass(frozen=True, eq=False)
class Result:
    """One picture's detections, with its source and, if asked for, its pixels for showing."""

    detections: Detections
    path: Path | None
    time: float | None
    preview: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Prepared:
    """A picture that waits for its networks."""

    detector: Detector
    inputs: PreparedPicture
    finish: Callable[[Detections], Result]


def predict(
    sources: Source | Iterable[Source],
    usual: Detector,
    on_unreadable: OnUnreadable = None,
    preview_side: int | None = None,
    choose: Choice | None = None,
) -> Iterator[Result]:
    """The `usual` detector sets the size of a batch, and searches every picture unless another is chosen."""
    prepare = partial(_prepare, choose or (lambda *picture: usual), preview_side)
    prepared = threaded_map(prepare, pending_pictures(sources), min(usable_cores(), MAX_READERS))
    # More workers than streams, so that the networks do not wait while boxes are decoded.
    workers = 2 * usual.networks[0].runtime.streams
    for batch in threaded_map(_detect, batched(prepared, usual.settings.batch_size), workers):
        for result in batch:
            if isinstance(result, Result):
                yield result
            elif on_unreadable is None:
                raise result
            else:
                on_unreadable(result)


def _prepare(choose: Choice, preview_side: int | None, item: PendingPicture | UserError) -> Prepared | UserError:
    if isinstance(item, UserError):
        return item
    try:
        picture = item.read(lambda width, height: choose(item, width, height).long_side(width, height))
        preview = _preview(item, picture, preview_side) if preview_side else None
    except UnreadableImage as error:
        return error
    known: dict[str, Any] = {"image": item.name, "width": picture.width, "height": picture.height}
    path, time, detector = item.path, item.time, choose(item, picture.width, picture.height)
    inputs = detector.prepare(picture)
    return Prepared(detector, inputs, lambda found: Result(Prediction(**vars(found) | known), path, time, preview))


def _detect(batch: list[Prepared | UserError]) -> list[Result | UserError]:
    readable = [each for each in batch if isinstance(each, Prepared)]
    found = {
        detector: iter(detector.detect([each.inputs for each in readable if each.detector is detector]))
        for detector in {each.detector for each in readable}
    }
    return [each.finish(next(found[each.detector])) if isinstance(each, Prepared) else each for each in batch]


def _preview(item: PendingPicture, picture: Picture, side: int) -> np.ndarray:
    """A reduced picture is read again, larger: asking for pictures must not change what the networks see."""
    scale = min(1, side / max(picture.width, picture.height))
    width, height = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
    sharp = picture if picture.pixels.shape[1] >= width else item.read(lambda *size: side)
    return resize(sharp.pixels, width, height)
