"""`detector = "mmdet::dino/..."` in a config: that model, its optimiser and its COCO weights, on our data.

mmengine cannot inherit a part of a config, so they go into the base just before the child is merged over it.
"""

from pathlib import Path
from typing import Any

import yaml
from mmengine.config import Config, ConfigDict

from rdd.errors import UserError, did_you_mean
from rdd.plugin.compat.config_links import replaced, walk
from rdd.plugin.compat.model_zoo import packaged_config

LOWEST_SCORE = 0.001  # for mAP, as in all our configs
YOLO_CONSTRUCTORS = ("YOLOv5OptimizerConstructor", "YOLOv7OptimWrapperConstructor")
# Keys of a model's config that show that it is not a plain box detector, each with the reason.
UNFIT = {
    "language_model": "needs a text prompt and a language model",
    "teacher_config": "distils a teacher that was trained on COCO",
    "teacher_backbone": "distils a teacher that was trained on COCO",
    "semi_train_cfg": "needs its own loader of unlabelled images",
    "tracker": "is a tracker",
    **dict.fromkeys(("mask_head", "panoptic_head", "semantic_head", "loss_mask"), "learns from a mask of each object"),
    "architecture": "needs mmrazor",
}
UNFIT_HEADS = {
    "CrowdDet": "can learn only one class",
    **dict.fromkeys(("CenterNetHead", "CornerHead", "CentripetalHead"), "needs the borders of its own test pipeline"),
}


def takes_detector(cfg: Any) -> bool:
    """Whether the config inherits `_base_/mmdet.py`, which is the base that sets a model's `_scope_`."""
    return "links" in cfg and "_scope_" in cfg.get("model", ())


def find_stock_config(name: Any) -> tuple[Path, str]:
    package = str(name).partition("::")[0]
    if package not in ("mmdet", "mmyolo"):
        raise UserError(f"detector is {name!r}: name a config of a zoo, as in 'mmdet::atss/atss_r50_fpn_1x_coco.py'.")
    path, root = (Path(packaged_config(each)[0]) for each in (name, f"{package}::"))
    if not path.is_file():
        known = [f"{package}::{each.relative_to(root).as_posix()}" for each in root.rglob("*.py")]
        raise UserError(f"detector is {name}, which {package} does not have.{did_you_mean(name, known)}")
    return path, package


def coco_weights(config: Path) -> str | None:
    """The URL of a config's COCO weights, from its family's metafile."""
    for metafile in filter(Path.is_file, (folder / "metafile.yml" for folder in config.parents[:2])):
        for model in yaml.safe_load(metafile.read_bytes()).get("Models") or ():
            if Path(model.get("Config", "")).name == config.name:
                return model.get("Weights")
    return None


def with_lowest_score(model: Any) -> Any:
    thresholds = (("test_cfg", "score_thr"), ("rcnn", "score_thr"))
    return replaced(model, lambda keys, value: LOWEST_SCORE if tuple(keys[-2:]) in thresholds else value)


def require_box_detector(name: str, model: ConfigDict) -> None:
    for keys, value in walk(model):
        if keys and keys[-1] in UNFIT and value:
            raise UserError(f"{name} {UNFIT[str(keys[-1])]}: choose a detector that learns from boxes alone.")
    if reason := UNFIT_HEADS.get(model.get("bbox_head", {}).get("type") or model.get("type")):
        raise UserError(f"{name} {reason}: choose another detector.")
    if "bbox_head" not in model and not ("roi_head" in model and "rpn_head" in model):
        raise UserError(f"{name} is not a complete detector of boxes and classes: choose another detector.")


def our_model(name: str, model: ConfigDict, scope: str) -> ConfigDict:
    """The model's config with our classes, and without the parts that need its own pipeline or a download."""
    require_box_detector(name, model)

    def change(keys: Any, value: Any) -> Any:
        match keys[-2:], value:
            case (_, "num_classes"), int() if "rpn_head" not in keys:
                return "${num_classes}"
            case (_, "roi_layer"), {"type": "RoIAlign"}:  # torchvision's backward pass is faster
                return ConfigDict(value, use_torchvision=True)
            case (_, "type"), "SyncBN":  # under a launcher, mmengine's `sync_bn` brings it back
                return "BN"
            case (_, "type"), "PPYOLOEDetDataPreprocessor":
                return "YOLOv5DetDataPreprocessor"
            case (_, "batch_augments"), _:
                return None
            case ((_, "init_cfg"), {"type": "Pretrained"}) | ((_, "pretrained"), str()):
                return None
        return value

    return ConfigDict(with_lowest_score(replaced(model, change)), _scope_=scope)


def our_optimiser(stock: ConfigDict) -> ConfigDict:
    """The stock optimiser with our constructor. Precision and accumulation are left to our loop."""
    is_ours = stock.get("constructor") in (None, *YOLO_CONSTRUCTORS)
    optimizer = {key: value for key, value in stock.optimizer.items() if key != "batch_size_per_gpu"}
    paramwise = {key: value for key, value in (stock.get("paramwise_cfg") or {}).items() if "batch_size" not in key}
    if is_ours and "custom_keys" in paramwise:
        paramwise["optional_keys"] = tuple(paramwise["custom_keys"])
    return ConfigDict(
        type="OptimWrapper",
        constructor="RDDOptimizerConstructor" if is_ours else stock.constructor,
        optimizer=optimizer,
        paramwise_cfg=paramwise,
        **({"clip_grad": stock.clip_grad} if stock.get("clip_grad") else {}),
    )


def nominal_batch_size(stock: Config) -> int:
    """The batch that its learning rate is meant for."""
    if stock.optim_wrapper.get("constructor") in YOLO_CONSTRUCTORS:
        return 64
    stated = (stock.get("auto_scale_lr") or {}).get("base_batch_size")
    return stated or 8 * stock.train_dataloader.batch_size  # both zoos train on eight GPUs


def with_detector(base: dict[str, Any], name: str) -> dict[str, Any]:
    path, scope = find_stock_config(name)
    try:
        stock = Config.fromfile(path)
    except ImportError as error:
        raise UserError(f"{name} needs a package that is not installed ({error.__cause__ or error}).") from error
    model = our_model(name, stock.model, scope)
    # Without clipping, a rate that was tuned for long warm-ups on COCO can diverge.
    optimiser = ConfigDict({"clip_grad": base["optim_wrapper"].get("clip_grad")} | our_optimiser(stock.optim_wrapper))
    schedule = ConfigDict(base["schedule"], nominal_batch_size=nominal_batch_size(stock))
    # Not `update`, which would merge our SGD settings into its optimiser.
    own = {"model": model, "optim_wrapper": optimiser, "schedule": schedule, "load_from": coco_weights(path)}
    return ConfigDict({**base, **own})


def apply() -> None:
    merge = Config._merge_a_into_b

    def merge_over_detector(child: Any, base: Any, allow_list_keys: bool = False) -> Any:
        name = child.get("detector") if isinstance(child, dict) and isinstance(base, dict) else None
        if name and takes_detector(base) and name != base.get("detector"):
            base = with_detector(base, name)
        return merge(child, base, allow_list_keys)

    Config._merge_a_into_b = staticmethod(merge_over_detector)
