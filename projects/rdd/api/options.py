"""Keyword handling that the public functions share."""

import gc
import os
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rdd.machine import collector_paused

PathLike = str | os.PathLike[str]
ConfigOptions = Mapping[str, Any] | Sequence[str] | None  # {"dotted.key": value}, or ["KEY=VALUE"]


def listed(given: PathLike | Sequence[PathLike] | None) -> list[str]:
    """The paths as a list of strings. A single path gives a list of one, and None an empty list."""
    names = [given] if isinstance(given, str | os.PathLike) else given or ()
    return [os.fspath(name) for name in names]


def load_plugin(imports: Sequence[str]) -> None:
    """Imports the plug-in and the user's modules.

    Their objects are frozen, so that the garbage collections which mmengine often starts skip them.
    """
    from rdd.predictor.components import import_components

    is_first = "rdd.plugin" not in sys.modules
    with collector_paused():
        import_components(imports)
        if is_first:
            gc.freeze()


def config_options(cfg_options: ConfigOptions, flags: Mapping[str, Any]) -> dict[str, Any]:
    """`cfg_options` and the flags that were given, as changes to the config."""
    from rdd.plugin.settings.reading import parse_options

    options = dict(cfg_options) if isinstance(cfg_options, Mapping) else parse_options(listed(cfg_options))
    options |= {key: value for key, value in flags.items() if value is not None}
    return {key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in options.items()}


def precision_of(amp: bool | None) -> str | None:
    return None if amp is None else "auto" if amp else "fp32"


@contextmanager
def interruptible() -> Iterator[None]:
    """Turns a run's exit after Ctrl-C into KeyboardInterrupt, so that a notebook's kernel keeps running."""
    try:
        yield
    except SystemExit as stop:
        if stop.code == 128 + signal.SIGINT:
            raise KeyboardInterrupt from None
        raise
