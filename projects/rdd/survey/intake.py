"""Adds a command's footage to a survey: scans what is new, and skips what the survey already holds."""

import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rdd.errors import UserError
from rdd.survey.footage.finding import find_footage, source_ids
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
from rdd.survey.scan.scanning import OnFound, scan_footage
from rdd.survey.settings import SurveySettings
from rdd.survey.store.merging import add_run
from rdd.survey.store.pictures import IncomingPictures


@dataclass
class Intake:
    """One command's footage, with its settings and callbacks.

    `on_placed` is called whenever the footage gets new positions, `on_progress` with the share that is done, and
    `on_found` for each piece of damage, before cracks and passes are joined. Afterwards, `run` is what was scanned or
    placed again, and `passed_over` are the files that needed neither. `lacks_track` is true if imported footage could
    not be given readings, because it has no positions.
    """

    sources: Sequence[Path]
    tracks: Sequence[Path]
    settings: SurveySettings
    load_detector: Callable[[], DefectFinder]
    on_placed: Callable[[Footage], object] = lambda footage: None
    on_progress: Callable[[float], object] = lambda share: None
    on_found: OnFound = lambda name, position: None
    run: SurveyRun | None = None
    passed_over: list[Path] = field(default_factory=list)
    lacks_track: bool = False

    @property
    def says_how_to_place(self) -> bool:
        return bool(self.tracks) or self.settings.says_how_to_place

    def add_to(self, survey: Survey, pictures: IncomingPictures, on_read: Callable[[Footage], object]) -> None:
        """Adds the footage to the survey. `on_read` is called before the scan, and may raise to refuse it."""
        out, ids = pictures.out, source_ids(find_footage(self.sources))
        detector, searched = self.load_detector(), [run for run in survey.runs if not run.surface_only]
        if not _repeated(searched, ids):
            self._import_scan(survey, out, ids, detector)
        recognise_sources(survey, ids)
        for run in (run for run in searched if not {each.id for each in run.sources}.isdisjoint(ids.values())):
            require_same_search(out, run.search, describe_search(detector, self.settings))
        used = self._take(survey, ids, detector, False, pictures, on_read)

        searched = [run for run in survey.runs if not run.surface_only]
        unread = {each.id for run in searched if not run.has_readings for each in run.sources}
        unread -= {each.id for run in searched if run.has_readings for each in run.sources}
        if old := {path: each for path, each in ids.items() if each in unread}:
            used += self._take(survey, old, detector.without_boxes(), True, pictures, on_read)
        self.passed_over = sorted(ids.keys() - set(used))

    def _take(
        self,
        survey: Survey,
        ids: dict[Path, str],
        detector: DefectFinder,
        surface_only: bool,
        pictures: IncomingPictures,
        on_read: Callable[[Footage], object],
    ) -> list[Path]:
        """Scans the files that no run of this kind holds, or places a repeated run again. Returns those files."""
        out, runs = pictures.out, [run for run in survey.runs if run.surface_only == surface_only]
        held, taken = _repeated(runs, ids), {source.id for run in runs for source in run.sources}
        first_names = {each: path for path, each in reversed(ids.items())}
        own = {source.id for source in held.sources} if held else set()
        paths = [path for each, path in first_names.items() if each in own or each not in taken]
        if not paths or (held and held.placed_by_options and not self.says_how_to_place):
            return []
        footage = read_footage(paths, self.tracks, self.settings)
        if not any(each.offered or each.track.routes for each in footage.recordings):
            if surface_only:
                self.lacks_track = any(run.routes and not run.has_readings for run in survey.runs)
                return []
            if held and held.routes:
                raise UserError(
                    f"{out} has positions for this footage, which this command would drop: add its --track."
                )
        on_read(footage)
        journal = _journal_of(out, [ids[path] for path in paths] + ["surface"] * surface_only)
        self.run = self._scan(footage, journal, {path: ids[path] for path in paths}, detector, held, out, surface_only)
        self.run.command = held.command if held else _command(ids)
        add_run(survey, self.run, journal.folder, pictures)
        return paths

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
        surface_only: bool,
    ) -> SurveyRun:
        search = describe_search(detector, self.settings) | ({"surface_only": True} if surface_only else {})
        header, *entries = list(journal.entries()) or (unpack(held.scan) if held else [{}])
        if any("tracklets" in entry for entry in entries):
            require_same_search(out, header["search"], search)
        else:
            header, entries = {"search": search, "sources": []}, []
        # The journal refers to files by number, so match them by id: they may have been renamed.
        by_id = {ids[file.path]: file for file in footage.files}
        header["sources"] = list(dict.fromkeys(header["sources"] + list(by_id)))
        if lost := set(header["sources"]) - by_id.keys():
            raise UserError(f"{len(lost)} files that were searched before cannot be read now: {footage.unreadable[0]}")
        journal.rewrite([header, *entries])
        log = ScanLog(journal, [by_id[each] for each in header["sources"]])
        scan_footage(log, footage, detector, self.settings, self.on_placed, self.on_progress, self.on_found)

        # Processors differ a little in what they find, so the findings are a part of the key.
        key = held.key if held else fingerprint([header, [(each.score, each.best.box) for _, each in log.tracklets()]])
        height = self.settings.camera_height or (held.camera_height if held else None)
        added = [each for each in held.observations if each.added] if held else []
        run = place_run(key, footage, log, self.settings.spacing, height, added)
        run.sources = [Source(ids[f.path], footage.name(f.path), f.path.stat().st_size) for f in log.files]
        run.search, run.scan = header["search"], pack(journal.entries())
        run.placed_at = max(time.time(), held.placed_at + 1e-3 if held else 0)
        run.placed_by_options, run.surface_only = self.says_how_to_place, surface_only
        return run


def clear_work(survey: Survey, out: Path) -> None:
    """Removes the journals of scans that the store now holds."""
    held = [{each.id for run in survey.runs if run.surface_only == kind for each in run.sources} for kind in (0, 1)]
    for folder in list((out / WORK).iterdir()):
        header = next(Journal(folder).entries(), {})
        if held["surface_only" in header.get("search", ())].issuperset(header.get("sources", ())):
            shutil.rmtree(folder)
    if not any((out / WORK).iterdir()):
        (out / WORK).rmdir()


def _command(ids: dict[Path, str]) -> str:
    return fingerprint(sorted(set(ids.values())))


def _repeated(runs: Sequence[SurveyRun], ids: dict[Path, str]) -> SurveyRun | None:
    """The earlier run of exactly this footage or this command, if it can be placed again."""
    given, command = set(ids.values()), _command(ids)
    same = (run for run in runs if run.command == command or {each.id for each in run.sources} == given)
    return next((run for run in same if run.scan), None)


def _journal_of(out: Path, ids: Sequence[str]) -> Journal:
    return Journal(out / WORK / fingerprint(sorted(set(ids))))
