"""A dataset in a few lines of plain text."""

from collections import Counter, defaultdict
from typing import TYPE_CHECKING

from rich.cells import cell_len

if TYPE_CHECKING:
    from rdd.data.dataset import Dataset


def counted(counts: Counter[str], limit: int = 12) -> str:
    """`Repair 364, Block crack 1`: the commonest first."""
    more = f" and {len(counts) - limit} more names" if len(counts) > limit else ""
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common(limit)) + more


def _table(dataset: "Dataset") -> list[str]:
    images: dict[str, Counter[str]] = defaultdict(Counter)
    boxes: dict[str, Counter[str]] = defaultdict(Counter)
    for image in dataset.labelled:
        images[image.folder].update(("images", *image.splits, *(() if len(image.truth) else ("no box",))))
        boxes[image.folder].update(image.truth.names)
    columns = ("images", "train", "val", "no box")
    counts = [
        (folder, [*(images[folder][column] for column in columns), *(boxes[folder][name] for name in dataset.classes)])
        for folder in sorted(images)
    ]
    if len(counts) > 1:
        counts.append(("total", [sum(column) for column in zip(*(row for _, row in counts), strict=True)]))
    rows = [["folder", *columns, *dataset.classes], *([name, *(f"{n:,}" for n in row)] for name, row in counts)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join([row[0] + gaps[0], *map(str.__add__, gaps[1:], row[1:])]))
    return lines


def summarise(dataset: "Dataset", with_problems: bool) -> str:
    lines = [f"Data: {dataset.root} ({dataset.formats})", *_table(dataset), f"Split: {dataset.split_source}"]
    if tests := len(dataset.images("test")):
        lines.append(f"{tests:,} labelled test images are held back")
    if unlisted := sum(not image.splits for image in dataset.labelled):
        lines.append(f"{unlisted:,} images are in neither list, and used for neither training nor validation")
    unknown = dataset.unknown_labels
    if known := dataset.skipped_labels - unknown:
        lines.append(f"Labels of other classes, left out: {counted(known)}")
    if unknown:
        lines.append(f"Labels with unknown names, left out (add them as classes or aliases): {counted(unknown)}")
    lines += [f"{count:,} {note}" for note, count in dataset.findings.notes.items()]
    if with_problems and dataset.findings.problems:
        lines.append("Problems (`rdd data check` lists them all):")
        for kind, problems in dataset.findings.by_kind().items():
            lines.append(f"  {len(problems):,} x {kind}, such as {problems[0].file}: {problems[0].detail}")
    # A file name may hold bytes that are not text.
    return "\n".join(lines).encode(errors="replace").decode()
