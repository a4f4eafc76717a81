"""OpenMMLab imports libraries for trackers, plots and language models whenever it starts, which takes seconds.

It only calls their functions and sets an item of `rcParams`, so each is imported at its first use instead.
"""

import builtins
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any

LIBRARIES = ("matplotlib", "scipy", "seaborn", "sklearn", "transformers")
IMPORTERS = ("mmdet.", "mmengine.optim.")
# It derives GLIP's layers from transformers' classes, and does without them if the import fails.
SUBCLASSER = "mmdet.models.utils.vlfuse_helper"


class Deferred:
    """Stands for a module, or for something in it."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> "Deferred":
        if name.startswith("_"):
            raise AttributeError(name)
        return Deferred(f"{self._name}.{name}")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return resolve_name(self._name)(*args, **kwargs)

    def __setitem__(self, key: str, value: Any) -> None:
        resolve_name(self._name)[key] = value


@contextmanager
def deferred() -> Iterator[None]:
    """Libraries that are imported already are left alone."""
    stock_import = builtins.__import__
    later = {name for name in LIBRARIES if name not in sys.modules and find_spec(name)}

    def import_later(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        library, importer = name.partition(".")[0], (globals or {}).get("__name__", "")
        if library in later and not level and importer.startswith(IMPORTERS):
            if importer == SUBCLASSER:
                raise ImportError(name)
            return Deferred(name if fromlist else library)
        return stock_import(name, globals, locals, fromlist, level)

    builtins.__import__ = import_later
    try:
        yield
    finally:
        builtins.__import__ = stock_import
