"""Silences upstream messages that a user can do nothing about."""

import logging
import warnings

HARMLESS = (
    "torch.meshgrid: in an upcoming release",  # mmdet's grids want the present default
    "Failed to add .*LocalVisBackend",  # an inferencer has no work folder
    "Detected call of `scheduler.step..` before",  # it watches a step of the wrapper, which would wait for the device
    "`torch.cuda.amp.autocast.args...*is deprecated",  # in mmdet's layers
    "Multi-processing start method `None`",  # which asks for the platform's own
)


def apply() -> None:
    for message in HARMLESS:
        warnings.filterwarnings("ignore", message)
    # timm warns that a backbone leaves out the classifier.
    logging.getLogger("timm.models._builder").addFilter(lambda record: "Unexpected keys" not in record.getMessage())
