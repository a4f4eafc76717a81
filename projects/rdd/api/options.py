"""What the functions do alike with their keywords."""

import gc
import os
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal

from rdd.machine import collector_paused

PathLike = str | os.PathLike[str]
ConfigOptions = Mapping[str, Any] | Sequence[str] | None  # by dotted key, or as the command's KEY=VALUE
Tracker = Literal["wandb", "mlflow", "tensorboard"]


def listed(given: PathLike | Sequence[PathLike] | None) -> list[str]:
    """One name stands for a list of one."""
    names = [given] if isinstance(given, str | os.PathLike) else given or ()
    return [os.fspath(name) for name in names]


def load_plugin(imports: Sequence[str]) -> None:
    """Modules live as long as the process, so they are kept from the garbage collector, which mmengine calls often."""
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
    """A run that has saved on Ctrl-C ends its process. In a notebook, only the cell should end."""
    try:
        yield
    except SystemExit as stop:
        if stop.code == 128 + signal.SIGINT:
            raise KeyboardInterrupt from None
        raise
