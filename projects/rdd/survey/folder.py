"""Opening a survey's folder, of any release."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from rdd.errors import UserError
from rdd.inference.sources import expand_wildcards
from rdd.survey.footage.finding import footage_in
from rdd.survey.formats.importing import import_survey
from rdd.survey.names import OLD_JOURNAL, PICTURE, PICTURES, REPORT, STORE, WORK, is_survey_folder
from rdd.survey.records import Survey
from rdd.survey.store.geopackage import transaction
from rdd.survey.store.tables import read_records, require_format

LOCK = ".survey.lock"
RESULTS = (REPORT, "defects.geojson", "stretches.geojson", "defects.csv", "stretches.csv", PICTURES)


def read_survey(folder: Path) -> Survey:
    if survey := held_survey(folder):
        return survey
    if _is_unfinished(folder):
        raise UserError(f"The survey in {folder} is not finished: run its `rdd survey` command again.")
    if is_survey_folder(folder):
        raise UserError(
            f"{folder} has a survey's exports, but neither {STORE} nor the hidden files of an earlier release: "
            "copy the whole folder."
        )
    raise UserError(f"{folder} holds no survey: name the --out folder of `rdd survey`.")


def held_survey(folder: Path) -> Survey | None:
    """The survey in a folder, or None. An earlier format is converted in memory, and stored at the next write."""
    if (folder / STORE).exists():
        with transaction(folder / STORE) as database:
            require_format(database, folder)
            try:
                survey: Survey | None = read_records(database)
            except (ValueError, LookupError, TypeError) as error:
                raise UserError(f"{folder / STORE} is damaged ({error!r}): restore it from a copy.") from error
    else:
        survey = import_survey(folder)
    for run in survey.all_runs if survey else ():
        own = (name for each in run.observations for name in (each.picture, each.own_picture))
        if not all(map(PICTURE.fullmatch, (*own, *run.shared_pictures))):
            raise UserError(f"The survey in {folder} is damaged (a picture is outside it): restore it from a copy.")
    return survey


def split_inputs(inputs: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """Sorts the inputs into footage and surveys. A survey folder that holds its own footage is both."""
    footage, surveys = [], []
    for given in inputs:
        matches = expand_wildcards(given)
        if not any(map(is_survey_folder, matches)):
            footage.append(given)
            continue
        for match in matches:
            beside = {path.name for path in footage_in(match)}
            if not is_survey_folder(match) or (beside and _is_unfinished(match) and not held_survey(match)):
                footage += [match] * bool(beside)
                continue
            surveys.append(match)
            if beside and any(Path(s.name).name in beside for run in read_survey(match).runs for s in run.sources):
                footage.append(match)
    return footage, surveys


@contextmanager
def writing_to(out: Path) -> Iterator[None]:
    """Locks a folder against other commands. A new folder that stays empty is removed."""
    if out.exists() and not out.is_dir():
        raise UserError(f"--out {out} is a file: name a folder.")
    is_ours, is_new = (out / STORE).exists() or _is_unfinished(out), not out.exists()
    if not is_ours and (taken := [name for name in RESULTS if (out / name).exists()]):
        raise UserError(f"{out} already holds {taken[0]}, which a survey would write to: choose another --out.")
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / LOCK).acquire(blocking=False)
    except Timeout as error:
        raise UserError(f"Another survey is writing to {out}: wait for it, or choose another --out.") from error
    try:
        with lock:
            yield
    finally:
        with suppress(OSError):
            if is_new and {path.name for path in out.iterdir()} <= {LOCK}:
                (out / LOCK).unlink(missing_ok=True)
                out.rmdir()


def _is_unfinished(folder: Path) -> bool:
    return (folder / WORK).exists() or (folder / OLD_JOURNAL).exists()
