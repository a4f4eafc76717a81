"""The rows and runs of a study, checked before the first one starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from mmengine.config import Config
from mmengine.registry import DATASETS

from rdd import zoo
from rdd.data.splits.folds import countries_of
from rdd.errors import UserError
from rdd.io.cache import digest_files
from rdd.plugin.compat.config_links import follows_links, overridden
from rdd.plugin.dataset import shared_reads
from rdd.plugin.runs.training import choose_pretrained
from rdd.plugin.settings.reading import change, read_config
from rdd.plugin.settings.stored import NAME

Settings = dict[str, Any]
VALIDATION = "the digest of the validation data"


class Row(NamedTuple):
    cfg: Config
    inputs: dict[str, str]  # digests of the data and the weights that it reads


class Job(NamedTuple):
    """One run. `name` is its folder within the study's, and `settings` are its seed and its fold or country."""

    row: str
    name: str
    settings: Settings


@dataclass(frozen=True)
class Design:
    """What a study varies. `options` change every config. `pretrained` is by row name, with None for all other rows."""

    options: Mapping[str, Any]
    pretrained: Mapping[str | None, str]
    seeds: int = 1
    folds: int | None = None
    countries: bool = False
    grid: Mapping[str, Any] = field(default_factory=dict)  # the values of each setting

    def plan(self, configs: Sequence[Path]) -> tuple[dict[str, Row], list[Job]]:
        """The rows and their jobs. Jobs are ordered by seed, so that an interrupted study still has every row."""
        cfgs = {
            name + suffix: self.read(name, path, values)
            for name, path in zip(row_names(configs), configs, strict=True)
            for suffix, values in self.grid_points().items()
        }
        names = list(cfgs)
        with shared_reads():
            parts = self.parts(cfgs[names[0]])
            rows = {name: Row(cfg, _inputs(cfg, parts)) for name, cfg in cfgs.items()}
        for name, row in rows.items():
            if row.inputs[VALIDATION] != rows[names[0]].inputs[VALIDATION]:
                raise UserError(
                    f"{names[0]} and {name} would be scored on different images or labels: give them the same data, "
                    "classes and split, with --data and --cfg-options."
                )
        jobs = []
        for offset in range(self.seeds):
            for prefix, settings in parts.items():
                for name, cfg in cfgs.items():
                    seed = (cfg.randomness.get("seed") or 0) + offset
                    randomness = dict(cfg.randomness, seed=seed)
                    jobs.append(Job(name, f"{name}/{prefix}seed{seed}", settings | {"randomness": randomness}))
        return rows, jobs

    def grid_points(self) -> dict[str, Settings]:
        """Each combination of the grid's values, keyed by the suffix of its rows' names."""
        for key, values in self.grid.items():
            if not isinstance(values, list | tuple) or len(set(map(str, values))) < max(2, len(values)):
                raise UserError(f"--grid {key} needs two or more different values, as in {key}=A,B.")
            if key in self.options:
                raise UserError(f"--grid {key} is also set for all rows: leave one of the two out.")
        points = [dict(zip(self.grid, values, strict=True)) for values in product(*self.grid.values())]
        return {
            quote("".join(f",{key}={value}" for key, value in each.items()), safe=",=()[] "): each for each in points
        }

    def read(self, name: str, path: Path, values: Settings) -> Config:
        cfg = read_config(path, {})
        if not follows_links(cfg) or not cfg.get("test_dataloader"):
            raise UserError(
                f"{path} cannot be scored in a study: "
                "let it inherit from one of our configs, and keep its test_dataloader."
            )
        change(cfg, {**self.options, **values})
        if source := self.pretrained.get(name) or self.pretrained.get(None):
            choose_pretrained(cfg, source)
        if (self.folds or self.countries) and "val_interval" not in overridden(cfg):
            cfg.val_interval = cfg.max_epochs  # the images that are held out must not choose the epoch
        return cfg

    def parts(self, cfg: Config) -> dict[str, Settings]:
        """The settings of each fold or country, keyed by the prefix of its folders' names."""
        if self.folds:
            return {f"fold{number}-": {"fold": (number, self.folds)} for number in range(1, self.folds + 1)}
        if not self.countries:
            return {"": {}}
        dataset = DATASETS.build(dict(cfg.test_dataloader.dataset, pipeline=[], lazy_init=True))
        countries = countries_of(dataset.read(dataset.data_root), dataset.rule["train_only_folders"])
        if len(countries) < 2:
            raise UserError(
                f"{cfg.data_root} has no second country to leave out: give each place a folder, or use --folds."
            )
        return {f"{quote(name, safe='', errors='replace')}-": {"val_country": name} for name in countries}


def row_names(configs: Sequence[Path]) -> list[str]:
    names = [path.resolve().parent.name if path.name == NAME else path.stem for path in configs]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UserError(
            f"Two configs are called {repeated[0]}, but a study's rows need different names: rename or drop one."
        )
    return names


def _inputs(cfg: Config, parts: Mapping[str, Settings]) -> dict[str, str]:
    """Digests of a row's data and weights. Reading the data now also finds its mistakes before training."""
    trained, scored = sha256(), sha256()
    for settings in parts.values():
        change(cfg, settings)
        trained.update(_labels(cfg.train_dataloader.dataset, cfg.classes))
        scored.update(_labels(cfg.test_dataloader.dataset, cfg.classes))
    inputs = {"the digest of the training data": trained.hexdigest(), VALIDATION: scored.hexdigest()}
    if (start := cfg.get("load_from")) and Path(start).is_file():
        inputs["the digest of the starting weights"] = digest_files(Path(start))
    if teacher := cfg.get("teacher"):
        inputs["the digest of the teacher"] = digest_files(zoo.find_weights(teacher))
    return {name: digest[:12] for name, digest in inputs.items()}


def _labels(settings: Settings, classes: Sequence[str]) -> bytes:
    dataset = DATASETS.build(settings)
    images = [
        (Path(image["img_path"]).name, [(classes[each["bbox_label"]], each["bbox"]) for each in image["instances"]])
        for image in map(dataset.get_data_info, range(len(dataset)))
    ]
    return repr(sorted(images)).encode()
