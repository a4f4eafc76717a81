"""Reading a config with the command line's changes, and catching the mistakes that mmengine would accept."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from mmengine.config import Config, DictAction
from mmyolo.models import BaseBackbone
from mmyolo.registry import MODELS

from rdd import zoo
from rdd.console import console
from rdd.errors import UserError, did_you_mean
from rdd.inference.letterbox import STRIDE
from rdd.plugin.compat.config_links import ABSENT, follows_links, key_path, look_up, overridden, walk
from rdd.plugin.compat.config_migration import migrated_key
from rdd.plugin.models.backbones.timm_pyramid import TimmPyramid
from rdd.plugin.models.overrides import is_known
from rdd.plugin.models.yolov8.surface_detector import SurfaceYOLODetector
from rdd.plugin.settings.unread import RUNNER_KEYS, refuse_unread, suggestion
from rdd.plugin.weights.model_config import head_class

SETTINGS = ("classes", "img_size", "max_epochs", "batch_size", "data_root")
YOLO_TEST_KEYS = ("multi_label", "nms_pre", "score_thr", "nms", "max_per_img", "yolox_style", "min_bbox_size")


def parse_options(pairs: Sequence[str]) -> dict[str, Any]:
    """`--cfg-options`, as mmdet reads them."""
    options = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise UserError(f"--cfg-options {pair} has no value: write KEY=VALUE.")
        options[key] = DictAction._parse_iterable(value)
    return options


def read_config(config: str | Path, options: Mapping[str, Any]) -> Config:
    path = zoo.find_config(config)
    try:
        cfg = Config.fromfile(path)
    except UserError:
        raise
    except Exception as error:  # a config is a program, and can fail in any way
        cause = error.__cause__ if isinstance(error, ImportError) and error.__cause__ else error
        raise UserError(f"{path} cannot be read ({type(cause).__name__}: {cause}): correct the config.") from error
    # The Runner prints the config into every checkpoint and log, and its formatter takes a second each time.
    vars(cfg)["_format_python_code"] = False
    change(cfg, options)
    return cfg


def change(cfg: Config, options: Mapping[str, Any]) -> None:
    """Applies options to a config, and checks the result. A stock config accepts any option, as in mmdet."""
    is_ours = follows_links(cfg)
    options = {migrated_key(key) if is_ours else key: value for key, value in options.items()}
    for key in options if is_ours else ():
        check_key(cfg, key)
    if isinstance(options.get("classes"), str):  # `classes=D40`
        options["classes"] = (options["classes"],)
    try:
        cfg.merge_from_dict(options)
    except (KeyError, TypeError) as error:
        raise UserError(f"--cfg-options does not fit the config ({error}): correct the key.") from error
    if is_ours:
        if isinstance(cfg.classes, str):  # `('D40')` without its comma
            cfg.classes = (cfg.classes,)
        check_settings(cfg)
        if "type" not in cfg.model:
            raise UserError("The config has no model: set `detector` to a config of mmdet's, or write its `model`.")
        check_surface_head(cfg.model)
        check_model(cfg)
        refuse_unread(cfg)


def check_key(cfg: Config, key: str) -> None:
    """Catches a typo in the name of a part of the config. Components refuse unknown arguments themselves."""
    parts = key_path(key)
    if parts[0] not in cfg and parts[0] not in RUNNER_KEYS:
        raise UserError(f"--cfg-options {key}: the config has no `{parts[0]}`.{suggestion(cfg, str(parts[0]))}")
    for depth in range(2, len(parts)):
        siblings = look_up(cfg._cfg_dict, parts[: depth - 1])
        if look_up(cfg._cfg_dict, parts[:depth]) is ABSENT and isinstance(siblings, dict):
            near = get_close_matches(str(parts[depth - 1]), list(siblings), n=1, cutoff=0.85)
            if near:
                raise UserError(f"--cfg-options {key}: the config has no `{parts[depth - 1]}`. Did you mean {near[0]}?")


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


def check_model(cfg: Config) -> None:
    for keys, value in walk(cfg.model):
        if keys[-2:] == ("bbox_head", "num_classes") and value != len(cfg.classes):
            raise UserError(
                f"The head has {value} classes, the config {len(cfg.classes)}: write num_classes='${{num_classes}}'."
            )
    check_backbone(cfg.model.get("backbone") or {})
    # mmyolo reads only these keys, and silently ignores others.
    for key in cfg.model.get("test_cfg") or () if hasattr(head_class(cfg.model), "decoder") else ():
        if key not in YOLO_TEST_KEYS:
            raise UserError(f"model.test_cfg has `{key}`, which nothing reads.{did_you_mean(key, YOLO_TEST_KEYS)}")


def check_surface_head(model: dict[str, Any]) -> None:
    """Drops the surface head that a user's detector class inherits from `rdd_yolo_mobile`, if it cannot take one."""
    built = MODELS.get(str(model["type"])) if "surface_head" in model else None
    if not isinstance(built, type) or issubclass(built, SurfaceYOLODetector):
        return
    if (head := model.pop("surface_head")) and is_known(built):
        raise UserError(f"{built.__name__} has no surface head: set model.type to SurfaceYOLODetector.")
    if head:
        console.print(f"{built.__name__} is not a subclass of SurfaceYOLODetector, so it has no surface head.")


def check_backbone(backbone: dict[str, Any]) -> None:
    """Refuses plugin settings that mmyolo's backbones and ours would silently ignore."""
    built = MODELS.get(str(backbone.get("type"))) if "plugins" in backbone else None
    is_ours = isinstance(built, type) and issubclass(built, BaseBackbone | TimmPyramid)
    for plugin in backbone.get("plugins") or ():
        if is_ours and (unknown := [key for key in plugin if key not in ("cfg", "stages")]):
            raise UserError(f"A plugin has `{unknown[0]}`, which this backbone does not read: give `cfg` and `stages`.")
        if plugin.get("stages") is not None and not any(plugin["stages"]):
            raise UserError("A plugin's `stages` are all False, so it would do nothing: choose one, or leave it out.")


def is_repeatable(key: str, value: Any) -> bool:
    """Whether a resumed run may repeat this flag.

    Other text is unsafe: it could name a component or a file to write.
    """
    is_named = key in (*SETTINGS, "precision", "teacher", "fold", "val_country")
    return is_named or (isinstance(value, int | float) and key != "resume")


def repeatable_flags(cfg: Config) -> dict[str, Any]:
    """The command line's changes that a resumed run makes again."""
    flags = {key: look_up(cfg._cfg_dict, key_path(key)) for key in sorted(overridden(cfg))}
    return {key: value for key, value in flags.items() if is_repeatable(key, value)}
