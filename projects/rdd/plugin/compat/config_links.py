"""Lets a config say `'${img_size}'` wherever it needs a top-level value.

mmengine fills in a base's variables before a child is read, so a child's `max_epochs = 50` would change nothing.
A config opts in with `links = dict()`. Each link is recorded there, so that it also follows later changes.
"""

import copy
import functools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from mmengine.config import Config, ConfigDict

from rdd.errors import UserError, did_you_mean
from rdd.plugin.compat.config_migration import migrate

PLACEHOLDER = re.compile(r"\$\{(\w+)\}")
Keys = tuple[str | int, ...]
ABSENT = object()


class LinkedDict(ConfigDict):
    """Notices an assignment to a linked key, even of the value that it already has."""

    def __setitem__(self, key: Any, value: Any) -> None:
        vars(self).get("untouched", set()).discard(key)
        super().__setitem__(key, value)


def walk(node: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Every value in nested dicts and lists, with the keys that lead to it."""
    yield keys, node
    if isinstance(node, dict | list):
        for key, child in list(node.items() if isinstance(node, dict) else enumerate(node)):
            yield from walk(child, (*keys, key))


def key_path(key: str) -> Keys:
    return tuple(int(part) if part.isdigit() else part for part in key.split("."))


def look_up(node: Any, keys: Keys) -> Any:
    try:
        for key in keys:
            node = node[key]
    except (KeyError, IndexError, TypeError):
        return ABSENT
    return node


def replaced(node: Any, change: Callable[[Keys, Any], Any], keys: Keys = ()) -> Any:
    """Applies `change` to every value, from the top down. Dicts and lists change in place; tuples are rebuilt."""
    node = change(keys, node)
    if isinstance(node, tuple):
        return tuple(replaced(child, change, (*keys, index)) for index, child in enumerate(node))
    for key in list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        if (*keys, key) != ("links",):
            node[key] = replaced(node[key], change, (*keys, key))
    return node


def assigned_targets(root: dict[str, Any]) -> list[Keys]:
    """The targets that have been given a value of their own since they were last filled in."""
    return [
        tuple(keys)
        for link in root["links"].values()
        for keys in link["targets"]
        if look_up(root, keys) != link["value"]
        or keys[-1] not in getattr(look_up(root, keys[:-1]), "__dict__", {}).get("untouched", keys[-1:])
    ]


def restore_placeholders(root: dict[str, Any], assigned: Iterable[Keys] = ()) -> None:
    """Undoes `resolve_links`. A link is dropped if its value, or anything inside it, was set directly."""
    assigned = [*assigned, *assigned_targets(root)]
    intact = {
        tuple(keys): name
        for name, link in root["links"].items()
        for keys in link["targets"]
        if not any(each[: len(keys)] == tuple(keys) for each in assigned)
    }
    replaced(root, lambda keys, value: f"${{{intact[keys]}}}" if keys in intact else value)
    root["links"] = {}


def resolve_links(root: dict[str, Any], assigned: Iterable[Keys] = ()) -> None:
    restore_placeholders(root, assigned)
    migrate(root)
    sources = {"num_classes": len(root.get("classes", ()))} | copy.deepcopy(dict(root))
    targets: dict[str, list[Keys]] = {}

    def fill(keys: Keys, value: Any) -> Any:
        while isinstance(value, str) and (match := PLACEHOLDER.fullmatch(value)):
            if (name := match[1]) not in sources:
                raise UserError(f"The config links to ${{{name}}}, which it does not set.{did_you_mean(name, root)}")
            if any(keys[: len(outer)] == outer for outer in [(name,), *targets.get(name, ())]):
                raise UserError(f"The config's `{name}` links to itself: give it a value.")
            targets.setdefault(name, []).append(keys)
            value = ConfigDict(value=copy.deepcopy(sources[name])).value
        return value

    replaced(root, fill)
    root["links"] = {
        name: dict(value=copy.deepcopy(look_up(root, places[0])), targets=places) for name, places in targets.items()
    }
    for keys in (keys for places in targets.values() for keys in places if keys[1:]):
        if isinstance(parent := look_up(root, keys[:-1]), ConfigDict):
            object.__setattr__(parent, "__class__", LinkedDict)
            vars(parent).setdefault("untouched", set()).add(keys[-1])


def follows_links(cfg: Any) -> bool:
    return isinstance(cfg, Config) and isinstance(cfg.get("links"), dict)


def overridden(cfg: Config) -> frozenset[str]:
    """The keys that were set after the file was read, as flags are."""
    return vars(cfg).get("_overridden", frozenset())


def is_overridden(cfg: Config, key: str) -> bool:
    return any(f"{key}.".startswith(f"{each}.") for each in overridden(cfg))


def then_resolve(method: Callable[..., None], keys_set: Callable[..., Any]) -> Callable[..., None]:
    @functools.wraps(method)
    def wrapper(cfg: Config, *args: Any, **kwargs: Any) -> None:
        # Find these first, because merging copies the dicts that record assignments.
        assigned = assigned_targets(cfg._cfg_dict) if "_cfg_dict" in vars(cfg) and follows_links(cfg) else []
        method(cfg, *args, **kwargs)
        if follows_links(cfg):
            keys = keys_set(*args, **kwargs)
            if isinstance(keys, dict):
                assigned += [(*key_path(key), *inner) for key, value in keys.items() for inner, _ in walk(value)]
            resolve_links(cfg._cfg_dict, assigned)
            vars(cfg)["_overridden"] = overridden(cfg) | frozenset(keys)

    return wrapper


def apply() -> None:
    # Not `fromfile`: it is already running when `custom_imports` loads this module.
    Config.__init__ = then_resolve(Config.__init__, lambda *args, **kwargs: ())
    Config.merge_from_dict = then_resolve(Config.merge_from_dict, lambda options, *args, **kwargs: options)
    Config.__setattr__ = then_resolve(Config.__setattr__, lambda name, value: [name])
    Config.__setitem__ = then_resolve(Config.__setitem__, lambda name, value: [name])
