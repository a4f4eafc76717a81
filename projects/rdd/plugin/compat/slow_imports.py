"""mmdet imports libraries for trackers, plots and rare heads whenever it starts, which takes over a second.

It only calls their functions and sets an item of `rcParams`, so each is imported at its first use instead.
"""

import builtins
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any

LIBRARIES = ("matplotlib", "scipy", "seaborn", "sklearn")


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
    """For the import statements of mmdet alone."""
    stock_import, installed = builtins.__import__, set(filter(find_spec, LIBRARIES))

    def import_later(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        library = name.partition(".")[0]
        if library in installed and not level and (globals or {}).get("__name__", "").startswith("mmdet."):
            return Deferred(name if fromlist else library)
        return stock_import(name, globals, locals, fromlist, level)

    builtins.__import__ = import_later
    try:
        yield
    finally:
        builtins.__import__ = stock_import
