"""The YOLOv7 paper's experiments on inference (section V-C): batch sizes, tracing and folding, in PyTorch."""

import time
from collections.abc import Iterator, Sequence

from torch import nn

from rdd.data.contents import LabelledImage
from rdd.detections import DEFAULT_SCORE_THR, Detections
from rdd.inference.crop import is_large
from rdd.inference.detector import Detector, Network, Settings
from rdd.inference.runtimes.pytorch import PyTorchRuntime, from_trace
from rdd.inference.stream import predict
from rdd.io.model_file import ModelInfo
from rdd.io.tables import Table, fraction
from rdd.plugin.export.deploy import DeployedNetwork
from rdd.plugin.export.tracing import to_checked_trace
from rdd.scoring import score

Models = Sequence[tuple[nn.Module, ModelInfo]]
BATCH_SIZES = ((12, 24), (16, 32), (32, 64))  # for large and for normal images


def variants(models: Models, device: str) -> Iterator[tuple[str, list[nn.Module], tuple[int, int]]]:
    yield "Unfolded", [DeployedNetwork(model, folded=False) for model, _ in models], BATCH_SIZES[0]
    folded = [DeployedNetwork(model) for model, _ in models]
    yield from (("Folded", folded, sizes) for sizes in BATCH_SIZES)
    yield "Folded and traced", [from_trace(to_checked_trace(*each, device)) for each in models], BATCH_SIZES[0]


def run_experiments(models: Models, images: Sequence[LabelledImage], device: str, score_thr: float | None) -> Table:
    """Several models are an ensemble. Large images are cropped, as in the paper. Reading the images is timed too."""
    first, rows = models[0][1], []
    threshold = score_thr if score_thr is not None else first.score_thr or DEFAULT_SCORE_THR
    parts = [
        [each for each in images if is_large(each.truth.width, each.truth.height) == large] for large in (True, False)
    ]
    truths = [image.truth for part in parts for image in part]
    for name, deployed, sizes in variants(models, device):
        networks = [
            Network(name, PyTorchRuntime(network, device), info.classes, info.img_size, info.needs_nms)
            for network, (_, info) in zip(deployed, models, strict=True)
        ]
        found: list[Detections] = []
        seconds = 0.0
        for part, size, settings in zip(parts, sizes, ({"large": "crop"}, {}), strict=True):
            detector = Detector(networks, Settings(threshold, first.nms_iou, batch_size=size, **settings))  # type: ignore[arg-type]
            paths = [image.path for image in part]
            list(predict(paths[:size], detector))  # to warm up
            started = time.perf_counter()
            found += [result.detections for result in predict(paths, detector)]
            seconds += time.perf_counter() - started
        f1 = score(found, truths, ["all"] * len(truths), threshold).overall.f1
        rows.append(
            [name, f"{sizes[0]}, {sizes[1]}", fraction(f1), f"{seconds:.2f}", f"{1000 * seconds / len(truths):.1f}"]
        )
    header = ["Network", "Batch: large, normal", "F1", "Seconds", "ms an image"]
    return Table(f"{len(truths):,} images on {device}, at score {threshold:.2f}", header, rows)
