"""Writes a survey's folder: the store with its layers in one transaction, and then the exports."""

import shutil
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from rdd.io.atomic import atomic_path
from rdd.survey.analysis.analysing import Analysis, analyse
from rdd.survey.exports.files import export_files
from rdd.survey.exports.layers import write_layers
from rdd.survey.exports.results import SurveyResults, compile_results
from rdd.survey.folder import read_survey
from rdd.survey.formats.importing import written_digests
from rdd.survey.names import REPORT, STORE
from rdd.survey.records import digest
from rdd.survey.report.document import fill_page
from rdd.survey.store.geopackage import transaction
from rdd.survey.store.tables import read_settings, write_records, write_settings


@dataclass
class Published:
    """`copies` has each export that the user had changed, with the name under which that version was kept."""

    results: SurveyResults
    copies: dict[Path, Path]
    missing_pictures: list[Path] = field(default_factory=list)


def open_analysis(folder: Path) -> Analysis:
    return analyse(read_survey(folder))


def publish(out: Path, analysis: Analysis, with_records: bool = True) -> Published:
    results, path = compile_results(analysis), out / STORE
    contents = {name: text and text.encode(errors="replace") for name, text in _files(results)}
    digests = [digest(content) for content in contents.values() if isinstance(content, bytes)]
    is_new = not path.exists()
    with atomic_path(path) if is_new else nullcontext(path) as target, transaction(target, True, path) as database:
        ours = written_digests(out) if is_new else read_settings(database)["exports"]
        if with_records:
            write_records(database, analysis.survey)
        write_layers(database, results)
        present = {name: digest((out / name).read_bytes()) for name in contents if (out / name).is_file()}
        # Record both versions of each file, since either may be on disk after a kill.
        write_settings(database, exports=digests + [each for each in present.values() if each in ours])

    copies = {}
    for name, content in contents.items():
        is_users = name in present and present[name] not in (*ours, *digests)
        if isinstance(content, bytes):
            if is_users:
                copies[out / name] = _keep_copy(out / name)
            with atomic_path(out / name) as partial:
                partial.write_bytes(content)
        elif not is_users:
            (out / name).unlink(missing_ok=True)
    return Published(results, copies)


def store_imported(folder: Path) -> None:
    """Gives a folder of an earlier format its store."""
    publish(folder, open_analysis(folder))


def _files(results: SurveyResults) -> Iterator[tuple[str, str | None]]:
    yield from export_files(results)
    yield REPORT, fill_page(results)


def _keep_copy(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}-edited-{number}") for number in count(1))
    copy = next(name for name in names if not name.exists())
    with atomic_path(copy) as partial:
        shutil.copyfile(path, partial)
    return copy
