"""Which of the wanted classes each name in the labels means."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from rdd.classes import RDD_CLASSES, canonical_name, class_key
from rdd.errors import UserError


def classes_among(names: Iterable[str], aliases: Mapping[str, str] | None = None) -> tuple[str, ...]:
    """A class list that holds all the names: the four of RDD2022 first if any is there, then the rest in order."""
    found: dict[str, str] = {}
    for name in sorted(set(names)):
        found.setdefault(class_key(name, aliases), canonical_name(name, aliases))
    others = sorted(set(found.values()) - set(RDD_CLASSES))
    return (*(() if others and len(others) == len(found) else RDD_CLASSES), *others)


class ClassMap:
    def __init__(self, classes: Sequence[str], aliases: Mapping[str, str] | None) -> None:
        if isinstance(classes, str) or not classes or not all(isinstance(name, str) for name in classes):
            raise UserError(f"classes is {classes!r}: give a list of names, such as ('D00', 'D10') or ('pothole',).")
        self.classes = tuple(classes)
        self.skipped: Counter[str] = Counter()
        self._aliases = {str(alias): str(name) for alias, name in (aliases or {}).items()}
        self._seen: dict[str, tuple[int | None, str]] = {}
        self._labels: dict[str, int] = {}
        targets = {class_key(name) for name in self._aliases.values()}
        for label, name in enumerate(self.classes):
            # A class that aliases lead to is not led on again, so that two classes can swap their labels.
            key = class_key(name) if class_key(name) in targets else class_key(name, self._aliases)
            if (first := self._labels.setdefault(key, label)) != label:
                raise UserError(
                    f"classes has both {self.classes[first]!r} and {name!r}, which are one class: drop one."
                )

    def label(self, name: str) -> int | None:
        """The index of the name's class. Names of no wanted class are counted in `skipped`."""
        if name not in self._seen:
            self._seen[name] = self._labels.get(class_key(name, self._aliases)), canonical_name(name, self._aliases)
        label, our_name = self._seen[name]
        if label is None:
            self.skipped[our_name] += 1
        return label
