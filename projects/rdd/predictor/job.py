"""A run of `rdd predict`: its files and outputs are checked first, then results stream to where they belong."""

import io
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from rdd.console import console
from rdd.detections import Detections
from rdd.errors import UserError
from rdd.inference.pipeline import threaded_map
from rdd.inference.sources import FoundFiles, find_sources, is_video
from rdd.inference.stream import MAX_READERS, Result
from rdd.io import submission
from rdd.io.gallery import PICTURE_SIDE, Gallery, MaskFolder
from rdd.io.predictions import open_output, write_lines, write_table
from rdd.io.video import UnreadableVideo, read_video_header
from rdd.machine import keep_freed_memory, usable_cores
from rdd.predictor import Predictor

Format = Literal["jsonl", "csv", "submission"]

SUFFIXES = {"jsonl": ".jsonl", "csv": ".csv", "submission": ".csv"}
LOGGED_EVERY = 500  # images, where there is no terminal for a progress bar


@dataclass
class Summary:
    images: int = 0
    damaged: int = 0
    boxes: Counter[str] = field(default_factory=Counter)
    cut: int = 0  # boxes beyond those that a submission's line may hold
    skipped: list[UserError] = field(default_factory=list)


class Job:
    """Refuses what cannot work before any model is loaded. Without `out`, it writes to standard output."""

    def __init__(
        self,
        sources: Sequence[str],
        out: Path | None,
        form: Format | None,
        show_dir: Path | None,
        mask_dir: Path | None = None,
    ) -> None:
        self.out, self.form = out, _choose_format(out, form)
        self.files = _unique([file for source in sources for file in find_sources(source)])
        self._leave_out(show_dir, Gallery.is_own)
        self._leave_out(mask_dir, MaskFolder.is_own)
        if out and out.exists() and (out.is_dir() or any(file.exists() and out.samefile(file) for file in self.files)):
            raise UserError(f"--out {out} is a folder or one of the inputs: name a new file.")
        if self.form == "submission":
            if video := next(filter(is_video, self.files), None):
                raise UserError(
                    f"{video} is a video, and a submission lists photos: leave it out, or use --format csv."
                )
            submission.check_names(self.files)
        self.gallery = Gallery(show_dir, self.files) if show_dir else None
        self.masks = MaskFolder(mask_dir, self.files) if mask_dir else None

    def _leave_out(self, folder: Path | None, is_own: Callable[[Path], bool]) -> None:
        """Skips the pictures that an earlier run saved inside an input folder."""
        if folder:
            inside = os.path.join(os.path.abspath(folder), "")
            own = {file for file in self.files if os.path.abspath(file).startswith(inside) and is_own(file)}
            self.files = [file for file in self.files if file not in own] or self.files

    def run(self, predictor: Predictor) -> Summary:
        summary = Summary()
        if self.masks and not predictor.has_surface:
            raise UserError(
                "--mask-dir needs a model with a surface head: use the bundled one, or an export made with --surface."
            )
        if self.form == "submission":
            submission.check_classes(predictor.classes)
        keep_freed_memory()
        predictions = self._predict(predictor, summary)
        encoding = "utf-8-sig" if self.form == "csv" else "utf-8"  # Excel needs the mark to read any script
        if not self.out and isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # `> file` must be readable as --out is
        with open_output(self.out, encoding) if self.out else nullcontext(sys.stdout) as file:
            if self.form == "submission":
                summary.cut = submission.write_submission(file, predictions)
            else:
                (write_table if self.form == "csv" else write_lines)(file, predictions)
        return summary

    def _predict(self, predictor: Predictor, summary: Summary) -> Iterator[Detections]:
        results = predictor.results(
            FoundFiles(self.files), summary.skipped.append, PICTURE_SIDE if self.gallery else None
        )
        if self.gallery or self.masks:
            results = threaded_map(self._save_pictures, results, min(usable_cores(), MAX_READERS))
        # Results on the same terminal would tear the bar, and show progress themselves.
        hidden = not console.is_terminal or (self.out is None and sys.stdout.isatty())
        columns = (BarColumn(), MofNCompleteColumn(), "images", TimeRemainingColumn())
        with Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=hidden) as progress:
            total = sum(map(_count_pictures, self.files))
            task = progress.add_task("", total=total)
            for result in results:
                summary.images += 1
                summary.damaged += len(result.detections) > 0
                summary.boxes.update(result.detections.names)
                progress.update(task, completed=summary.images + len(summary.skipped))
                if not console.is_terminal and summary.images % LOGGED_EVERY == 0:
                    console.print(f"{summary.images} of {total} images")
                yield result.detections

    def _save_pictures(self, result: Result) -> Result:
        assert result.path
        if self.gallery and result.preview is not None:
            self.gallery.save(result.path, result.time, result.preview, result.detections)
        if self.masks:
            self.masks.save(result.path, result.time, result.detections)
        return result


def _choose_format(out: Path | None, form: Format | None) -> Format:
    form = form or ("csv" if out and out.suffix.lower() == ".csv" else "jsonl")
    if out and out.suffix.lower() != SUFFIXES[form]:
        raise UserError(
            f"--out {out} has the wrong ending: use .jsonl for JSON Lines, .csv for a table or a submission."
        )
    return form


def _unique(files: list[Path]) -> list[Path]:
    first: dict[str, Path] = {}
    for file in files:
        first.setdefault(os.path.abspath(file), file)
    return list(first.values())


def _count_pictures(file: Path) -> int:
    if not is_video(file):
        return 1
    try:
        header = read_video_header(file)
    except UnreadableVideo:
        return 1  # it is reported when its turn comes
    return round((header.duration or 0) * (header.frame_rate or 0))
