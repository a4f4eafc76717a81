"""Takes a command's footage into a survey: searches what is new, and passes over what it holds."""

import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rdd.errors import UserError
from rdd.survey.footage.finding import find_footage, source_id
from rdd.survey.footage.reading import read_footage
from rdd.survey.footage.recordings import Footage
from rdd.survey.formats.importing import import_scan, recognise_sources, unfinished_pictures
from rdd.survey.locate.placing import place_run
from rdd.survey.names import WORK
from rdd.survey.records import Source, Survey, SurveyRun, fingerprint
from rdd.survey.scan.finder import DefectFinder
from rdd.survey.scan.identity import describe_search, require_same_search
from rdd.survey.scan.journal import Journal, pack, unpack
from rdd.survey.scan.log import ScanLog
from rdd.survey.scan.scanning import scan_footage
from rdd.survey.settings import SurveySettings
from rdd.survey.store.merging import add_run
from rdd.survey.store.pictures import IncomingPictures


@dataclass
class Intake:
    """`on_placed` is called whenever the footage has been placed anew, and `on_progress` with the share that is done.

    Afterwards, `run` is what was searched or placed anew, and `passed_over` are the files that needed neither.
    """

    sources: Sequence[Path]
    tracks: Sequence[Path]
    settings: SurveySettings
    load_detector: Callable[[], DefectFinder]
    on_placed: Callable[[Footage], object] = lambda footage: None
    on_progress: Callable[[float], object] = lambda share: None
    run: SurveyRun | None = None
    passed_over: list[Path] = field(default_factory=list)

    @property
    def says_how_to_place(self) -> bool:
        return bool(self.tracks) or self.settings.says_how_to_place

    def add_to(self, survey: Survey, pictures: IncomingPictures, on_read: Callable[[Footage], object]) -> None:
        """`on_read` may refuse the footage before the long work."""
        out, ids = pictures.out, {path: source_id(path) for path in find_footage(self.sources)}
        command, detector = fingerprint(sorted(set(ids.values()))), self.load_detector()
        if not _repeated(survey, ids, command):
            self._import_scan(survey, out, ids, detector)
        recognise_sources(survey, ids)
        holders = {source.id: run for run in survey.runs for source in run.sources}
        for run in {holders[each] for each in ids.values() if each in holders}:
            require_same_search(out, run.search, describe_search(detector, self.settings))

        held = _repeated(survey, ids, command)
        first_names = {each: path for path, each in reversed(ids.items())}
        own = {source.id for source in held.sources} if held else set()
        paths = [path for each, path in first_names.items() if each in own or each not in holders]
        if held and held.placed_by_options and not self.says_how_to_place:
            paths = []
        footage = read_footage(paths, self.tracks, self.settings) if paths else None
        if (
            footage
            and held
            and held.routes
            and not any(each.offered or each.track.routes for each in footage.recordings)
        ):
            raise UserError(f"{out} has positions for this footage, which this command would drop: add its --track.")
        self.passed_over = sorted(ids.keys() - set(paths))
        if footage:
            on_read(footage)
            journal = _journal_of(out, [ids[path] for path in paths])
            self.run = self._scan(footage, journal, {path: ids[path] for path in paths}, detector, held, out)
            self.run.command = held.command if held else command
            add_run(survey, self.run, journal.folder, pictures)

    def _import_scan(self, survey: Survey, out: Path, ids: dict[Path, str], detector: DefectFinder) -> None:
        journal = _journal_of(out, list(ids.values()))
        if not journal.exists() and (entries := import_scan(survey, out, ids, self.tracks, detector, self.settings)):
            journal.folder.mkdir(parents=True, exist_ok=True)
            for picture in unfinished_pictures(survey, out):
                picture.replace(journal.folder / picture.name)
            journal.rewrite(entries)

    def _scan(
        self,
        footage: Footage,
        journal: Journal,
        ids: dict[Path, str],
        detector: DefectFinder,
        held: SurveyRun | None,
        out: Path,
    ) -> SurveyRun:
        search = describe_search(detector, self.settings)
        header, *entries = list(journal.entries()) or (unpack(held.scan) if held else [{}])
        if any("tracklets" in entry for entry in entries):
            require_same_search(out, header["search"], search)
        else:
            header, entries = {"search": search, "sources": []}, []
        # The journal counts files, and they may have been renamed since.
        by_id = {ids[file.path]: file for file in footage.files}
        header["sources"] = list(dict.fromkeys(header["sources"] + list(by_id)))
        if lost := set(header["sources"]) - by_id.keys():
            raise UserError(f"{len(lost)} files that were searched before cannot be read now: {footage.unreadable[0]}")
        journal.rewrite([header, *entries])
        log = ScanLog(journal, [by_id[each] for each in header["sources"]])
        scan_footage(log, footage, detector, self.settings, self.on_placed, self.on_progress)

        # Processors differ a little in what they find, so the findings are a part of the key.
        key = held.key if held else fingerprint([header, [(each.score, each.best.box) for _, each in log.tracklets()]])
        height = self.settings.camera_height or (held.camera_height if held else None)
        run = place_run(key, footage, log, header["search"]["classes"], self.settings.spacing, height)
        run.sources = [Source(ids[f.path], footage.name(f.path), f.path.stat().st_size) for f in log.files]
        run.search, run.scan = header["search"], pack(journal.entries())
        run.placed_at = max(time.time(), held.placed_at + 1e-3 if held else 0)
        run.placed_by_options = self.says_how_to_place
        return run


def clear_work(survey: Survey, out: Path) -> None:
    """Removes the journals of scans that the store now holds."""
    held = {source.id for run in survey.runs for source in run.sources}
    for folder in list((out / WORK).iterdir()):
        if held.issuperset(next(Journal(folder).entries(), {}).get("sources", ())):
            shutil.rmtree(folder)
    if not any((out / WORK).iterdir()):
        (out / WORK).rmdir()


def _repeated(survey: Survey, ids: dict[Path, str], command: str) -> SurveyRun | None:
    """The run that this footage alone, or this very command, gave, if it can be placed anew."""
    given = set(ids.values())
    same = (run for run in survey.runs if run.command == command or {each.id for each in run.sources} == given)
    return next((run for run in same if run.scan), None)


def _journal_of(out: Path, ids: Sequence[str]) -> Journal:
    return Journal(out / WORK / fingerprint(sorted(set(ids))))
