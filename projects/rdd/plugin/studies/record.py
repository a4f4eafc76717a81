"""A study's record of its settings and data, which keeps different runs out of one row."""

import json
import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from rdd import zoo
from rdd.errors import UserError
from rdd.io.atomic import atomic_path, write_text
from rdd.io.cache import digest_files
from rdd.plugin.settings.stored import NAME, NOT_PLAIN, as_source, read_settings, store_config
from rdd.plugin.studies.plan import Job, Row
from rdd.plugin.studies.recipe import read_recipe
from rdd.plugin.train.work_folder import weights_in
from rdd.scoring.comparing.runs import SCORED

FILE = "study.json"
SHOWN = 3


def is_study(folder: Path) -> bool:
    return (folder / FILE).is_file()


@dataclass
class Record:
    """`options` hold for all rows. A row has digests of its inputs here, and its settings in `ROW/config.py`."""

    options: dict[str, str] = field(default_factory=dict)
    rows: dict[str, dict[str, str]] = field(default_factory=dict)
    releases: dict[str, str] = field(default_factory=dict)  # by row: a digest of the shipped configs at its start

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            content = json.loads((folder / FILE).read_text(encoding="utf-8"))
            return cls(dict(content["options"]), dict(content["rows"]), dict(content.get("releases", {})))
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(
                f"{folder / FILE} is damaged: to compare the runs, give their own folders to `rdd compare`."
            ) from error


def enrol(folder: Path, options: dict[str, str], rows: Mapping[str, Row]) -> None:
    """Stores each row's config and inputs, which its runs then start from. A row without weights may still change."""
    record = Record.read(folder) if is_study(folder) else Record()
    begun = [name for name in record.rows if any(map(_has_begun, (folder / name).glob("*/")))]
    if begun:
        _require_same(folder, "The study", record.options, options)
    release = digest_files(*sorted(zoo.CONFIGS.rglob("*.py")))[:12]
    releases = {name: record.releases.get(name, "") for name in begun}
    older = {name for name in begun if releases[name] != release}
    with TemporaryDirectory() as temporary:
        for name, (cfg, inputs) in rows.items():
            store_config(cfg, staged := Path(temporary, name))
            now = _recipe(staged) | inputs
            if name in begun:
                before = _recipe(folder / name) | record.rows[name]
                if name in older:  # an upgrade may have changed nested settings, so compare only the top level
                    keys = [key for key in before if key in now and "." not in key.removesuffix(".py")]
                    before, now = ({key: each[key] for key in keys} for each in (before, now))
                _require_same(folder, name, before, now)
        kept = {name: record.rows[name] for name in begun if name not in rows}
        new = {name: inputs for name, (_, inputs) in rows.items()}
        write_text(
            folder / FILE,
            json.dumps(asdict(Record(options, new | kept, dict.fromkeys(rows, release) | releases)), indent=1),
        )
        for name in rows.keys() - older:
            _copy_sources(Path(temporary, name), folder / name)


def _has_begun(run: Path) -> bool:
    return bool(weights_in(run)) or (run / SCORED).is_file()


def write_config(folder: Path, job: Job) -> Path:
    """Writes a run's config from its row's stored one, so that the user's edits cannot affect a running study."""
    _copy_sources(folder / job.row, folder / job.name, job.settings)
    return folder / job.name / NAME


def _copy_sources(source: Path, target: Path, settings: Mapping[str, Any] | None = None) -> None:
    """Copies the config, with `settings` applied, and the user's modules."""
    for path in set(target.glob("*.py")) - {target / path.name for path in source.glob("*.py")}:
        path.unlink()
    write_text(target / NAME, as_source(read_settings(source / NAME) | dict(settings or {})))
    for path in set(source.glob("*.py")) - {source / NAME}:
        with atomic_path(target / path.name) as partial:
            shutil.copyfile(path, partial)


def _recipe(folder: Path) -> dict[str, Any]:
    try:
        return read_recipe(folder)
    except NOT_PLAIN as error:
        raise UserError(
            f"{folder.name}/{NAME} is more than plain settings ({error}): use plain values only."
        ) from error


def _require_same(folder: Path, what: str, before: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    changed = [key for key in {**before, **now} if before.get(key) != now.get(key)]
    if changed:
        shown = [f"{key} was {before.get(key, 'not set')}, is {now.get(key, 'not set')}" for key in changed[:SHOWN]]
        raise UserError(
            f"{what} in {folder} began with other settings ({'; '.join(shown)}): "
            "use the earlier ones to continue, or give another --work-dir."
        )
