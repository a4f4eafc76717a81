"""What a test leaves in its work folder."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.config import Config

from rdd.console import console
from rdd.detections import Detections
from rdd.errors import UserError
from rdd.io.atomic import write_text
from rdd.io.drawing import contact_sheet, draw_detections
from rdd.io.images import read_image, write_image
from rdd.io.paths import below_common_folder
from rdd.io.predictions import write_jsonl
from rdd.scoring import Report
from rdd.scoring.comparing.runs import fingerprint, outcomes_of
from rdd.scoring.plots import save_plots

SHOWN = 8
CELL = 400


@dataclass(frozen=True)
class Evaluation:
    report: Report
    predictions: Sequence[Detections]
    truths: Sequence[Detections]
    views: Mapping[str, Any]  # `tta`, `large` and `tile_size`, where they were given

    def write(self, cfg: Config, weights: Path, show_dir: Path | None = None) -> None:
        folder = Path(cfg.work_dir)
        figures = self.report.to_dict()
        # The run's own model is named relative to its folder, which may be moved.
        own = weights.resolve().parent == folder.resolve()
        method = ["tta" in self.views, cfg.test_cfg.get("precision"), cfg.model.get("test_cfg")]
        method += [self.views[name] for name in ("large", "tile_size") if name in self.views]
        run = {
            "weights": weights.name if own else str(weights.resolve()),
            "img_size": cfg.img_size,
            "scored_on": fingerprint(self.truths),
            "method": json.dumps(method, sort_keys=True),
        }
        outcomes_of(self.report, self.truths).save(folder)
        write_jsonl(folder / "predictions.jsonl", self.predictions)
        write_text(folder / "metrics.json", json.dumps(figures, indent=1))
        write_text(folder / "scored.json", json.dumps(run, indent=1))
        save_plots(self.report, folder)
        damaged = [index for index, truth in enumerate(self.truths) if len(truth)] or range(len(self.truths))
        chosen = damaged[:: max(1, len(damaged) // SHOWN)][:SHOWN]
        pictures = [picture for index in chosen for picture in self.pair(index, figures["score_thr"], CELL)]
        write_image(folder / "predictions.jpg", contact_sheet(pictures, columns=4, cell=CELL))
        if show_dir:
            self.show_all(show_dir, figures["score_thr"])
        console.print(f"Scored {weights} at {cfg.img_size} px. Metrics, predictions and pictures are in {folder}.")

    def pair(self, index: int, score_thr: float, long_side: int | None = None) -> list[np.ndarray]:
        """An image with its labels, and with its predictions."""
        truth, predicted = self.truths[index], self.predictions[index]
        assert predicted.scores is not None
        pixels = read_image(truth.image, long_side).pixels
        return [draw_detections(pixels, truth), draw_detections(pixels, predicted[predicted.scores >= score_thr])]

    def show_all(self, show_dir: Path, score_thr: float) -> None:
        paths = [Path(truth.image).absolute() for truth in self.truths]
        names = below_common_folder(paths)
        root = paths[0].parents[min(len(names[0].parts), len(paths[0].parents)) - 1]
        if show_dir.resolve().is_relative_to(root.resolve()):
            raise UserError(f"--show-dir {show_dir} is among the labelled images: choose a folder outside {root}.")
        for index, name in enumerate(names):
            target = show_dir / f"{name}.labelled-predicted.jpg"
            target.parent.mkdir(parents=True, exist_ok=True)
            write_image(target, np.hstack(self.pair(index, score_thr)))
