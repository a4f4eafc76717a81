"""The folder in which the app keeps surveys, each in a folder of its name."""

import json
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rdd.errors import UserError
from rdd.survey.app.jobs import Job, Record
from rdd.survey.app.live import LiveSurvey
from rdd.survey.app.order import Order
from rdd.survey.names import OLD_JOURNAL, STORE, is_survey_folder
from rdd.survey.report.data import days_of
from rdd.survey.scan.finder import DefectFinder
from rdd.survey.store.geopackage import transaction

# Orders name the user's files, so they are kept outside the survey's folder, which may be shared.
ORDERS = ".rdd-orders"
# A folder name that is valid on every system.
NAME = re.compile(r'(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))(?![. ])[^\x00-\x1f<>:"/\\|?*]{1,80}(?<![. ])', re.I)
# The most surveys kept in memory. Each takes memory in proportion to its defects.
MAX_OPEN = 3


class Workspace:
    def __init__(self, folder: Path, load_detector: Callable[[], DefectFinder]) -> None:
        if folder.exists() and not folder.is_dir():
            raise UserError(f"{folder} is a file: name the folder that your surveys are in, or a new one.")
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.load_detector = folder.resolve(), load_detector
        self.jobs: dict[str, Job] = {}
        self._open: dict[str, LiveSurvey] = {}
        self._lock = threading.RLock()
        for file in (self.folder / ORDERS).glob("*.json"):
            with suppress(ValidationError):
                self.jobs[file.stem] = Job(Record.model_validate_json(file.read_bytes()), self.folder / file.stem, file)

    def finished(self) -> list[str]:
        """The names of the surveys that can be opened, the latest first."""
        folders = filter(_is_finished, self.folder.iterdir())
        return [each.name for each in sorted(folders, key=lambda each: -each.stat().st_mtime)]

    def overview(self) -> list[dict[str, Any]]:
        finished, jobs = self.finished(), dict(self.jobs)
        return [
            {"name": name, "path": self.folder / name, "job": jobs[name].brief() if name in jobs else None}
            | {"facts": _facts(self.folder / name) if name in finished else None}
            for name in dict.fromkeys([*(name for name in jobs if name not in finished), *finished])
        ]

    def open(self, name: str) -> LiveSurvey:
        with self._lock:
            if not (_is_finished(self.folder / name) if name in self._open else name in self.finished()):
                raise UserError(f"{self.folder} has no finished survey called {name}.")
            return self._live(name)

    def _live(self, name: str) -> LiveSurvey:
        self._open[name] = self._open.pop(name) if name in self._open else LiveSurvey(self.folder / name)
        for each in list(self._open.values())[:-MAX_OPEN]:
            each.release()
        return self._open[name]

    def place_for(self, name: str) -> Path:
        """The folder for this name. It must be a survey's, or not exist yet."""
        out = self.folder / name
        if not (NAME.fullmatch(name) or name in self.finished()):
            raise UserError(
                f"“{name}” cannot be a folder's name: use up to 80 letters, and none of < > : \" / \\ | ? *"
            )
        if out.exists() and name not in self.jobs and not is_survey_folder(out):
            raise UserError(f"{out} already exists, and is not a survey: choose another name.")
        return out

    def start(self, order: Order) -> None:
        with self._lock:
            out = self.place_for(order.name)
            if (job := self.jobs.get(order.name)) and job.is_active:
                raise UserError(f"{order.name} is being worked on: wait for that, or stop it.")
            job = Job(Record(order=order), out, self.folder / ORDERS / f"{order.name}.json")
            job.start(self.load_detector, self._live(order.name).publisher)
            self.jobs[order.name] = job

    def job(self, name: str) -> Job:
        if name not in self.jobs:
            raise UserError(f"Nothing is being added to {name}.")
        return self.jobs[name]

    def dismiss(self, name: str) -> None:
        """Forgets a job. The scan's journal stays, so a scan of the same footage would continue from there."""
        with self._lock:
            if not self.job(name).is_active:
                self.jobs.pop(name).forget()

    def close(self) -> None:
        for job in self.jobs.values():
            job.stop()
        for job in self.jobs.values():
            job.join()
        for survey in self._open.values():
            survey.close()


def _is_finished(folder: Path) -> bool:
    with suppress(OSError):
        return (folder / STORE).exists() or ((folder / OLD_JOURNAL).exists() and (folder / "defects.geojson").exists())
    return False


def _facts(folder: Path) -> dict[str, Any]:
    """A survey's key figures, read from its layers because an analysis is slow. Empty for an earlier format."""
    with suppress(UserError, OSError, ValueError), transaction(folder / STORE) as database:
        runs = database.execute("SELECT recordings FROM runs WHERE NOT earlier")
        return {
            "days": days_of([recording for (recordings,) in runs for recording in json.loads(recordings)]),
            "defects": database.execute("SELECT count(*) FROM defects").fetchone()[0],
            "metres": dict(database.execute("SELECT condition, sum(length_m) FROM stretches GROUP BY condition")),
        }
    return {}
