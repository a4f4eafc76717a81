"""A run's own `config.py`: writing it, and reading it back as data."""

import ast
import copy
import shutil
import sys
from pathlib import Path
from pprint import pformat
from typing import Any

from mmengine.config import Config

from rdd.errors import UserError
from rdd.io.atomic import write_text
from rdd.plugin.compat.config_links import restore_placeholders, walk
from rdd.plugin.settings.unread import own_modules, source_files
from rdd.plugin.weights.model_config import SCOPES, check_model_config, without_sources

NAME = "config.py"
# Not stored, so that a child config or a test starts a run of its own.
THIS_RUN = ("work_dir", "resume_from", "launcher")
NOT_PLAIN = (SyntaxError, ValueError, TypeError, AttributeError)


def store_config(cfg: Config, folder: Path) -> None:
    """Writes the config with its links as placeholders, so that it can be inherited like any other."""
    root = copy.deepcopy(cfg._cfg_dict)
    restore_placeholders(root)
    settings = {key: value for key, value in root.to_dict().items() if key not in THIS_RUN} | {"resume": False}
    settings["custom_imports"] = {"imports": ["rdd.plugin", *own_modules(cfg)]}
    write_text(folder / NAME, as_source(settings))
    beside = {path.resolve().parent for path in source_files(cfg)} - {folder.resolve()}
    for name in own_modules(cfg):
        path = Path(getattr(sys.modules.get(name), "__file__", None) or ".").resolve()
        if path.suffix == ".py" and path.parent in beside:  # the stored config must find it in its own folder
            shutil.copy(path, folder)


def as_source(settings: dict[str, Any]) -> str:
    return "".join(f"{key} = {pformat(value, width=110)}\n" for key, value in sorted(settings.items()))


def literal(node: ast.expr) -> Any:
    """`ast.literal_eval`, which also takes `dict(name=value)`."""
    match node:
        case ast.Call(func=ast.Name(id="dict"), args=args, keywords=keywords):
            return dict(*map(literal, args), **{str(each.arg): literal(each.value) for each in keywords})
        case ast.Dict(keys=keys, values=values):
            return {ast.literal_eval(key or ""): literal(value) for key, value in zip(keys, values, strict=True)}
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return (list if isinstance(node, ast.List) else tuple)(map(literal, items))
    return ast.literal_eval(node)


def read_settings(path: Path) -> dict[str, Any]:
    """Raises one of NOT_PLAIN for a file that is more than assignments of plain values."""
    lines: list[Any] = ast.parse(path.read_bytes()).body
    return {line.targets[0].id: literal(line.value) for line in lines}


def read_stored(path: Path, named: Config) -> Config:
    """Reads a stored config to use instead of `named`. It runs no code, since the file may come from anyone."""
    try:
        settings = read_settings(path)
        settings["custom_imports"] = named.custom_imports
        check_model_config(without_sources(Config(copy.deepcopy(settings)).model), path)
        for keys, value in walk(settings):
            if keys[-1:] in (("type",), ("constructor",)) and str(value).rpartition(".")[0] not in ("", *SCOPES):
                raise ValueError(f"it names {value}")
    except NOT_PLAIN as error:
        raise UserError(f"{path} is more than plain settings ({error}): to run it, name it as the config.") from error
    return Config(settings, filename=named.filename, cfg_text=" ", format_python_code=False)
