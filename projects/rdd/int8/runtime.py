"""Whether this processor gains from 8 bits, and the runtime for a quantized network."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from rdd.inference.runtimes.openvino import OpenVINORuntime, compile_plainly, ov
from rdd.int8 import quantization
from rdd.int8.calibration import QuantParams
from rdd.io.cache import digest_files


def runtime_for(model: ov.Model, key: str | None, fp32: bool) -> OpenVINORuntime:
    """For a network that may be quantized."""
    return (int8_runtime if is_quantized(model) else OpenVINORuntime)(lambda: model, key, fp32)


def int8_runtime(build: Callable[[], ov.Model], key: str | None, fp32: bool = False) -> OpenVINORuntime:
    """`build` gives the quantized network. With a `key`, its compiled form is cached."""
    key = key and f"{key} int8 {digest_files(Path(quantization.__file__))}"
    # With free shapes, int8 is reported to crash on AMX.
    return OpenVINORuntime(build, key, fp32, int8=True, only_fixed_shapes=has_amx())


def is_quantized(model: ov.Model) -> bool:
    return any(node.get_type_name() == "FakeQuantize" for node in model.get_ops())


@cache
def _int8_probe() -> tuple[str, bool]:
    """The kernel that runs an 8-bit convolution here, and whether it can add the largest products."""
    channels, largest = 64, quantization.LEVELS - 1
    source = ov.opset13.parameter([1, channels, 8, 8], np.float32)
    source.output(0).set_names({"source"})
    ones = np.ones((channels, channels, 3, 3), np.float32)
    model = ov.Model(ov.opset13.convolution(source, ones, [1, 1], [0, 0], [0, 0], [1, 1]), [source])
    compiled = compile_plainly(
        quantization.quantized(model, {"source": QuantParams(0, np.ones(channels), np.zeros(channels))})
    )
    kernels = " ".join(node.rt_info["primitiveType"].astype(str) for node in compiled.get_runtime_model().get_ops())
    sums = compiled(np.full(source.shape, largest, np.float32))[0]
    return kernels, np.allclose(sums, largest * ones[0].size, rtol=1e-3)


def has_exact_int8() -> bool:
    return _int8_probe()[1]


def has_amx() -> bool:
    return "amx" in _int8_probe()[0]


def gains_from_int8() -> bool:
    """With AMX, bf16 is quick already, and int8 would be compiled for each shape. No ARM processor was measured."""
    return has_exact_int8() and "avx" in _int8_probe()[0] and not has_amx()
