"""Silences upstream messages that a user can do nothing about."""

import logging
import warnings

from mmengine.logging import print_log
from mmengine.runner import checkpoint

HARMLESS = (
    "torch.meshgrid: in an upcoming release",  # mmdet's grids want the present default
    "Failed to add .*LocalVisBackend",  # an inferencer has no work folder
)


def print_unless_routine(message: str, logger: object = None, **kwargs: object) -> None:
    """mmengine announces each checkpoint that it reads on standard output, where results go."""
    if not str(message).startswith("Loads checkpoint by"):
        print_log(message, logger, **kwargs)


def apply() -> None:
    for message in HARMLESS:
        warnings.filterwarnings("ignore", message)
    # timm warns that a backbone leaves out the classifier.
    logging.getLogger("timm.models._builder").addFilter(lambda record: "Unexpected keys" not in record.getMessage())
    checkpoint.print_log = print_unless_routine
