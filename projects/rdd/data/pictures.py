"""Pictures of a dataset: class counts, box shapes and a contact sheet."""

import math
import tempfile
import warnings
from contextlib import suppress
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter

from rdd.classes import DESCRIPTIONS
from rdd.data.contents import Dataset, LabelledImage
from rdd.data.findings import Kind
from rdd.errors import UserError
from rdd.io.atomic import atomic_path
from rdd.io.drawing import class_colour, contact_sheet, draw_detections, tinted
from rdd.io.images import UnreadableImage, read_image, write_image
from rdd.io.masks import read_mask

SHEET_COLUMNS, SHEET_ROWS, SHEET_CELL = 6, 4, 320
MAX_CLASSES_DRAWN = 30
MAX_POINTS_PER_CLASS = 3000
_SPLIT_COLOURS = {"train": "#35618f", "val": "#e69f00", "test": "#009e73", "in no list": "#888888"}


def picture_folder(root: Path, chosen: Path | None = None) -> Path:
    """The folder for the pictures: `chosen`, or one in work_dirs. It never lies inside the dataset."""
    if chosen is not None:
        if chosen.resolve().is_relative_to(root.resolve()):
            raise UserError(
                f"--out {chosen} is inside {root}, where the pictures would be read as data: "
                "choose a folder outside it."
            )
        return chosen
    folder = Path("work_dirs/data_check") / root.resolve().name
    return Path(tempfile.mkdtemp(prefix="data_check_")) if folder.resolve().is_relative_to(root.resolve()) else folder


def draw_dataset(dataset: Dataset, folder: Path) -> None:
    # Do not read dollar signs in class names as maths, and do not warn of letters that the font lacks.
    with rc_context({"text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        for name, figure in (("class_counts.png", _class_counts(dataset)), ("box_shapes.png", _box_shapes(dataset))):
            figure.suptitle(dataset.root.resolve().name.encode(errors="replace").decode())
            with atomic_path(folder / name) as partial:
                figure.savefig(partial, format="png", dpi=110)
    write_image(folder / "contact_sheet.jpg", _contact_sheet(dataset))


def _caption(name: str) -> str:
    description = DESCRIPTIONS.get(name, name)
    return name[:40] if description.casefold() == name.casefold() else f"{name} {description}"


def _class_counts(dataset: Dataset) -> Figure:
    counts = {split: np.zeros(len(dataset.classes), int) for split in _SPLIT_COLOURS}
    for image in dataset.labelled:
        np.add.at(counts[image.splits[0] if image.splits else "in no list"], image.truth.labels, 1)
    names = dataset.classes[:MAX_CLASSES_DRAWN]
    skipped = dataset.skipped_labels.most_common(MAX_CLASSES_DRAWN)
    series = [
        (split, _SPLIT_COLOURS[split], [*each[: len(names)], *[0] * len(skipped)]) for split, each in counts.items()
    ]
    series.append(("left out", "#cccccc", [0] * len(names) + [count for _, count in skipped]))

    rows = range(len(names) + len(skipped))
    figure = Figure((8, 1.6 + 0.35 * len(rows)), layout="constrained")
    axes, ends = figure.subplots(), np.zeros(len(rows), int)
    for label, colour, values in series:
        if any(values):
            axes.barh(rows, values, left=ends, color=colour, label=label)
            ends += values
    for row, end in enumerate(ends):
        axes.annotate(f"{end:,}", (end, row), (4, 0), textcoords="offset points", va="center")
    axes.set_yticks(rows, [_caption(name) for name in (*names, *(name for name, _ in skipped))])
    axes.set(xlabel="boxes", xlim=(0, max(ends.max(), 1) * 1.12), ylim=(len(rows) - 0.4, -0.6))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if ends.any():
        figure.legend(loc="outside right upper", frameon=False)
    return figure


def _box_shapes(dataset: Dataset) -> Figure:
    truths = [image.truth for image in dataset.labelled]
    sides = np.concatenate([(t.boxes[:, 2:] - t.boxes[:, :2]) * 100 / (t.width, t.height) for t in truths])
    labels = np.concatenate([truth.labels for truth in truths])
    figure = Figure((8, 6), layout="constrained")
    axes = figure.subplots()
    for label in np.argsort(-np.bincount(labels), kind="stable")[:MAX_CLASSES_DRAWN]:
        if len(points := sides[labels == label]):
            xs, ys = points[:: math.ceil(len(points) / MAX_POINTS_PER_CLASS)].T
            colour = np.array(class_colour(label)) / 300  # darker than on asphalt, to show on white
            axes.scatter(xs, ys, s=9, color=colour, alpha=0.6, linewidths=0, label=_caption(dataset.classes[label]))
    limits = (min(0.8, sides.min(initial=1) * 0.8), 110)
    axes.set(xscale="log", yscale="log", xlim=limits, ylim=limits)
    axes.set(xlabel="box width, % of the image's", ylabel="box height, % of the image's")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())
    if len(labels):
        figure.legend(loc="outside right upper", frameon=False, markerscale=2.5)
    return figure


def _sheet_images(dataset: Dataset) -> list[LabelledImage]:
    """Photos whose rotation is in doubt, then each class in turn, in an order that is the same each time."""
    unreadable, doubtful = (
        {problem.file for problem in dataset.findings.of_kind(kind)}
        for kind in (Kind.UNREADABLE_IMAGE, Kind.UNKNOWN_ROTATION)
    )
    shuffled = (dataset.labelled[index] for index in np.random.default_rng(0).permutation(len(dataset.labelled)))
    images = [image for image in shuffled if image.path not in unreadable]
    by_class: list[list[LabelledImage]] = [[] for _ in dataset.classes]
    for image in images:
        for label in set(image.truth.labels.tolist()):
            by_class[label].append(image)
    in_turn = filter(None, chain.from_iterable(zip_longest(*by_class)))
    ordered = chain((image for image in images if image.path in doubtful), in_turn, images)
    return list({image.path: image for image in ordered}.values())[: SHEET_COLUMNS * SHEET_ROWS]


def _contact_sheet(dataset: Dataset) -> np.ndarray:
    import cv2

    cells = []
    for image in _sheet_images(dataset):
        pixels = read_image(image.path, SHEET_CELL).pixels
        # Shrunk before drawing, so that lines and captions stay legible.
        size = [max(1, round(side * SHEET_CELL / max(pixels.shape[:2]))) for side in pixels.shape[1::-1]]
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        with suppress(UnreadableImage):  # the check has already reported it
            if image.mask:
                mask = read_mask(image.mask, image.truth.width, image.truth.height)
                pixels = tinted(pixels, cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST))
        cells.append(draw_detections(pixels, image.truth))
    return contact_sheet(cells, min(SHEET_COLUMNS, max(len(cells), 1)), SHEET_CELL)
