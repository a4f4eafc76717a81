"""Road-damage detection. `import rdd.plugin` registers the OpenMMLab components."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rdd.predictor import Predictor

__all__ = ["Predictor"]


def __getattr__(name: str) -> Any:
    # Lazy, so that `import rdd` is instant.
    if name == "Predictor":
        from rdd.predictor import Predictor

        return Predictor
    raise AttributeError(f"module 'rdd' has no attribute {name!r}")
