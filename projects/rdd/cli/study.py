"""`rdd study`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rdd import zoo
from rdd.cli import run_options as shared
from rdd.cli.predict import Imports
from rdd.errors import UserError


def command(
    configs: Annotated[
        list[str], Argument(metavar="CONFIG...", help="Config files or zoo names. The first is the baseline.")
    ],
    seeds: Annotated[int | None, Option(min=1, help="Runs of each config and fold. [default: 3; 1 with folds]")] = None,
    folds: Annotated[int | None, Option(min=2, help="Cross-validate on this many folds.")] = None,
    countries: Annotated[bool, Option("--countries", help="Leave out each country in turn, and score on it.")] = False,
    work_dir: Annotated[Path | None, Option(help="[default: work_dirs/study-FIRST_CONFIG]")] = None,
    device: Annotated[str | None, Option(help="cpu, cuda, or GPUs such as 0,2. [default: all GPUs]")] = None,
    jobs: Annotated[int | None, Option(min=1, help="Runs at a time. [default: one a GPU, or one]")] = None,
    data: shared.Data = None,
    epochs: shared.Epochs = None,
    img_size: shared.ImgSize = None,
    batch_size: shared.BatchSize = None,
    pretrained: Annotated[
        list[str] | None,
        Option(metavar="[CONFIG=]FILE", help="Weights to start from, as in rdd train. May be repeated."),
    ] = None,
    amp: shared.Amp = None,
    cfg_options: shared.CfgOptions = None,
    imports: Imports = None,
) -> None:
    """Train several configs by seeds, folds or countries, and compare them. Run it again to go on."""
    if folds and countries:
        raise UserError("--folds and --countries each choose the validation images: give one of them.")
    paths = [zoo.find_config(config) for config in configs]
    from rdd.predictor.components import import_components, source_files

    import_components(imports)
    from rdd.plugin.studies.plan import Design, row_names
    from rdd.plugin.studies.study import run_study
    from rdd.plugin.train.work_folder import ROOT

    flags = {"data_root": data, "max_epochs": epochs, "img_size": img_size, "batch_size": batch_size}
    options = shared.config_options(cfg_options, flags | {"precision": shared.precision_of(amp)})
    names = row_names(paths)
    starts = dict(_by_row(each, names) for each in pretrained or ())
    design = Design(options, starts, seeds or (1 if folds or countries else 3), folds, countries)
    folder, modules = work_dir or ROOT / f"study-{names[0]}", imports or ()
    tables = run_study(
        paths, design, folder, devices=device, at_once=jobs, imports=modules, imported_files=source_files(modules)
    )
    print(tables, end="")


def _by_row(pretrained: str, names: list[str]) -> tuple[str | None, str]:
    name, equals, source = pretrained.partition("=")
    return (name, source) if equals and name in names else (None, pretrained)
