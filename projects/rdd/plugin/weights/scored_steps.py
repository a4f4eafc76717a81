"""What a config's test pipeline does to a picture, beyond what prediction does by itself."""

from typing import Any

from mmengine.config import Config

from rdd.plugin.compat.config_links import walk

# These steps only read a picture, fit it to the input or pack it.
PLAIN_STEPS = {
    *("ImageSource", "LoadLetterboxed", "LoadImageFromFile", "LoadImageFromNDArray", "LoadAnnotations"),
    *("Resize", "YOLOv5KeepRatioResize", "LetterResize", "Pad", "PackDetInputs", "PackChannelsLast"),
}


def scored_steps(cfg: Config) -> list[dict[str, Any]]:
    loader = cfg.get("test_dataloader") or cfg.get("val_dataloader") or {}
    return [step for keys, steps in walk(loader) if keys[-1:] == ("pipeline",) for step in steps]


def name_of(step: dict[str, Any]) -> str:
    return str(step["type"]).rpartition(".")[2]


def pixel_steps(cfg: Config) -> tuple[str, ...]:
    """The names of the test pipeline's steps that prediction cannot repeat."""
    return tuple(name_of(step) for step in scored_steps(cfg) if not is_plain(step, cfg.img_size))


def is_plain(step: dict[str, Any], img_size: int) -> bool:
    size = step.get("img_size") or step.get("scale") or img_size
    is_same_size = (size if isinstance(size, int) else max(size)) == img_size
    is_stretched = name_of(step) == "Resize" and not step.get("keep_ratio")
    return name_of(step) in PLAIN_STEPS and is_same_size and not is_stretched and "color_type" not in step
