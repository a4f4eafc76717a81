"""The values of options that the commands and the Python functions share. `rdd --help` imports this file."""

from typing import Literal

ExportFormat = Literal["onnx", "openvino", "torch"]
Split = Literal["val", "train", "all"]
Tracker = Literal["wandb", "mlflow", "tensorboard"]
Large = Literal["auto", "resize", "crop", "tile"]
