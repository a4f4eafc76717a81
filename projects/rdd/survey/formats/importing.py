"""Opens a folder of format 1 (version 0.1.0) or 2 (version 0.2.0), and recognises its footage if it is given again."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from rdd.errors import UserError
from rdd.survey.footage.reading import read_footage
from rdd.survey.formats import format_1, format_1_journal, format_2
from rdd.survey.names import OLD_JOURNAL, PICTURES
from rdd.survey.records import Source, Survey, SurveyRun, fingerprint
from rdd.survey.scan.finder import DefectFinder
from rdd.survey.scan.identity import describe_search, require_same_search
from rdd.survey.scan.journal import pack
from rdd.survey.scan.scanning import without_folder
from rdd.survey.settings import SurveySettings

# A clock's error is at most this.
SAME_DAY_SECONDS = 15 * 3600
SCANS_PICTURE = re.compile(r"\d+-\d+\.jpg")


def import_survey(folder: Path) -> Survey | None:
    """None unless the folder holds a finished survey of an earlier format."""
    with _naming_damage(folder):
        if (folder / format_2.FINDINGS).exists():
            return format_2.read_survey(folder)
        entries = _journal(folder)
        is_finished = entries and "format" not in entries[0] and any("written" in entry for entry in entries)
        return format_1.read_survey(folder, entries) if is_finished else None


def written_digests(folder: Path) -> list[str]:
    """The digests of the exports as an earlier release wrote them."""
    with _naming_damage(folder):
        return [digest for entry in _journal(folder) for digest in entry.get("written", ())]


def import_scan(
    survey: Survey,
    out: Path,
    ids: Mapping[Path, str],
    tracks: Sequence[Path],
    detector: DefectFinder,
    settings: SurveySettings,
) -> list[dict[str, Any]] | None:
    """The folder's old journal in the current format, if it is of exactly this footage and was not imported yet.

    If the survey holds its run, the journal is stored in that run, which can then be placed again.
    """
    with _naming_damage(out):
        header, *entries = _journal(out) or [{}]
        if not any("defects" in entry for entry in entries):
            return None
        key = header["key"] if "format" in header else fingerprint(header)
        run = next((run for run in survey.runs if run.command == key), None)
        if key in survey.editions and not run:
            return None
        footage = read_footage(list(ids), tracks, settings)
        search = describe_search(detector, settings)
        if "format" in header:
            found = format_2.read_scan(header, entries, footage)
        else:
            found = format_1_journal.read_scan(header, entries, footage, detector, settings)
        if not found:
            return None
        search |= {"spacing": header["--spacing"], "whole_frames": header["--whole-frames"]} | found[0]
        require_same_search(out, search, describe_search(detector, settings))
        sources = [Source(ids[f.path], footage.name(f.path), f.path.stat().st_size) for f in footage.files]
        journal: list[dict[str, Any]] = [{"search": search, "sources": [source.id for source in sources]}]
        for entry in (entry for entry in found[1] if "written" not in entry):
            journal.append(_renamed(entry))
            if "problems" in entry:
                journal[-1]["problems"] = [(at, without_folder(text, footage)) for at, text in entry["problems"]]
    if run:
        run.sources, run.search, run.scan = sources, search, pack(journal)
        run.command = fingerprint(sorted(set(ids.values())))
    return journal


def unfinished_pictures(survey: Survey, out: Path) -> list[Path]:
    """The pictures that an earlier release saved for a scan that it did not finish."""
    used = {out / each.picture for run in survey.all_runs for each in run.observations}
    return [path for path in (out / PICTURES).glob("*.jpg") if SCANS_PICTURE.fullmatch(path.name) and path not in used]


def recognise_sources(survey: Survey, ids: Mapping[Path, str]) -> None:
    """Gives imported sources their ids, by name, size and day. Cameras reuse names, and some pad files to one size."""
    by_name: dict[str, list[Path]] = {}
    for path in ids:
        by_name.setdefault(path.name, []).append(path)
    for run in survey.runs:
        for source in (source for source in run.sources if not source.id):
            parts = PurePosixPath(source.name).parts
            fitting = [path for path in by_name.get(parts[-1], ()) if source.size in (None, path.stat().st_size)]
            fitting.sort(key=lambda path: path.parts[-len(parts) :] != parts)
            if same := next((path for path in fitting if _is_of_the_day(path, run)), None):
                source.id, source.size = ids[same], same.stat().st_size


def _is_of_the_day(path: Path, run: SurveyRun) -> bool:
    with suppress(UserError):
        span = read_footage([path], [], SurveySettings()).recordings[0].span
        times = run.starts + [each.time for each in run.observations if each.time]
        set_by_hand = any(each["time_source"].startswith("--") for each in run.recordings)
        return not span or not times or set_by_hand or any(abs(span[0] - time) < SAME_DAY_SECONDS for time in times)
    return False


def _renamed(entry: dict[str, Any]) -> dict[str, Any]:
    if tracker := (entry.get("resume") or {}).get("tracker"):
        tracker["active"] = [{"tracklet": each.pop("defect")} | each for each in tracker.pop("followed")]
    if "readings" in entry:
        entry["readings"] = [(file, [row[:3] for row in rows]) for file, rows in entry["readings"]]
    return {"tracklets" if name == "defects" else name: value for name, value in entry.items()}


def _journal(folder: Path) -> list[dict[str, Any]]:
    """The entries of an old journal, without a last line that was cut short."""
    path = folder / OLD_JOURNAL
    return list(map(json.loads, path.read_bytes().split(b"\n")[:-1])) if path.exists() else []


@contextmanager
def _naming_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError) as error:
        raise UserError(f"The survey in {folder} is damaged ({error!r}): restore it from a copy.") from error
