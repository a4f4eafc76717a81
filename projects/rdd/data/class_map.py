"""Maps the names in label files to the wanted classes."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from rdd.classes import RDD_CLASSES, broader_class, canonical_name, class_key
from rdd.errors import UserError


def classes_among(names: Iterable[str], aliases: Mapping[str, str] | None = None) -> tuple[str, ...]:
    """A class list that holds all the names: those of RDD2022's four first, then the rest in order."""
    found: dict[str, str] = {}
    for name in sorted(set(names)):
        found.setdefault(class_key(name, aliases), canonical_name(name, aliases))
    others = sorted(set(found.values()) - set(RDD_CLASSES))
    return (*(name for name in RDD_CLASSES if name in found.values()), *others) or RDD_CLASSES


class ClassMap:
    def __init__(self, classes: Sequence[str], aliases: Mapping[str, str] | None) -> None:
        if isinstance(classes, str) or not classes or not all(isinstance(name, str) for name in classes):
            raise UserError(f"classes is {classes!r}: give a list of names, such as ('D00', 'D10') or ('pothole',).")
        self.classes = tuple(classes)
        self.skipped: Counter[str] = Counter()
        self.broadened: Counter[tuple[str, str]] = Counter()  # counts (specific name, the class it was read as)
        self._aliases = {str(alias): str(name) for alias, name in (aliases or {}).items()}
        self._seen: dict[str, tuple[int | None, str, bool]] = {}
        self._labels: dict[str, int] = {}
        targets = {class_key(name) for name in self._aliases.values()}
        for label, name in enumerate(self.classes):
            # Aliases are not applied to a class that is itself an alias's target, so two classes can swap labels.
            key = class_key(name) if class_key(name) in targets else class_key(name, self._aliases)
            if (first := self._labels.setdefault(key, label)) != label:
                raise UserError(
                    f"classes has both {self.classes[first]!r} and {name!r}, which are one class: drop one."
                )

    def label(self, name: str) -> int | None:
        """The index of the name's class. Names of no wanted class are counted in `skipped`."""
        if name not in self._seen:
            self._seen[name] = self._look_up(name)
        label, our_name, is_broadened = self._seen[name]
        if label is None:
            self.skipped[our_name] += 1
        elif is_broadened:
            self.broadened[name, self.classes[label]] += 1
        return label

    def _look_up(self, name: str) -> tuple[int | None, str, bool]:
        """The label, our name, and whether a broader class was used, as `pothole` is for `Small pothole`."""
        label, our_name = self._labels.get(class_key(name, self._aliases)), canonical_name(name, self._aliases)
        broader = broader_class(our_name) if label is None and class_key(our_name) == class_key(name) else None
        if broader is None:
            return label, our_name, False
        return self._labels.get(class_key(broader, self._aliases)), canonical_name(broader, self._aliases), True
