"""Finds a model and picks the runtime for it. The plug-in is imported only where a network must be built."""

import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from rdd import zoo
from rdd.console import console
from rdd.errors import NotExportable, UserError
from rdd.inference.runtimes import TRACED_INFO_FILE, TRACED_SUFFIXES, Runtime
from rdd.inference.runtimes.devices import has_gpu
from rdd.int8.calibration import Calibration, read_calibration
from rdd.int8.weightless_graph import read_tensors, with_weights
from rdd.io.cache import cached, digest_files
from rdd.io.model_file import ModelInfo, read_model_info
from rdd.predictor.components import import_components, source_files

RuntimeName = Literal["auto", "openvino", "onnx", "torch"]
Precision = Literal["auto", "float", "fp32", "int8"]

# What can run each kind of file, the fastest on a CPU first.
RUNTIMES = {
    "a model file": ("openvino", "onnx", "torch"),
    "an mmdet detector": ("torch",),
    "an ONNX export": ("openvino", "onnx"),
    "an OpenVINO export": ("openvino",),
    "a traced export": ("torch",),
}


def find_model(model: str | Path) -> Path:
    """Like `zoo.find_weights`, but also knows the folder of an OpenVINO export."""
    exported = Path(model) / "model.xml"
    return exported if exported.is_file() else zoo.find_weights(model)


def load_source(model: str | Path, imports: Sequence[str]) -> tuple[Any, ModelInfo]:
    """The unfolded detector of a model file or checkpoint."""
    path = find_model(model)
    if (kind := _kind(path)) != "a model file":
        raise UserError(f"{model} is already {kind}: name the model file that it was made from.")
    import_components(imports)
    from rdd.plugin.weights.files import load_model

    detector, info = load_model(path)
    info.require_plain_input(model)
    return detector, info


def load_runtime(
    path: Path, runtime: RuntimeName, device: str | None, precision: Precision, imports: Sequence[str]
) -> tuple[Runtime, ModelInfo]:
    kind, weights = _kind(path), Weights(path, imports)
    if kind == "a model file":
        weights.info.require_plain_input(path)
        kind = kind if weights.info.is_traceable else "an mmdet detector"
    try:
        return _load(weights, kind, runtime, device, precision)
    except NotExportable:
        if runtime != "auto":
            raise
        console.print(f"{path} cannot be converted, so it runs in PyTorch.")
        return _load(weights, "an mmdet detector", runtime, device, precision)


def _load(
    weights: "Weights", kind: str, runtime: RuntimeName, device: str | None, precision: Precision
) -> tuple[Runtime, ModelInfo]:
    path, imports = weights.path, weights.imports
    if precision == "int8":
        return _load_int8(weights, kind, runtime, device), weights.info
    may_trace = runtime == "auto" and kind == "a model file" and not imports
    runtime, device = _choose(path, kind, runtime, device)
    fp32 = precision == "fp32"
    if runtime == "torch":
        from rdd.inference.runtimes import gpu, pytorch

        pytorch.check_device(device)
        if may_trace and (trace := cached((weights.key, "trace", pytorch.VERSION), lambda: weights.to_trace(device))):
            return gpu.GPURuntime(pytorch.from_trace(trace), device, fp32, replays=True), weights.info
        network, info = pytorch.read_export(path) if kind == "a traced export" else weights.deployed()
        runner = pytorch.PyTorchRuntime if device == "cpu" else gpu.GPURuntime
        return runner(network, device, fp32), info

    from rdd.inference.runtimes import adapted, onnx, openvino
    from rdd.int8 import runtime as int8

    if kind == "a model file":
        info = weights.info
        if runtime == "onnx":
            return onnx.OnnxRuntime(cached((weights.key, "onnx"), weights.to_onnx)), info
        calibration = weights.calibration if precision == "auto" else None
        if calibration and calibration.trial.proves_int8 and int8.gains_from_int8():
            return _load_int8(weights, kind, runtime, device), info
        return openvino.OpenVINORuntime(lambda: openvino.from_onnx(weights.to_onnx()), weights.key, fp32), info
    if kind == "an ONNX export":
        return adapted.read_onnx(path, int8.runtime_for, runtime, fp32)
    model, info = openvino.read_export(path)
    return int8.runtime_for(model, digest_files(path, path.with_suffix(".bin")), fp32), info


