"""Road-damage detection. `import rdd.plugin` registers the OpenMMLab components."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rdd.api import compare, export, study, test, train
    from rdd.predictor import Predictor

__version__ = "0.3.0"
__all__ = ["Predictor", "compare", "export", "study", "test", "train"]


def __getattr__(name: str) -> Any:
    # Lazy, so that `import rdd` is instant.
    if name in __all__:
        return getattr(import_module("rdd.predictor" if name == "Predictor" else "rdd.api"), name)
    raise AttributeError(f"module 'rdd' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
