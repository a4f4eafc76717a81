"""`rdd study`: from configs to their table."""

from collections.abc import Sequence
from pathlib import Path

from rdd.console import console
from rdd.errors import UserError
from rdd.io.cache import digest_files
from rdd.plugin.studies import record
from rdd.plugin.studies.comparing import FORMATS, compare, read_row
from rdd.plugin.studies.plan import Design
from rdd.plugin.studies.recipe import INCIDENTAL
from rdd.plugin.studies.running import Queue
from rdd.plugin.studies.slots import share_out
from rdd.plugin.train import work_folder
from rdd.scoring.comparing.comparison import Comparison
from rdd.scoring.comparing.runs import SCORED


def run_study(
    configs: Sequence[Path],
    design: Design,
    folder: Path,
    *,
    devices: str | None = None,
    at_once: int | None = None,
    arguments: Sequence[str] = (),
    imported_files: Sequence[Path] = (),
) -> Comparison:
    """The first config is the baseline. `arguments` go to each run's `rdd train`."""
    if not record.is_study(folder) and any(folder.glob("[!.]*")):
        raise UserError(f"{folder} holds files that are not a study's: give the study a --work-dir of its own.")
    rows, jobs = design.plan(configs)
    shared = {key: repr(value) for key, value in design.options.items() if key not in INCIDENTAL}
    flags = {"--pretrained": design.pretrained.get(None), "--folds": design.folds, "--countries": design.countries}
    shared |= {flag: str(value) for flag, value in flags.items() if value}
    if imported_files:
        shared["the digest of --import"] = digest_files(*imported_files)[:12]
    share_out(devices, at_once, 1)  # a mistake shows before anything is written
    with work_folder.held(folder):
        record.enrol(folder, shared, rows)
        unfinished = [job for job in jobs if not (folder / job.name / SCORED).is_file()]
        console.print(f"Runs in {folder}: {len(jobs) - len(unfinished)} of {len(jobs)} are finished.")
        if unfinished:
            Queue(folder, unfinished, arguments).work_off(share_out(devices, at_once, len(unfinished)))
        groups = [
            each for name in rows for each in read_row(name, [folder / job.name for job in jobs if job.row == name])
        ]
        tables = [folder / f"table{suffix}" for suffix in FORMATS]
        return compare(groups, None, tables, folder / "curves.png", rank=False)