def _load_int8(weights: "Weights", kind: str, runtime: str, device: str | None) -> Runtime:
    if kind != "a model file" or not weights.calibration:
        raise UserError(
            f"--precision int8 needs a calibrated model file, which {weights.path} is not: see `rdd calibrate`."
        )
    if runtime not in ("auto", "openvino") or device not in (None, "auto", "cpu"):
        raise UserError("--precision int8 runs with OpenVINO on the CPU: leave out --runtime and --device.")
    from rdd.inference.runtimes import openvino
    from rdd.int8 import quantization
    from rdd.int8.runtime import has_exact_int8, int8_runtime

    if not has_exact_int8():
        raise UserError("--precision int8 would overflow on this processor: leave it out.")
    # Read now: a new shape may come long after the file has been replaced.
    calibration, tensors = weights.calibration, weights.tensors()

    def build() -> Any:
        return quantization.quantized(openvino.from_onnx(with_weights(calibration.graph, tensors)), calibration.params)

    return int8_runtime(build, weights.key)


def _kind(path: Path) -> str:
    by_suffix = {".onnx": "an ONNX export", ".xml": "an OpenVINO export", ".safetensors": "a model file"}
    if path.suffix.lower() in by_suffix:
        return by_suffix[path.suffix.lower()]
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if any(name.endswith(f"/extra/{TRACED_INFO_FILE}") for name in archive.namelist()):
                if path.suffix.lower() not in TRACED_SUFFIXES:
                    raise UserError(
                        f"{path} is a TorchScript program, and opening a checkpoint must run no code: "
                        f"if you made it with `rdd export`, or trust it, rename it to {path.stem}.pt."
                    )
                return "a traced export"
    return "a model file"


def _choose(path: Path, kind: str, runtime: str, device: str | None) -> tuple[Any, str]:
    if runtime != "auto" and runtime not in RUNTIMES[kind]:
        raise UserError(f"--runtime {runtime} cannot run {path}, {kind}: use {' or '.join(RUNTIMES[kind])}.")
    possible = RUNTIMES[kind] if runtime == "auto" else (runtime,)
    if device in (None, "auto"):
        device = "cuda" if "torch" in possible and has_gpu() else "cpu"
    assert device is not None
    if device == "cpu":
        return possible[0], device
    if "torch" not in possible:
        raise UserError(f"--device {device} needs a model file and --runtime torch: the other runtimes use the CPU.")
    return "torch", f"cuda:{device}" if device.isdigit() else device


@dataclass
class Weights:
    """A model file or a checkpoint, whose network is built only if the cache lacks what is wanted of it."""

    path: Path
    imports: Sequence[str]

    @cached_property
    def key(self) -> str:
        """Changes with the weights, and with the code that makes a network of them."""
        code = sorted(path for part in ("models", "export") for path in zoo.PACKAGE.glob(f"plugin/{part}/**/*.py"))
        return self._digest + digest_files(*code, *source_files(self.imports))

    @cached_property
    def _digest(self) -> str:
        return digest_files(self.path)

    @cached_property
    def info(self) -> ModelInfo:
        if self.path.suffix.lower() == ".safetensors":
            return read_model_info(self.path)
        key = (self.key, "info")
        return ModelInfo.from_json(cached(key, lambda: self._loaded[1].to_json().encode()).decode(), self.path)

    @cached_property
    def calibration(self) -> Calibration | None:
        return read_calibration(self.path) if self.path.suffix.lower() == ".safetensors" else None

    def tensors(self) -> dict[str, Any]:
        return self._unchanged(lambda: read_tensors(self.path))

    def to_onnx(self) -> bytes:
        if calibration := self.calibration:
            return with_weights(calibration.graph, self.tensors())
        console.print(f"Compiling {self.path} for this computer; later runs start at once.")
        loaded = self._loaded
        del self._loaded  # an unfolded copy of a large model is worth freeing
        from rdd.plugin.export.formats import to_checked_onnx

        return to_checked_onnx(*loaded)

    def to_trace(self, device: str) -> bytes:
        """A trace runs without OpenMMLab, whose import takes seconds. Empty if the network cannot be traced."""
        loaded = self._loaded
        from rdd.plugin.export.tracing import to_checked_trace

        try:
            return to_checked_trace(*loaded, device)
        except (UserError, RuntimeError):
            return b""

    def deployed(self) -> tuple[Callable[..., Any], ModelInfo]:
        detector, info = self._loaded
        from rdd.plugin.export.tracing import deployed

        return deployed(detector), info

    @cached_property
    def _loaded(self) -> tuple[Any, ModelInfo]:
        return self._unchanged(lambda: load_source(self.path, self.imports))

    def _unchanged(self, read: Callable[[], Any]) -> Any:
        before = self._digest
        loaded = read()
        if digest_files(self.path) != before:  # it would be cached under the old weights' key
            raise UserError(
                f"{self.path} changed while it was read: run again. If it is still being trained, use a copy."
            )
        return loaded
