"""OpenVINO, the fastest runtime on a CPU."""

import os
from collections.abc import Callable
from functools import cache, lru_cache
from io import BytesIO
from pathlib import Path
from queue import SimpleQueue
from threading import Lock

import numpy as np
import openvino as ov

from rdd.errors import UserError
from rdd.inference.letterbox import STRIDE
from rdd.inference.runtimes import Outputs, gating
from rdd.io.cache import cached, digest_files
from rdd.io.integrity import require_intact_export
from rdd.io.model_file import METADATA_KEY, ModelInfo
from rdd.machine import usable_cores

MAX_STREAMS = 8  # each holds its own activations
SHAPES_KEPT = 7  # each usual one at the three sizes of TTA, and the network for all others
USUAL_ASPECTS = (1, 9 / 16)  # of datasets and tiles, and of video
INFO_PATH = ["framework", METADATA_KEY]  # where OpenVINO puts an ONNX file's metadata


@cache
def core() -> ov.Core:
    """One for the life of the process.

    Each Core installs a signal stack. Freeing them out of order, or in another thread, leaves a freed stack in use, and
    the next Ctrl-C or ending child process is a segmentation fault.
    """
    return ov.Core()


def from_onnx(content: bytes) -> ov.Model:
    # Unlike `read_model`, this joins SiLU's two nodes, which int8 would otherwise round one by one.
    return ov.convert_model(BytesIO(content))


def read_model(path: Path) -> ov.Model:
    try:
        return core().read_model(path)
    except RuntimeError as error:
        raise UserError(f"{path} is damaged or incomplete: get it again, or export it again.") from error


def export_info(model: ov.Model, path: Path) -> ModelInfo:
    """Reads the model's description from an `.onnx` or `.xml` file that `rdd export` wrote."""
    if not model.has_rt_info(INFO_PATH):
        raise UserError(
            f"{path} was not written by `rdd export`, nor is it Ultralytics' ONNX export: name such a file."
        )
    require_intact_export(path.with_suffix(".bin") if path.suffix.lower() == ".xml" else path)
    return ModelInfo.from_json(model.get_rt_info(INFO_PATH).astype(str), path)


def read_export(path: Path) -> tuple[ov.Model, ModelInfo]:
    model = read_model(path)
    return model, export_info(model, path)


def save(model: ov.Model, path: Path) -> None:
    ov.save_model(model, path, compress_to_fp16=False)


def compile_plainly(model: ov.Model) -> ov.CompiledModel:
    """For one call at a time, without bf16."""
    return core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})


class OpenVINORuntime:
    """Runs single images on parallel streams, which beats batches on a CPU.

    `build` is called only if nothing is cached under `key`; without a key, nothing is cached. A model that runs
    `as_it_is` keeps its own input.
    """

    batch_size = 1

    def __init__(
        self,
        build: Callable[[], ov.Model],
        key: str | None,
        fp32: bool,
        as_it_is: bool = False,
        int8: bool = False,
        only_fixed_shapes: bool = False,
    ) -> None:
        self._as_it_is = as_it_is
        self._build, self._key, self._core = build, key, core()
        self._int8, self._only_fixed_shapes = int8, only_fixed_shapes
        native_bf16 = self._core.get_property("CPU", "INFERENCE_PRECISION_HINT") == ov.Type.bf16
        bf16 = native_bf16 and not fp32
        self.streams = min(usable_cores(), MAX_STREAMS)
        self.description = f"OpenVINO, {'int8' if int8 else 'bf16' if bf16 else 'fp32'}"
        self._settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if bf16 else "f32",
            "NUM_STREAMS": self.streams,
            "INFERENCE_NUM_THREADS": usable_cores(),
            "ENABLE_HYPER_THREADING": True,
            # Unpinned streams may share a core for seconds. But a stream of several threads would wait for its slowest.
            "ENABLE_CPU_PINNING": self.streams == usable_cores(),
        }
        self._compiling = Lock()
        self._idle_requests = lru_cache(SHAPES_KEPT)(self._compile)
        if not int8:
            self._idle_requests(None)

    def __call__(self, images: np.ndarray, score_thr: float = 0) -> Outputs:
        with self._compiling:
            idle = self._idle_requests(images.shape[1:] if self._has_own_network(*images.shape[1:3]) else None)
        request = idle.get()
        try:
            outputs = []
            for image in images:
                request.set_input_tensor(0, ov.Tensor(np.ascontiguousarray(image[None]), shared_memory=True))
                request.get_input_tensor(1).data[0] = score_thr
                request.start_async()  # goes to whichever stream is free
                request.wait()
                outputs.append([tensor.data.copy() for tensor in request.output_tensors])
        finally:
            idle.put(request)
        return tuple(map(np.concatenate, zip(*outputs, strict=True)))

    def _has_own_network(self, height: int, width: int) -> bool:
        """Whether a network is compiled for this shape alone, which is up to a tenth faster than the one for all.

        Its results differ slightly, so the choice must not depend on which pictures came before.
        """
        is_usual = any(0 <= height - aspect * width < STRIDE for aspect in USUAL_ASPECTS)
        return self._only_fixed_shapes or (self._int8 and is_usual)

    def _compile(self, shape: tuple[int, ...] | None) -> SimpleQueue[ov.InferRequest]:
        def compile_anew() -> ov.CompiledModel:
            model = self._build().clone()
            if not self._as_it_is:
                model.reshape([1, *(shape or (-1, -1, 3))])
            threshold = ov.opset13.parameter([1], np.float32)
            if not self._only_fixed_shapes and not self._as_it_is:  # gates make shapes free again
                gating.gate_box_branches(model, threshold)
            model.add_parameters([threshold])
            model.validate_nodes_and_infer_types()
            return self._core.compile_model(model, "CPU", self._settings)

        if self._key is None:
            compiled = compile_anew()
        else:
            processor = [
                self._core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
            ]
            processor.append(os.environ.get("ONEDNN_MAX_CPU_ISA"))  # OpenVINO refuses what was built under another
            code = digest_files(Path(__file__), Path(gating.__file__))
            key = (self._key, code, ov.__version__, processor, self._settings, shape)
            content = cached(key, lambda: compile_anew().export_model().getvalue())
            compiled = self._core.import_model(content, "CPU", self._settings)
        requests: SimpleQueue[ov.InferRequest] = SimpleQueue()
        for _ in range(2 * self.streams):  # one running and one waiting for each stream
            requests.put(compiled.create_infer_request())
        return requests
