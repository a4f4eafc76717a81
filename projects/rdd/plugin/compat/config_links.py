"""Lets a config say `'${img_size}'` wherever it needs a top-level value.

mmengine bakes a base's variables in before a child is read, so a child's `max_epochs = 50` would change nothing.
A config opts in with `links = dict()`. Each link is recorded there, so that a dumped config still follows.
"""

import copy
import functools
import re
from collections.abc import Callable, Iterator
from typing import Any

from mmengine.config import Config

from rdd.errors import UserError, did_you_mean

PLACEHOLDER = re.compile(r"\$\{(\w+)\}")
Keys = tuple[str | int, ...]
ABSENT = object()


def walk(node: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Every value in nested dicts and lists, with the keys that lead to it."""
    yield keys, node
    if isinstance(node, dict | list):
        for key, child in list(node.items() if isinstance(node, dict) else enumerate(node)):
            yield from walk(child, (*keys, key))


def look_up(node: Any, keys: Keys) -> Any:
    try:
        for key in keys:
            node = node[key]
    except (KeyError, IndexError, TypeError):
        return ABSENT
    return node


def resolve_links(root: dict[str, Any]) -> None:
    if not isinstance(root.get("links"), dict):
        return
    targets: dict[str, list[Keys]] = {}
    for name, link in root["links"].items():
        # A target that no longer holds the linked value was set directly, and keeps what it was given.
        targets[name] = [tuple(keys) for keys in link["targets"] if look_up(root, keys) == link["value"]]
    for keys, value in walk(root):
        if isinstance(value, str) and (match := PLACEHOLDER.fullmatch(value)):
            targets.setdefault(match[1], []).append(keys)
    for name, places in targets.items():
        if name not in root:
            raise UserError(f"The config links to ${{{name}}}, which it does not set.{did_you_mean(name, root)}")
        for keys in places:
            look_up(root, keys[:-1])[keys[-1]] = copy.deepcopy(root[name])
    root["links"] = {name: dict(value=copy.deepcopy(root[name]), targets=places) for name, places in targets.items()}


def follows_links(cfg: Any) -> bool:
    return isinstance(cfg, Config) and isinstance(cfg.get("links"), dict)


def overridden(cfg: Config) -> frozenset[str]:
    """The keys that were set after the file was read, as flags are."""
    return vars(cfg).get("_overridden", frozenset())


def then_resolve(method: Callable[..., None], keys_set: Callable[..., Any]) -> Callable[..., None]:
    @functools.wraps(method)
    def wrapper(cfg: Config, *args: Any, **kwargs: Any) -> None:
        method(cfg, *args, **kwargs)
        if follows_links(cfg):
            resolve_links(cfg._cfg_dict)
            vars(cfg)["_overridden"] = overridden(cfg) | frozenset(keys_set(*args, **kwargs))

    return wrapper


def apply() -> None:
    # Not `fromfile`: it is already running when `custom_imports` loads this module.
    Config.__init__ = then_resolve(Config.__init__, lambda *args, **kwargs: ())
    Config.merge_from_dict = then_resolve(Config.merge_from_dict, lambda options, *args, **kwargs: options)
    Config.__setattr__ = then_resolve(Config.__setattr__, lambda name, value: [name])
    Config.__setitem__ = then_resolve(Config.__setitem__, lambda name, value: [name])
