"""Makes `rdd::` bases and mmdet's inference calls work with this package's zoo."""

import sys
from importlib.resources import files
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.config.utils import MODULE2PACKAGE
from mmengine.dataset import Compose
from mmengine.infer import BaseInferencer
from mmengine.runner import CheckpointLoader

from rdd import zoo
from rdd.errors import UserError
from rdd.io.model_file import box_settings
from rdd.plugin.compat.config_links import follows_links, is_overridden, overridden, resolve_links

PREFIX = "rdd::"


def adopt_weights_settings(cfg: Config, dataset_meta: dict[str, Any]) -> None:
    """Classes, input size and NMS IoU are those that the weights were trained with, unless the caller has set them."""
    trained = {key: dataset_meta[key] for key in ("classes", "img_size") if key in dataset_meta}
    # Not `merge_from_dict`, which would count these as the caller's own.
    cfg._cfg_dict.update({key: value for key, value in trained.items() if key not in overridden(cfg)})
    resolve_links(cfg._cfg_dict)
    if "nms_iou" in dataset_meta and not is_overridden(cfg, nms_iou_key(cfg)):
        box_settings(cfg.model).get("nms", {})["iou_threshold"] = dataset_meta["nms_iou"]
    if dataset_meta.get("surface") is False:
        drop_surface_head(cfg)


def drop_surface_head(cfg: Config) -> None:
    """Removes the surface head from a config, for weights trained without one. An untrained head would be useless."""
    if cfg.model.get("type") == "SurfaceYOLODetector":
        cfg.model.type = "YOLODetector"
    for key in ("surface_head", "frozen_detector", "norm_eval"):
        cfg.model.pop(key, None)


def nms_iou_key(cfg: Config) -> str:
    return f"model.test_cfg{'.rcnn' * ('rcnn' in (cfg.model.get('test_cfg') or ()))}.nms.iou_threshold"


def packaged_config(name: str) -> tuple[str, str | None]:
    """The file that `package::path` stands for, and the scope of its components."""
    package, _, relative = name.partition("::")
    if package == "rdd":
        path = zoo.CONFIGS / relative
        return str(path if path.is_file() else zoo.find_config(path.stem)), None
    return str(files(package) / ".mim" / "configs" / relative), package


def allow_imports_beside(config: str | Path) -> None:
    """Lets a config import modules beside it. The folder goes last on the path, so it hides no installed module."""
    path = Path(config).resolve()
    is_own = path.is_file() and not path.is_relative_to(zoo.CONFIGS) and b"custom_imports" in path.read_bytes()
    if is_own and str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))


def patch_config_paths() -> None:
    """mmengine finds a package with pkg_resources, which setuptools no longer has, and wants a subfolder after `::`."""
    get_cfg_path, fromfile = Config._get_cfg_path, Config.fromfile

    def get_base_path(cfg_path: str, filename: str) -> tuple[str, str | None]:
        path, scope = packaged_config(cfg_path) if "::" in cfg_path else get_cfg_path(cfg_path, filename)
        allow_imports_beside(path)
        return path, scope

    def read(filename: Any, *args: Any, **kwargs: Any) -> Config:
        path = packaged_config(filename)[0] if str(filename).startswith(PREFIX) else filename
        allow_imports_beside(path)
        return fromfile(path, *args, **kwargs)

    Config._get_cfg_path = staticmethod(get_base_path)
    Config.fromfile = staticmethod(read)


def patch_inferencer() -> None:
    """Stops mmdet's inferencer from predicting with random weights, and from running a checkpoint's config text."""
    from mmdet.apis import DetInferencer

    stock_pipeline = DetInferencer._init_pipeline
    init_model, repo_dir = BaseInferencer._init_model, BaseInferencer._get_repo_or_mim_dir

    def init_with_weights(self: BaseInferencer, cfg: Any, weights: str | None, device: str = "cpu") -> Any:
        if not cfg:
            raise UserError(f"The config text inside {weights} is code, and is not run: also name the model's config.")
        if follows_links(cfg):
            if weights is None:
                name = Path(cfg.filename or "CONFIG").stem
                raise UserError(
                    f"{name} has no weights: run `rdd train {name}`, and pass its best.safetensors as `weights`."
                )
            meta = CheckpointLoader.load_checkpoint(weights, "cpu").get("meta", {})
            adopt_weights_settings(cfg, meta.get("dataset_meta", {}))
        return init_model(self, cfg, weights, device)

    def init_pipeline(self: DetInferencer, cfg: Config) -> Compose:
        # Upstream insists on its own image loader.
        pipeline = cfg.test_dataloader.dataset.pipeline
        return Compose(pipeline) if pipeline[0]["type"] == "ImageSource" else stock_pipeline(self, cfg)

    DetInferencer._init_pipeline = init_pipeline
    BaseInferencer._init_model = init_with_weights
    BaseInferencer._get_repo_or_mim_dir = staticmethod(
        lambda scope: str(zoo.ROOT) if scope == "rdd" else repo_dir(scope)
    )


def patch_init_detector() -> None:
    """Takes the weights' settings when `init_detector` attaches the config, which it does after loading them."""
    from mmdet.models import BaseDetector

    def attach(model: BaseDetector, cfg: Config) -> None:
        if follows_links(cfg):
            from rdd.plugin.models.stock import box_head, undo_letterboxes

            undo_letterboxes(model)
            if "img_size" in getattr(model, "dataset_meta", {}):
                adopt_weights_settings(cfg, model.dataset_meta)
            if hasattr(model, "surface_head") and not cfg.model.get("surface_head"):
                model.surface_head = None
            (box_head(model).test_cfg or {}).update(box_settings(cfg.model))
        vars(model)["_cfg"] = cfg

    BaseDetector.cfg = property(lambda model: model._cfg, attach)


def apply() -> None:
    MODULE2PACKAGE["rdd"] = "rdd-yolo"
    patch_config_paths()
    patch_inferencer()
    patch_init_detector()
