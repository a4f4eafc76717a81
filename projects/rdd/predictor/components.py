"""The modules in which users register components of their own: `--import NAME`, or `--import FILE.py`."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path

from rdd.errors import UserError


def find_module(name: str) -> ModuleSpec:
    """A name may also be that of a module in the working folder."""
    folder, dotted = (str(Path(name).resolve().parent), Path(name).stem) if name.endswith(".py") else ("", name)
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        spec = find_spec(dotted)
    except (ImportError, ValueError):
        spec = None
    if spec is None or spec.origin is None or (folder and not Path(name).is_file()):
        raise UserError(f"--import {name} is not a module that Python finds: give its dotted name, or its .py file.")
    if folder and not Path(name).samefile(spec.origin):
        raise UserError(f"--import {name} has the name of the module {spec.origin}: rename it.")
    return spec


def source_files(names: Sequence[str]) -> list[Path]:
    files = []
    for spec in map(find_module, names):
        origin = Path(str(spec.origin))
        files += sorted(origin.parent.rglob("*.py")) if spec.submodule_search_locations else [origin]
    return files


def import_components(names: Sequence[str] | None) -> None:
    for name in ("rdd.plugin", *(find_module(name).name for name in names or ())):
        import_module(name)
