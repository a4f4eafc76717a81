"""Finished runs, as their work folders describe them, and the groups that differ only in seed or fold."""

import json
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple, Self

from rdd.detections import Detections
from rdd.errors import UserError
from rdd.scoring.outcomes import Outcomes
from rdd.scoring.report import Report

SCORED = "scored.json"  # a folder that has it is finished


def identity(truth: Detections) -> tuple[str, int, int, list]:
    """A key that is equal for the same image and labels, wherever the data is stored."""
    boxes = sorted(zip(truth.names, truth.boxes.round().tolist(), strict=True))
    return Path(truth.image).name, truth.width, truth.height, boxes


def fingerprint(truths: Iterable[Detections]) -> str:
    return sha256(repr(sorted(map(identity, truths))).encode()).hexdigest()[:16]


def outcomes_of(report: Report, truths: Sequence[Detections]) -> Outcomes:
    """A report's outcomes, with the images in an order that all runs on them share."""
    return Outcomes.of(report.matches, sorted(range(len(truths)), key=lambda index: identity(truths[index])))


class Training(NamedTuple):
    """How a model was trained: `recipe` is equal where nothing but seed and fold differ."""

    recipe: Hashable
    seed: Hashable = None
    fold: Hashable = None


@dataclass(frozen=True)
class Run:
    folder: Path
    metrics: dict[str, Any]
    weights: Path
    img_size: int | None  # None for a prediction file
    scored_on: str  # a fingerprint of the images and their labels
    method: str | None  # the test's settings
    history: list[dict[str, Any]]  # empty for a test
    outcomes: Outcomes | None = None  # only for a prediction file; a run's are in its folder

    @classmethod
    def of_predictions(cls, path: Path, report: Report, truths: Sequence[Detections]) -> Self:
        return cls(path, report.to_dict(), path, None, fingerprint(truths), None, [], outcomes_of(report, truths))

    @classmethod
    def read(cls, folder: Path) -> Self:
        def load(name: str) -> Any:
            return json.loads((folder / name).read_text(encoding="utf-8"))

        try:
            scored, metrics = load(SCORED), load("metrics.json")
            history = load("history.json") if (folder / "history.json").exists() else []
            weights, method = folder / scored["weights"], scored.get("method")
            run = cls(folder, metrics, weights, scored["img_size"], scored["scored_on"], method, history)
            run.figures()
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise UserError(
                f"{folder} holds no finished run ({error}): score it with `rdd test --work-dir`."
            ) from error
        return run

    def figures(self) -> dict[str, dict[str, float | None]]:
        """The columns of the papers' tables, by table."""
        metrics, classes = self.metrics, self.metrics["per_class"].items()
        overall = {"mAP50": "map50", "mAP50-95": "map50_95", "F1": "f1", "Threshold": "score_thr"}
        overall |= {"Precision": "precision", "Recall": "recall"}
        return {
            "Overall": {column: metrics[key] for column, key in overall.items()},
            "F1 by country": {f"F1 {name}": group["f1"] for name, group in metrics["per_country"].items()},
            "mAP50 by class": {f"mAP50 {name}": group["map50"] for name, group in classes},
            "mAP50-95 by class": {f"mAP50-95 {name}": group["map50_95"] for name, group in classes},
        }


@dataclass(frozen=True)
class Group:
    """One row of a table."""

    name: str
    runs: list[Run]

    def by_images(self) -> dict[str, list[Run]]:
        """The runs of each fold, keyed by the fingerprint of its images."""
        prints = sorted({run.scored_on for run in self.runs})
        return {each: [run for run in self.runs if run.scored_on == each] for each in prints}

    def values(self, table: str, column: str) -> list[list[float]]:
        """A column's values by fold and seed. Missing values are left out."""
        folds = ([run.figures()[table].get(column) for run in runs] for runs in self.by_images().values())
        return [known for values in folds if (known := [value for value in values if value is not None])]

    def mean(self, table: str, column: str) -> float | None:
        """A column's mean. Each fold has the same weight, however many seeds it has."""
        return mean(map(mean, folds)) if (folds := self.values(table, column)) else None

    def history(self) -> list[dict[str, Any]]:
        """The mean history of the runs, over the epochs that all of them have."""
        epochs = zip(*(run.history for run in self.runs), strict=False)
        return [{key: mean(row[key] for row in rows) for key in set(rows[0]).intersection(*rows)} for rows in epochs]


def grouped(runs: Sequence[Run], training_of: Callable[[Path], Training]) -> list[Group]:
    """Groups runs that differ only in seed or fold. A repeat of the same seed and fold starts a new row."""
    members: dict[Hashable, list[Run]] = {}
    repeats: Counter[Hashable] = Counter()
    first_of_fold: dict[Hashable, Run] = {}
    for run in runs:
        recipe, seed, fold = training_of(run.weights.parent)
        kind = recipe, run.weights.name, run.img_size, run.method
        key = kind, repeats[kind, seed, fold]
        repeats[kind, seed, fold] += 1
        # Runs of one fold share their images. Tests of all folds' models may do so too.
        if (first := first_of_fold.setdefault((key, fold), run)).scored_on != run.scored_on:
            raise _unpaired(first.folder, run.folder)
        members.setdefault(key, []).append(run)
    groups = [Group(_shared_name(each), each) for each in members.values()]
    names = Counter(group.name for group in groups)
    return [group if names[group.name] == 1 else replace(group, name=str(group.runs[0].folder)) for group in groups]


def _shared_name(runs: list[Run]) -> str:
    """A group's name: `a` for `a-seed0` and `a-seed1`, or for `a` and `a-2`. Otherwise the first run's folder."""
    name, *others = {re.sub(r"([-_/\\]*(seed|fold)_?\d+|-\d+)+$", "", str(run.folder)) for run in runs}
    return name if name and not others and len(runs) > 1 else str(runs[0].folder)


def require_same_images(groups: Sequence[Group]) -> None:
    for group in groups:
        if group.by_images().keys() != groups[0].by_images().keys():
            raise _unpaired(groups[0].name, group.name)


def _unpaired(first: object, second: object) -> UserError:
    return UserError(
        f"{first} and {second} were scored on different images or labels and cannot be compared: "
        "give both the same folds, or run `rdd test` on both with the same --data and --split."
    )


def find_baseline(groups: Sequence[Group], name: str) -> Group:
    """The group with this row name, or with a run in this folder."""
    for group in groups:
        if name == group.name or Path(name).resolve() in (run.folder.resolve() for run in group.runs):
            return group
    raise UserError(f"--baseline {name} is not one of the rows: choose from {', '.join(each.name for each in groups)}.")
