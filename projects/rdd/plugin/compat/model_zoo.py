"""Makes `rdd::` bases and mmdet's inference calls work with this package's zoo."""

from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.config.utils import MODULE2PACKAGE
from mmengine.dataset import Compose
from mmengine.infer import BaseInferencer
from mmengine.runner import CheckpointLoader

from rdd import zoo
from rdd.errors import UserError
from rdd.plugin.compat.config_links import follows_links, overridden, resolve_links

PREFIX = "rdd::"


def adopt_weights_settings(cfg: Config, dataset_meta: dict[str, Any]) -> None:
    """Classes and input size are those that the weights were trained with, unless the caller has set them."""
    trained = {key: dataset_meta[key] for key in ("classes", "img_size") if key in dataset_meta}
    # Not `merge_from_dict`, which would count these as the caller's own.
    cfg._cfg_dict.update({key: value for key, value in trained.items() if key not in overridden(cfg)})
    resolve_links(cfg._cfg_dict)


def patch_config_paths() -> None:
    """mmengine refuses `pkg::file.py` without a subfolder, and with one adds a `_scope_` that breaks `collate_fn`."""
    get_cfg_path, fromfile = Config._get_cfg_path, Config.fromfile

    def shipped(name: str) -> str:
        path = zoo.CONFIGS / name.removeprefix(PREFIX)
        return str(path if path.is_file() else zoo.find_config(path.stem))

    def get_base_path(cfg_path: str, filename: str) -> tuple[str, str | None]:
        return (shipped(cfg_path), None) if cfg_path.startswith(PREFIX) else get_cfg_path(cfg_path, filename)

    def read(filename: Any, *args: Any, **kwargs: Any) -> Config:
        return fromfile(shipped(filename) if str(filename).startswith(PREFIX) else filename, *args, **kwargs)

    Config._get_cfg_path = staticmethod(get_base_path)
    Config.fromfile = staticmethod(read)


def patch_inferencer() -> None:
    """Upstream predicts with random weights where there are none, and executes config text found in a checkpoint."""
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
    """`init_detector` attaches the config after the weights, which is the moment to take their input size."""
    from mmyolo.models import YOLODetector

    def attach(model: YOLODetector, cfg: Config) -> None:
        if follows_links(cfg) and "img_size" in getattr(model, "dataset_meta", {}):
            adopt_weights_settings(cfg, model.dataset_meta)
        vars(model)["_cfg"] = cfg

    YOLODetector.cfg = property(lambda model: model._cfg, attach)


def apply() -> None:
    MODULE2PACKAGE["rdd"] = "rdd-yolo"
    patch_config_paths()
    patch_inferencer()
    patch_init_detector()
