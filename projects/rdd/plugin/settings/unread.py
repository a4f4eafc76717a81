"""Finds the names in a config that nothing reads. mmengine would accept them and silently ignore them."""

import ast
import inspect
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from mmengine.config import Config

from rdd import zoo
from rdd.errors import UserError, did_you_mean
from rdd.plugin.compat.config_links import PLACEHOLDER, overridden
from rdd.plugin.compat.zoo_detector import takes_detector

RUNNER_KEYS = {
    *(f"{mode}_{part}" for mode in ("train", "val", "test") for part in ("dataloader", "cfg")),
    *("val_evaluator", "test_evaluator", "model", "optim_wrapper", "param_scheduler", "auto_scale_lr", "default_hooks"),
    *("custom_hooks", "custom_imports", "work_dir", "load_from", "resume", "launcher", "env_cfg", "log_processor"),
    *("log_level", "visualizer", "default_scope", "randomness", "experiment_name", "model_wrapper_cfg", "sync_bn"),
    *("find_unused_parameters", "compile", "activation_checkpointing", "efficient_conv_bn_eval"),
}
OWN_KEYS = {"links", "classes", "img_size", "workers", "resume_from"}
# Names from mmyolo and Ultralytics, and ours for the same setting.
HABITS = {
    **dict.fromkeys(("num_classes", "class_name", "metainfo", "names", "nc"), "classes"),
    **dict.fromkeys(("img_scale", "imgsz"), "img_size"),
    **dict.fromkeys(("train_batch_size_per_gpu", "batch"), "batch_size"),
    **dict.fromkeys(("lr", "lr0", "base_lr", "learning_rate"), "optim_wrapper.optimizer.lr"),
    **{name: f"optim_wrapper.{name}" for name in ("optimizer", "paramwise_cfg", "clip_grad")},
    **{name: f"optim_wrapper.optimizer.{name}" for name in ("momentum", "weight_decay")},
    **{"epochs": "max_epochs", "seed": "randomness.seed", "close_mosaic": "plain_epochs", "data": "data_root"},
    **{"train_num_workers": "workers", "data_preprocessor": "model.data_preprocessor"},
}


def read_names(cfg: Config) -> set[str]:
    linked = {name for name, link in cfg.links.items() if any(keys[0] in RUNNER_KEYS for keys in link["targets"])}
    return RUNNER_KEYS | OWN_KEYS | linked | ({"detector"} if takes_detector(cfg) else set())


def suggestion(cfg: Config, name: str) -> str:
    if name in HABITS:
        return f" Set `{HABITS[name]}` instead."
    return did_you_mean(name, read_names(cfg))


def source_files(cfg: Config) -> list[Path]:
    """The config's file and its bases. In `cfg.text`, mmengine puts each file's path before its text."""
    return [Path(line) for line in (cfg.text or "").splitlines() if line.endswith(".py") and Path(line).is_absolute()]


def own_modules(cfg: Config) -> list[str]:
    names = (cfg.get("custom_imports") or {}).get("imports", ())
    return [name for name in ([names] if isinstance(names, str) else names) if name != "rdd.plugin"]


def own_code(cfg: Config) -> str:
    """The source of the user's modules, whose hooks may read any name from `runner.cfg`."""
    code = ""
    for name in own_modules(cfg):
        with suppress(KeyError, OSError, TypeError):
            code += inspect.getsource(sys.modules[name])
    return code


class Names(NamedTuple):
    """The names that one config file sets and uses."""

    stored: set[str]
    loaded: set[str]
    inherited: set[str]  # as `_base_.name`
    linked: set[str]  # as "${name}"

    @classmethod
    def of(cls, path: Path) -> Self:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        names = [node for node in nodes if isinstance(node, ast.Name)]
        attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
        return cls(
            {node.id for node in names if isinstance(node.ctx, ast.Store)},
            {node.id for node in names if isinstance(node.ctx, ast.Load)},
            {node.attr for node in attributes if getattr(node.value, "id", None) == "_base_"},
            {name for node in nodes if isinstance(node, ast.Constant) for name in PLACEHOLDER.findall(str(node.value))},
        )


def refuse_unread(cfg: Config) -> None:
    files = {path.resolve(): Names.of(path) for path in source_files(cfg) if path.is_file()}
    # A run's config.py has all the values of its bases, used or not.
    ours = {path for path, names in files.items() if zoo.is_shipped(path) or "links" in names.stored}
    settings = {name for path in ours for name in files[path].stored}
    settings |= {name for names in files.values() for name in names.linked}
    inherited = {name for names in files.values() for name in names.inherited}
    suspects = [(f"--cfg-options {key}", key.split(".")[0]) for key in sorted(overridden(cfg))]
    for path in sorted(files.keys() - ours):
        unused = files[path].stored & set(cfg) - files[path].loaded - inherited
        # A child may replace the part that read a setting of its parent.
        suspects += [(str(path), name) for name in sorted(unused if path.samefile(cfg.filename) else unused - settings)]
    read = read_names(cfg)
    for source, name in suspects:
        if (
            name not in read
            and not name.startswith("_")
            and not re.search(rf"cfg(\.|\.get\(.|\[.){name}\b", own_code(cfg))
        ):
            raise UserError(f"{source} sets `{name}`, which nothing reads in this config.{suggestion(cfg, name)}")
