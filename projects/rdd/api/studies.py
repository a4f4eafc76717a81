"""`rdd.study` and `rdd.compare`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rdd import zoo
from rdd.api.options import (
    ConfigOptions,
    PathLike,
    config_options,
    interruptible,
    listed,
    load_plugin,
    precision_of,
)
from rdd.api.runs import model_path
from rdd.choices import Split, Tracker
from rdd.errors import UserError, check_choices, check_ranges

if TYPE_CHECKING:
    from rdd.scoring.comparing.comparison import Comparison
    from rdd.scoring.comparing.runs import Group

CURVES = Path("work_dirs/compare.png")


def study(
    configs: PathLike | Sequence[PathLike],
    *,
    grid: Mapping[str, Sequence[Any]] | Sequence[str] | None = None,
    seeds: int | None = None,
    folds: int | None = None,
    countries: bool = False,
    work_dir: PathLike | None = None,
    device: str | None = None,
    jobs: int | None = None,
    data: PathLike | None = None,
    epochs: int | None = None,
    img_size: int | None = None,
    batch_size: int | None = None,
    pretrained: PathLike | Sequence[PathLike] | Mapping[str, PathLike] | None = None,
    tracker: Tracker | None = None,
    amp: bool | None = None,
    cfg_options: ConfigOptions = None,
    imports: Sequence[PathLike] | None = None,
) -> "Comparison":
    """Trains each config several times, over seeds, folds or countries, and compares each with the first.

    The keywords are the options of `rdd study`. To resume an interrupted study, repeat the call.
    """
    check_choices(tracker=(tracker, Tracker))
    check_ranges(seeds=(seeds, 1, 1000), folds=(folds, 2, 1000), jobs=(jobs, 1, 1000))
    if folds and countries:
        raise UserError("--folds and --countries each choose the validation images: give one of them.")
    paths, modules = [zoo.find_config(config) for config in listed(configs)], listed(imports)
    if not paths:
        raise UserError("A study needs a config: name at least one.")
    load_plugin(modules)
    from rdd.plugin.runs.trackers import require_tracker
    from rdd.plugin.studies.plan import Design, row_names
    from rdd.plugin.studies.study import run_study
    from rdd.plugin.train.work_folder import ROOT
    from rdd.predictor.components import source_files

    flags = {"data_root": data, "max_epochs": epochs, "img_size": img_size, "batch_size": batch_size}
    options, names = config_options(cfg_options, flags | {"precision": precision_of(amp)}), row_names(paths)
    if isinstance(pretrained, Mapping):
        pretrained = [f"{name}={model_path(source)}" for name, source in pretrained.items()]
    starts = dict(_by_row(each, names) for each in listed(pretrained))
    design = Design(
        options, starts, seeds or (1 if folds or countries else 3), folds, countries, config_options(grid, {})
    )
    folder, arguments = Path(work_dir or ROOT / f"study-{names[0]}"), [f"--import={name}" for name in modules]
    if tracker:
        require_tracker(tracker)
        arguments.append(f"--tracker={tracker}")
    with interruptible():
        return run_study(
            paths,
            design,
            folder,
            devices=device,
            at_once=jobs,
            arguments=arguments,
            imported_files=source_files(modules),
        )


def _by_row(pretrained: str, names: list[str]) -> tuple[str | None, str]:
    name, equals, source = pretrained.partition("=")
    return (name, source) if equals and name in names else (None, pretrained)


def compare(
    sources: PathLike | Sequence[PathLike],
    *,
    data: PathLike | None = None,
    split: Split = "val",
    aliases: Mapping[str, str] | None = None,
    baseline: PathLike | None = None,
    out: PathLike | Sequence[PathLike] | None = None,
    curves: PathLike = CURVES,
    imports: Sequence[PathLike] | None = None,
) -> "Comparison":
    """Ranks runs, tests, studies and any detector's predictions, and says whether they differ by more than chance.

    The keywords are the options of `rdd compare`. Prediction files are scored on the `split` of the dataset `data`.
    """
    check_choices(split=(split, Split))
    paths = list(map(Path, listed(sources)))
    load_plugin(listed(imports))
    from rdd.plugin.studies import comparing
    from rdd.plugin.studies.record import is_study
    from rdd.predictor.foreign_predictions import label_folder

    files = [path for path in dict.fromkeys(paths) if path.is_file() or label_folder(path)]
    if files and data is None:
        raise UserError(f"{files[0]} holds predictions, which need labels to be scored against: add --data DIR.")
    if data is not None and not files:
        raise UserError("--data is for prediction files, and none is given: to score a run on it, use `rdd test`.")
    folders = [path for path in paths if path not in files]
    groups = comparing.read_groups(folders) if folders or not files else []
    classes = list(groups[0].runs[0].metrics["per_class"]) if groups else None
    scored = [_scored_row(path, Path(str(data)), split, classes, aliases) for path in files]
    groups = scored + groups if paths[0] in files else groups + scored
    name = listed(baseline)[0] if baseline else None
    return comparing.compare(groups, name, [*map(Path, listed(out))], Path(curves), not all(map(is_study, paths)))


def _scored_row(
    path: Path, data: Path, split: str, classes: Sequence[str] | None, aliases: Mapping[str, str] | None
) -> "Group":
    from rdd.console import console
    from rdd.predictor.scoring import score_file
    from rdd.scoring.comparing.runs import Group, Run

    scored = score_file(path, data, split, None, classes, aliases)
    if scored.report.overall.score_thr is None:
        raise UserError(
            f"{path} has no scores, and so no mAP: predict again with them (in Ultralytics, save_conf=True)."
        )
    if missing := len(scored.pairing.missing):
        console.print(f"{path} lacks {missing:,} of the labelled images, whose boxes count as missed.")
    return Group(str(path), [Run.of_predictions(path, scored.report, scored.truths)])
