"""mmdet 3.3's SSD cannot predict: the shared decoder reads a `loss_cls`, which SSD's head does not have."""

from importlib import import_module


def apply() -> None:
    import_module("mmdet.models.dense_heads").SSDHead.loss_cls = None
