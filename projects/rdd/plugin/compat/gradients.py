"""mmdet's dense heads detach their scores before decoding, and a heat map needs the gradient of a final score."""

from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch


@contextmanager
def attached_scores() -> Iterator[None]:
    """Keeps the scores' gradients within this block only: a two-stage detector must not train through proposals."""
    from mmdet.models.dense_heads import base_dense_head

    select = base_dense_head.select_single_mlvl
    with patch.object(base_dense_head, "select_single_mlvl", lambda levels, index, **_: select(levels, index, False)):
        yield
