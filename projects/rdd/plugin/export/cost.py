"""What a trained model costs to run."""

import time
from pathlib import Path
from statistics import median

import torch

from rdd.plugin.models.size import count_gflops, count_parameters, run_network
from rdd.plugin.weights.files import load_model
from rdd.scoring.comparing.comparison import Cost

WARM_UPS, REPEATS = 2, 7


def measure_cost(weights: Path, img_size: int) -> Cost:
    """The time is the network's alone: unfolded, in fp32, on one square image, on a GPU if there is one."""
    model, _ = load_model(weights)
    size = count_parameters(model), count_gflops(model, img_size)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model.to(device, memory_format=torch.channels_last)
    image = torch.rand(1, 3, img_size, img_size, device=device)
    seconds = []
    for _ in range(WARM_UPS + REPEATS):
        started = time.perf_counter()
        with torch.inference_mode():
            run_network(model, image)
        if device == "cuda":
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - started)
    return Cost(*size, 1000 * median(seconds[WARM_UPS:]))
