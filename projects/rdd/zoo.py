"""The shipped configs and weights, by name."""

from filecmp import cmp
from pathlib import Path
from typing import Any

from rdd.errors import UserError, did_you_mean

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the configs in `.mim`; a checkout has them at its root.
ROOT = PACKAGE / ".mim" if (PACKAGE / ".mim").is_dir() else PACKAGE.parents[1]
CONFIGS = ROOT / "configs"
DEFAULT_MODEL = "rdd_yolo_mobile"
SCHEME = "rdd://"


def config_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(CONFIGS.rglob("*.py")) if path.parent.name != "_base_"}


def is_shipped(config: Path) -> bool:
    """Whether a file is a shipped config, or an identical copy of one, as in a clone."""
    copies = (CONFIGS / config.name, CONFIGS / config.resolve().parent.name / config.name)
    return any(copy.is_file() and cmp(copy, config, shallow=False) for copy in copies)


def entries() -> list[dict[str, Any]]:
    """The entries of `configs/metafile.yml`, one for each model."""
    import yaml

    return yaml.safe_load((CONFIGS / "metafile.yml").read_text(encoding="utf-8"))["Models"]


def find_config(config: str | Path) -> Path:
    """The config file for a path or a zoo name. Raises UserError if there is none."""
    if Path(config).is_file():
        return Path(config)
    known = config_files()
    if str(config) in known:
        return known[str(config)]
    hint = did_you_mean(Path(config).stem, known)
    raise UserError(f"{config} is neither a config file nor a name that `rdd models` lists.{hint}")


def find_weights(model: str | Path) -> Path:
    """The weights file for a path, a work folder or a zoo name. Raises UserError if there is none."""
    path = Path(model)
    if path.is_file():
        return path
    if (path / "best.safetensors").is_file():
        return path / "best.safetensors"
    name = str(model).removeprefix(SCHEME)
    if name in config_files():
        bundled = PACKAGE / "weights" / f"{name}.safetensors"
        if bundled.is_file():
            return bundled
        raise UserError(
            f"{name} has no trained weights: run `rdd train {name}`, and use the best.safetensors it writes."
        )
    if path.is_dir():
        raise UserError(f"{model} holds no best.safetensors: name a model file, or a run that has been validated.")
    hint = did_you_mean(name, config_files())
    raise UserError(f"{model} is not a model file, a work folder or a name that `rdd models` lists.{hint}")
