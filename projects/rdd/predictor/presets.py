"""The final system of Pham et al. for ORDDC'2024: YOLOv7-CA with YOLOv7-tiny."""

from collections.abc import Sequence
from pathlib import Path

from rdd import zoo
from rdd.errors import UserError

ORDDC2024 = "orddc2024"
CONFIGS = ("yolov7_ca", "yolov7_tiny")
WEIGHTS = Path("weights")

# Normal images get both models; large ones are cropped and get the first alone. Both get test-time augmentation.
NORMAL_SCORE_THR, NORMAL_BATCH_SIZE = 0.50, 24
LARGE_SCORE_THR, LARGE_BATCH_SIZE = 0.35, 12


def orddc2024_models(given: Sequence[str | Path]) -> list[str | Path]:
    """The given pair, or else the one in `weights/` of the working folder or of the checkout."""
    if len(given) == len(CONFIGS):
        return list(given)
    if given:
        raise UserError(f"{ORDDC2024} takes two models, not {len(given)}: pass --model YOLOV7_CA --model YOLOV7_TINY.")
    for folder in (WEIGHTS, zoo.ROOT / WEIGHTS):
        pair = [folder / f"{name}.safetensors" for name in CONFIGS]
        if all(path.is_file() for path in pair):
            return list(pair)
    files = " and ".join(f"{WEIGHTS / name}.safetensors" for name in CONFIGS)
    commands = " and ".join(f"`rdd train {name}`" for name in CONFIGS)
    raise UserError(
        f"{ORDDC2024} needs {files}: run {commands} and copy each best.safetensors there, or pass --model twice."
    )
