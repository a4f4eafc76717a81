"""The tables of a comparison, for people and for programs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import stdev
from typing import NamedTuple

from rdd.io.tables import Table, fraction
from rdd.scoring.comparing.intervals import Difference, Interval
from rdd.scoring.comparing.runs import Group


class Cost(NamedTuple):
    parameters: int
    gflops: float
    milliseconds: float


@dataclass(frozen=True, repr=False)
class Comparison:
    """The result of a comparison. `costs` is by row name, and has no entry for a prediction file."""

    groups: Sequence[Group]
    costs: Mapping[str, Cost]
    baseline: Group
    differences: Sequence[Difference]

    def __repr__(self) -> str:
        return self.joined(Table.as_titled)

    def _repr_html_(self) -> str:
        return self.joined(Table.as_html)

    def joined(self, form: Callable[[Table], str]) -> str:
        return "\n\n".join(map(form, self.tables()))

    def columns(self) -> dict[str, list[str]]:
        figures = [run.figures() for group in self.groups for run in group.runs]
        return {title: list(dict.fromkeys(name for each in figures for name in each[title])) for title in figures[0]}

    def tables(self) -> list[Table]:
        tables = []
        for title, columns in self.columns().items():
            header = ["Model", *columns]
            rows = [[group.name, *(_spread(group, title, column) for column in columns)] for group in self.groups]
            if title == "Overall":
                header += ["Runs", "Size", "Parameters", "GFLOPs", "ms an image"]
                for row, group in zip(rows, self.groups, strict=True):
                    row += [str(len(group.runs)), str(group.runs[0].img_size or "-")]
                    cost = self.costs.get(group.name)
                    row += (
                        [f"{cost.parameters:,}", f"{cost.gflops:.1f}", f"{cost.milliseconds:.1f}"]
                        if cost
                        else ["-"] * 3
                    )
                if any(len(group.runs) > 1 for group in self.groups):
                    title += ": mean ± standard deviation of the runs"
            tables.append(Table(title, header, rows))
        if self.differences:
            header = ["Model", "Figure", "Difference", "Over images", "Over images and seeds"]
            rows = [
                [each.name, each.figure, fraction(each.value, "+"), _bounds(each.over_images), _bounds(each.with_seeds)]
                for each in self.differences
            ]
            tables.append(Table(f"Difference from {self.baseline.name}, with 95% intervals", header, rows))
        return tables

    def records(self) -> list[dict[str, object]]:
        """One dictionary for each row, with plain numbers, ready for `pandas.DataFrame`."""
        records = {}
        for group in self.groups:
            record: dict[str, object] = {"Model": group.name, "Runs": len(group.runs), "Size": group.runs[0].img_size}
            for title, columns in self.columns().items():
                for column in columns:
                    record |= {
                        column: group.mean(title, column),
                        f"{column} deviation": _deviation(group, title, column),
                    }
            costs = zip(("Parameters", "GFLOPs", "ms an image"), self.costs.get(group.name, (None,) * 3), strict=True)
            records[group.name] = record | dict(costs) | {"Baseline": self.baseline.name}
        for each in self.differences:
            numbers = (each.value, *(each.over_images or (None, None)), *(each.with_seeds or (None, None)))
            names = ("difference", "low", "high", "low with seeds", "high with seeds")
            records[each.name] |= {f"{each.figure} {name}": value for name, value in zip(names, numbers, strict=True)}
        return list(records.values())


def _deviation(group: Group, table: str, column: str) -> float | None:
    values = [value for seeds in group.values(table, column) for value in seeds]
    return stdev(values) if len(values) > 1 else None


def _spread(group: Group, table: str, column: str) -> str:
    mean, deviation = group.mean(table, column), _deviation(group, table, column)
    return fraction(mean) if deviation is None else f"{fraction(mean)} ± {fraction(deviation)}"


def _bounds(interval: Interval | None) -> str:
    return " to ".join(fraction(end, "+") for end in interval) if interval else "-"
