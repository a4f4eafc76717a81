"""Sets the bundled model's two thresholds; see docs/model_card.md.

python -m benchmarks.bundled.finish TRAINED OUT
"""

import sys
from dataclasses import replace

import safetensors.torch

import rdd.plugin  # noqa: F401
from rdd.io.model_file import read_model_info
from rdd.plugin.weights.files import save_model_file

SCORE_THR = 0.17  # the best F1 through a windscreen
CRACKED_SHIFT = -0.25  # of the logit: less cracking on sound road

if __name__ == "__main__":
    weights, info = safetensors.torch.load_file(sys.argv[1]), read_model_info(sys.argv[1])
    weights["surface_head.out.bias"][1] += CRACKED_SHIFT
    model = {key: value for key, value in info.model.items() if key != "norm_eval"}
    save_model_file(sys.argv[2], weights, replace(info, model=model, score_thr=SCORE_THR), half=True)
