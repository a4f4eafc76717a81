"""Learning from a trained model: its outputs on each batch, and its labels for folders that have none."""

import json
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import torch
from mmengine.device import get_device
from mmengine.dist import barrier, is_main_process
from mmengine.runner import Runner
from torch import nn

from rdd import zoo
from rdd.classes import class_key
from rdd.detections import DEFAULT_SCORE_THR, Detections
from rdd.errors import UserError
from rdd.inference.detector import Detector, Network, Settings
from rdd.inference.runtimes.adapted import read_onnx
from rdd.inference.runtimes.gpu import GPURuntime
from rdd.inference.runtimes.pytorch import PyTorchRuntime
from rdd.inference.stream import predict
from rdd.int8.runtime import runtime_for
from rdd.io.cache import digest_files
from rdd.io.images import find_images
from rdd.io.predictions import write_jsonl
from rdd.plugin.export.tracing import deployed
from rdd.plugin.models.stock import trait
from rdd.plugin.models.yolov8.distillation import distillation_losses
from rdd.plugin.train.state import detector, say
from rdd.plugin.weights.files import load_model
from rdd.plugin.weights.split import road_datasets

UNSURE_SHARE = 0.5  # a box that scores from this share of the teacher's threshold up to it is ignored


class Distiller:
    """Runs the teacher on a batch, and returns a function that computes the distillation losses of a student."""

    def __init__(self, teacher: nn.Module, own_classes: Sequence[str], classes: Sequence[str], weight: float) -> None:
        self.network = teacher.to(get_device(), memory_format=torch.channels_last).requires_grad_(False)
        places = {class_key(name): index for index, name in enumerate(own_classes)}
        shared = [(places[key], index) for index, key in enumerate(map(class_key, classes)) if key in places]
        self.columns, self.student_columns = torch.tensor(shared, device=get_device()).T
        self.weight = weight

    def __call__(self, inputs: torch.Tensor) -> Callable[..., dict[str, torch.Tensor]]:
        features = self.network.extract_feat(inputs)
        wanted = self.network.bbox_head.head_module.flat_outputs(features)
        wanted = wanted._replace(logits=wanted.logits.index_select(2, self.columns))
        return partial(
            distillation_losses,
            teacher=wanted,
            teacher_features=features,
            columns=self.student_columns,
            weight=self.weight,
        )


class Teacher:
    """A run's teacher, or none. It is not part of `model`, so the student's file is an ordinary model file.

    Args:
        weights: A model file, a checkpoint, a work folder or a zoo name. An ONNX file only labels.
        weight: The weight of the distillation losses. At 0, the teacher only labels.
        unlabelled_sets: Folders of images, which join the training with the teacher's labels.
    """

    def __init__(
        self, runner: Runner, weights: str | None = None, weight: float = 1.0, unlabelled_sets: Sequence[str] = ()
    ) -> None:
        self.runner, self.distiller = runner, None
        self.folders = [
            Path(each) for each in ([unlabelled_sets] if isinstance(unlabelled_sets, str) else unlabelled_sets)
        ]
        if not weights:
            if self.folders:
                raise UserError("unlabelled_sets needs a model to label them: pass --teacher FILE.")
            return
        self.path = zoo.find_weights(weights)
        self.model: Any = None
        if self.path.suffix.lower() == ".onnx":
            self.runtime, self.info = read_onnx(self.path, runtime_for)
        else:
            self.model, self.info = load_model(self.path)
        self.info.require_plain_input(weights)
        known = {class_key(name) for name in self.info.classes}
        if unknown := [name for name in runner.cfg.classes if class_key(name) not in known]:
            if len(unknown) == len(runner.cfg.classes) or not trait(detector(runner), "takes_partial_labels"):
                raise UserError(f"The teacher {weights} does not know {', '.join(unknown)}: choose one that does.")
            say(runner, f"The teacher does not know {', '.join(unknown)}, which the labels alone will teach.")
        if not weight and not self.folders:
            raise UserError("With teacher_weight=0 the teacher only labels: name folders in unlabelled_sets.")
        if weight:
            self.require_same_grid()
            self.distiller = Distiller(self.model, self.info.classes, runner.cfg.classes, weight)
            say(runner, f"Learning from the outputs of {weights} too.")

    @property
    def networks(self) -> list[nn.Module]:
        """The networks that run in each step, apart from the student."""
        return [self.model] if self.distiller else []

    def require_same_grid(self) -> None:
        student, teacher = (trait(model, "distillation_grid") for model in (detector(self.runner), self.model))
        if not student or student != teacher:
            raise UserError(
                f"{self.path} and this model are not both YOLOv8-headed, with the same strides and bins: "
                "set teacher_weight=0, and let the teacher label unlabelled_sets instead."
            )

    def with_labelled_sets(self, dataloader: Any) -> Any:
        """The loader's config, with the teacher's labels for the unlabelled folders."""
        if not self.folders:
            return dataloader
        threshold = DEFAULT_SCORE_THR if self.info.score_thr is None else self.info.score_thr
        files = {folder.resolve().name: str(self.labels_for(folder, threshold)) for folder in self.folders}
        if len(files) < len(self.folders):
            raise UserError(
                "Two folders in unlabelled_sets have the same name, so `repeats` could not tell them apart: rename one."
            )
        keeps_unsure = trait(detector(self.runner), "takes_partial_labels")
        labelled = {"files": files, "score_thr": threshold, "keep_unsure": keeps_unsure, "classes": self.info.classes}
        if not (datasets := road_datasets(dataloader := deepcopy(dataloader))):
            raise UserError("unlabelled_sets needs an RDD2022Dataset as the training set: use one.")
        datasets[0]["model_labelled"] = labelled
        return dataloader

    def labels_for(self, folder: Path, threshold: float) -> Path:
        """A prediction file in the work folder, made once for this teacher and these images."""
        paths = find_images(folder.resolve()) if folder.is_dir() else []
        if not paths:
            raise UserError(f"unlabelled_sets names {folder}, which holds no image: correct the path.")
        identity = json.dumps([digest_files(self.path), *((str(path), path.stat().st_size) for path in paths)])
        target = Path(
            self.runner.work_dir,
            "teacher_labels",
            f"{folder.resolve().name}-{sha256(identity.encode()).hexdigest()[:8]}.jsonl",
        )
        if is_main_process() and not target.is_file():
            say(self.runner, f"The teacher labels {len(paths):,} images in {folder}.")
            target.parent.mkdir(exist_ok=True)
            write_jsonl(target, self.label(paths, UNSURE_SHARE * threshold))
        barrier()
        return target

    def label(self, paths: list[Path], score_thr: float) -> Iterator[Detections]:
        """Predicts with test-time augmentation and weighted fusion, so that a model can even teach itself."""
        if self.model is None:
            runtime = self.runtime
        else:
            folded = deployed(deepcopy(self.model).cpu())
            runtime = (GPURuntime if get_device() == "cuda" else PyTorchRuntime)(folded, get_device())
        network = Network(str(self.path), runtime, self.info.classes, self.info.img_size)
        settings = Settings(score_thr, self.info.nms_iou, tta=True, fusion="wbf", batch_size=runtime.batch_size)
        results = predict(paths, Detector([network], settings), lambda error: say(self.runner, f"Left out: {error}"))
        return (result.detections for result in results)
