"""Finished runs, as their work folders describe them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from rdd.errors import UserError


@dataclass(frozen=True)
class Run:
    folder: Path
    metrics: dict[str, Any]
    weights: Path
    img_size: int
    scored_on: str  # a fingerprint of the images and their labels
    history: list[dict[str, Any]]  # empty for a test

    @classmethod
    def read(cls, folder: Path) -> Self:
        def load(name: str) -> Any:
            return json.loads((folder / name).read_text(encoding="utf-8"))

        try:
            scored = load("scored.json")
            history = load("history.json") if (folder / "history.json").exists() else []
            weights = folder / scored["weights"]
            return cls(folder, load("metrics.json"), weights, scored["img_size"], scored["scored_on"], history)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UserError(
                f"{folder} holds no finished run ({error}): score it with `rdd test --work-dir`."
            ) from error

    def figures(self) -> dict[str, float | None]:
        """The columns of the papers' tables."""
        metrics = self.metrics
        return {
            "mAP50": metrics["map50"],
            "mAP50-95": metrics["map50_95"],
            "F1": metrics["f1"],
            **{f"F1 {country}": group["f1"] for country, group in metrics["per_country"].items()},
            **{f"mAP50 {name}": group["map50"] for name, group in metrics["per_class"].items()},
        }


def ranked(runs: Sequence[Run]) -> list[Run]:
    """Best mAP50 first."""
    for run in runs:
        if run.scored_on != runs[0].scored_on:
            raise UserError(
                f"{runs[0].folder} and {run.folder} were scored on different images or labels and cannot be ranked: "
                "run `rdd test` on both with the same --data and --split."
            )
    return sorted(runs, key=lambda run: -(run.metrics["map50"] or 0))
