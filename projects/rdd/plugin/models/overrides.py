"""Finds the methods that a user's subclass overrides. Our fast paths are valid only for unchanged classes."""

from collections.abc import Collection
from functools import cache
from inspect import isdatadescriptor, isroutine

KNOWN_PACKAGES = {"rdd", "mmyolo", "mmdet", "mmcv", "mmengine", "timm", "torch", "builtins", "abc", "typing"}


def is_known(cls: type) -> bool:
    return cls.__module__.partition(".")[0] in KNOWN_PACKAGES


def known_base(cls: type) -> type:
    return next(filter(is_known, cls.__mro__))


@cache
def own_methods(cls: type) -> frozenset[str]:
    """The names of the methods that users' classes define, in this class or in its bases."""
    members = (item for base in cls.__mro__ if not is_known(base) for item in vars(base).items())
    names = (name for name, member in members if isroutine(member) or isdatadescriptor(member))
    return frozenset(names) - {"__dict__", "__weakref__"}


def overrides(part: object, apart_from: Collection[str] = ()) -> list[str]:
    """The methods of its known base class that a part overrides. `__init__` does not count."""
    cls: type = type(part)
    base = known_base(cls)
    return sorted(name for name in own_methods(cls) - {"__init__", *apart_from} if hasattr(base, name))
