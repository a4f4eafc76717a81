"""What a trained model costs to run."""

import time
from functools import partial
from pathlib import Path
from statistics import median

import torch

from rdd.errors import NotExportable
from rdd.plugin.export.deploy import DeployedNetwork
from rdd.plugin.models.size import count_gflops, count_parameters, run_network
from rdd.plugin.weights.files import load_model
from rdd.scoring.comparing.comparison import Cost

WARM_UPS, REPEATS = 2, 7


def measure_cost(weights: Path, img_size: int) -> Cost:
    """A model's size, and the time of its folded network in fp32 on one square image, on a GPU if there is one."""
    model, _ = load_model(weights)
    size = count_parameters(model), count_gflops(model, img_size)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    network: torch.nn.Module
    try:
        network, image = DeployedNetwork(model), torch.randint(256, (1, img_size, img_size, 3), dtype=torch.uint8)
        run = partial(network, image.to(device))
    except NotExportable:
        network, run = model, partial(run_network, model, torch.rand(1, 3, img_size, img_size, device=device))
    network.to(device, memory_format=torch.channels_last)
    seconds = []
    for _ in range(WARM_UPS + REPEATS):
        started = time.perf_counter()
        with torch.inference_mode():
            run()
        if device == "cuda":
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - started)
    return Cost(*size, 1000 * median(seconds[WARM_UPS:]))
