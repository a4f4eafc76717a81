"""Reading a config with the command line's changes, and catching the mistakes that mmengine would accept."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from mmengine.config import Config, DictAction

from rdd import zoo
from rdd.errors import UserError, did_you_mean
from rdd.plugin.compat.config_links import ABSENT, follows_links, look_up, overridden

SETTINGS = ("classes", "img_size", "max_epochs", "batch_size", "data_root")
# What mmyolo and Ultralytics call the same things. Here they would change nothing.
HABITS = {
    "num_classes": "classes",
    "class_name": "classes",
    "img_scale": "img_size",
    "imgsz": "img_size",
    "epochs": "max_epochs",
    "train_batch_size_per_gpu": "batch_size",
}
RUNNER_KEYS = ("work_dir", "experiment_name", "custom_hooks", "param_scheduler", "find_unused_parameters", "sync_bn")
STRIDE = 32


def parse_options(pairs: Sequence[str]) -> dict[str, Any]:
    """`--cfg-options`, as mmdet reads them."""
    options = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise UserError(f"--cfg-options {pair} has no value: write KEY=VALUE.")
        options[key] = DictAction._parse_iterable(value)
    return options


def key_path(key: str) -> tuple[str | int, ...]:
    return tuple(int(part) if part.isdigit() else part for part in key.split("."))


def read_config(config: str | Path, options: Mapping[str, Any]) -> Config:
    path = zoo.find_config(config)
    try:
        cfg = Config.fromfile(path)
    except UserError:
        raise
    except Exception as error:  # a config is a program, and can fail in any way
        raise UserError(f"{path} cannot be read ({type(error).__name__}: {error}): correct the config.") from error
    if not follows_links(cfg):
        raise UserError(
            f"{path} does not inherit from one of our configs: start it with _base_ = 'rdd::rdd_yolo_v8s.py'."
        )
    # The Runner prints the config into every checkpoint and log, and its formatter takes a second each time.
    vars(cfg)["_format_python_code"] = False
    change(cfg, options)
    return cfg


def change(cfg: Config, options: Mapping[str, Any]) -> None:
    for key in options:
        check_key(cfg, key)
    try:
        cfg.merge_from_dict(dict(options))
    except (KeyError, TypeError) as error:
        raise UserError(f"--cfg-options does not fit the config ({error}): correct the key.") from error
    if isinstance(cfg.classes, str):  # `classes=D40`, or `('D40')` without its comma
        cfg.classes = (cfg.classes,)
    check_settings(cfg)


def check_key(cfg: Config, key: str) -> None:
    """A component refuses an unknown argument by itself, so only the last part of a dotted key may be new."""
    parts = key_path(key)
    for depth in range(1, max(2, len(parts))):
        if look_up(cfg._cfg_dict, parts[:depth]) is ABSENT and parts[0] not in RUNNER_KEYS:
            siblings = look_up(cfg._cfg_dict, parts[: depth - 1])
            hint = (
                f" Set {HABITS[key]}."
                if key in HABITS
                else did_you_mean(str(parts[depth - 1]), map(str, siblings or ()))
            )
            raise UserError(f"--cfg-options {key}: the config has no `{parts[depth - 1]}`.{hint}")


def check_settings(cfg: Config) -> None:
    for name in ("img_size", "max_epochs", "batch_size"):
        if not isinstance(cfg[name], int) or cfg[name] < 1:
            raise UserError(f"{name} is {cfg[name]!r}: set it to one positive whole number.")
    if cfg.img_size % STRIDE or cfg.img_size < 2 * STRIDE:
        nearest = max(2, round(cfg.img_size / STRIDE)) * STRIDE
        raise UserError(
            f"img_size is {cfg.img_size}: use a multiple of {STRIDE} from {2 * STRIDE} up, such as {nearest}."
        )
    names = cfg.classes if isinstance(cfg.classes, list | tuple) else ()
    if not names or not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise UserError(f"classes is {cfg.classes!r}: list each class once, by name, as in ('D00', 'D40').")
    for key in set(cfg) - set(SETTINGS) - set(cfg.links):
        meant = HABITS.get(key) or next(iter(get_close_matches(key, SETTINGS, n=1, cutoff=0.85)), None)
        if meant and cfg[key] not in (
            cfg[meant],
            (cfg[meant],) * 2,
            len(cfg.classes) if meant == "classes" else ABSENT,
        ):
            raise UserError(f"{cfg.filename} sets `{key}`, which nothing reads: set `{meant}` instead.")


def is_repeatable(key: str, value: Any) -> bool:
    """Text could name a component or a file to write, and a checkpoint may come from anyone."""
    return key in (*SETTINGS, "precision") or (isinstance(value, int | float) and key != "resume")


def repeatable_flags(cfg: Config) -> dict[str, Any]:
    """The command line's changes that a resumed run makes again."""
    flags = {key: look_up(cfg._cfg_dict, key_path(key)) for key in sorted(overridden(cfg))}
    return {key: value for key, value in flags.items() if is_repeatable(key, value)}
