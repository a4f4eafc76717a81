"""ONNX Runtime on a CPU, in fp32."""

import numpy as np

from rdd.errors import UserError
from rdd.inference.runtimes import INPUT_NAME, Outputs
from rdd.machine import usable_cores


class OnnxRuntime:
    description = "ONNX Runtime, fp32"
    batch_size = 1
    streams = 1

    def __init__(self, model: bytes) -> None:
        try:
            import onnxruntime
        except ModuleNotFoundError as error:
            raise UserError("--runtime onnx needs ONNX Runtime: run `pip install onnxruntime`.") from error
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = usable_cores()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # the decoders need the cores too
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def __call__(self, images: np.ndarray, score_thr: float = 0) -> Outputs:
        return tuple(self._session.run(None, {INPUT_NAME: images}))
