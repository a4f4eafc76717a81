"""Brings pictures into a survey's folder."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from rdd.survey.names import PICTURES
from rdd.survey.records import SurveyRun

# How a whole file of each kind begins and ends.
MARKS = {".jpg": (b"\xff\xd8", b"\xff\xd9"), ".png": (b"\x89PNG", b"IEND")}


@dataclass
class IncomingPictures:
    """The source of each picture that the folder needs. They are copied just before the store is written."""

    out: Path
    _origins: dict[str, list[Path]] = field(default_factory=dict)

    def take(self, run: SurveyRun, folder: Path, held: SurveyRun | None) -> None:
        """Registers a run's pictures in `folder` for copying, and renames them. Those of `held` keep their names."""
        names = {each.id: each.picture for each in held.observations} if held else {}
        for each in run.observations:
            origin, each.picture = folder / each.picture, names.get(each.id, each.own_picture)
            self._origins.setdefault(each.picture, []).append(origin)
        for name in sorted(run.shared_pictures):
            self._origins.setdefault(name, []).append(folder / name)

    def copy(self) -> Iterator[Path]:
        """Copies the pictures, and yields each that is missing or broken."""
        (self.out / PICTURES).mkdir(exist_ok=True)
        partial = self.out / PICTURES / ".partial"
        for name, origins in self._origins.items():
            if read_picture(self.out / name):
                continue
            if content := next(filter(None, map(read_picture, origins)), None):
                partial.write_bytes(content)
                partial.replace(self.out / name)
            else:
                yield origins[0]


def read_picture(path: Path) -> bytes | None:
    """A picture's bytes, or None unless it is a complete JPEG or PNG. Links are refused: they could lead anywhere."""
    try:
        content = b"" if path.is_symlink() or path.parent.is_symlink() else path.read_bytes()
    except OSError:
        return None
    start, end = MARKS[path.suffix]
    return content if content.startswith(start) and content.rfind(end) > 0 else None
