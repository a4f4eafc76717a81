"""Reads checkpoints and model files without running code from them.

mmengine's own checkpoints fail PyTorch's `weights_only`, because they pickle NumPy arrays and log buffers.
"""

import pickle
import tempfile
from hashlib import sha256
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import safetensors.torch
import torch
from mmengine.config import ConfigDict
from mmengine.logging import HistoryBuffer
from mmengine.runner import CheckpointLoader

from rdd import zoo
from rdd.errors import UserError
from rdd.io.integrity import require_intact_archive, require_intact_weights
from rdd.io.model_file import ModelInfo, read_model_info

Checkpoint = dict[str, Any]
# Where a checkpoint's `meta` holds the same JSON as a model file's header.
INFO_KEY = "rdd"
STATISTICS = ("min", "max", "mean", "current")


class LogBuffer(HistoryBuffer):
    """Unpickles only a HistoryBuffer's numbers. The real class would also take functions from the file."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        HistoryBuffer.__init__(self, state["_log_history"], state["_count_history"])

    def __reduce__(self) -> tuple[Any, ...]:
        return HistoryBuffer, (self._log_history.tolist(), self._count_history.tolist())


def statistic_name(owner: Any, name: str) -> None:
    """Stands in for `getattr`, by which a HistoryBuffer pickles its own methods."""
    if owner is not LogBuffer or name not in STATISTICS:
        raise pickle.UnpicklingError("getattr on something other than a log buffer")


def safe_globals() -> list[Any]:
    reconstruct, scalar = np.empty(0).__reduce__()[0], np.float64().__reduce__()[0]
    return [
        np.ndarray,
        np.dtype,
        *{type(np.dtype(code)) for code in "?bBhiIlLqefd"},
        # NumPy 1 and 2 keep these in different modules.
        *[(reconstruct, f"numpy.{core}.multiarray._reconstruct") for core in ("core", "_core")],
        *[(scalar, f"numpy.{core}.multiarray.scalar") for core in ("core", "_core")],
        ConfigDict,
        (LogBuffer, "mmengine.logging.history_buffer.HistoryBuffer"),
        (statistic_name, "builtins.getattr"),
        *[(statistic_name, f"mmengine.logging.history_buffer.HistoryBuffer.{name}") for name in STATISTICS],
    ]


def trained_settings(info: ModelInfo) -> dict[str, Any]:
    """The settings to put in `dataset_meta`, the only part of a checkpoint that mmdet's calls pass on."""
    return {"classes": info.classes, "img_size": info.img_size, "nms_iou": info.nms_iou, "surface": info.has_surface}


def read_checkpoint(filename: str | Path, map_location: Any = "cpu") -> Checkpoint:
    """A `.pth` checkpoint or a model file, in mmengine's form."""
    path = Path(filename).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"{filename} does not exist")
    if path.suffix.lower() == ".safetensors":
        info = read_model_info(path)
        require_intact_weights(path)
        meta = {INFO_KEY: info.to_json(), "dataset_meta": trained_settings(info)}
        # Not `load_file`: Windows cannot replace a file while tensors are mapped from it.
        return {"state_dict": safetensors.torch.load(path.read_bytes()), "meta": meta}
    require_intact_archive(path)
    try:
        with torch.serialization.safe_globals(safe_globals()):
            checkpoint = torch.load(path, map_location=map_location or "cpu", weights_only=True)
    except Exception as error:  # a damaged file can fail anywhere in the unpickler
        raise UserError(
            f"{filename} is damaged, or holds objects whose loading would run code: "
            "get it again, or convert an Ultralytics file with `rdd import`."
        ) from error
    if not isinstance(checkpoint, dict):
        raise UserError(f"{filename} holds no weights: name a checkpoint or a model file.")
    # `Runner.resume` would execute this text.
    checkpoint.get("meta", {}).pop("config", None)
    if described := checkpoint_info(checkpoint, filename):
        checkpoint["meta"].setdefault("dataset_meta", {}).update(trained_settings(described))
    return checkpoint


def checkpoint_info(checkpoint: Checkpoint, source: str | Path) -> ModelInfo | None:
    """What a checkpoint says of its model; None for one that this package did not write."""
    text = checkpoint.get("meta", {}).get(INFO_KEY)
    return None if text is None else ModelInfo.from_json(text, source)


def download_checkpoint(url: str, map_location: Any = "cpu", **_: Any) -> Checkpoint:
    """Downloads a checkpoint into PyTorch's hub folder. It is kept only if it can be read completely."""
    folder = Path(torch.hub.get_dir(), "checkpoints")
    # Two addresses may end in the same file name.
    cached = folder / f"{sha256(url.encode()).hexdigest()[:8]}-{Path(urlsplit(url).path).name}"
    if cached.is_file():
        return read_checkpoint(cached, map_location)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        partial = Path(scratch, cached.name)
        try:
            torch.hub.download_url_to_file(url, str(partial), progress=False)
            checkpoint = read_checkpoint(partial, map_location)
        except (OSError, HTTPException, UserError) as error:
            cause = ("it is not a complete checkpoint") if isinstance(error, UserError) else error
            raise UserError(
                f"Could not download {url} ({cause}): "
                "download it yourself and pass --pretrained FILE, or pass --pretrained none."
            ) from error
        partial.replace(cached)
    return checkpoint


def read_zoo_weights(name: str, map_location: Any = "cpu") -> Checkpoint:
    return read_checkpoint(zoo.find_weights(name), map_location)


def apply() -> None:
    CheckpointLoader.register_scheme("", read_checkpoint, force=True)
    CheckpointLoader.register_scheme(["http://", "https://"], download_checkpoint, force=True)
    # A relative `Weights` in a metafile would resolve against the working folder.
    CheckpointLoader.register_scheme(zoo.SCHEME, read_zoo_weights, force=True)
