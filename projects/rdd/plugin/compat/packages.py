"""`_base_ = 'mmyolo::...'` finds its package with pkg_resources, which setuptools no longer has."""

from importlib.util import find_spec

from mmengine.config import config


def is_installed(package: str) -> bool:
    return find_spec(package) is not None


def get_installed_path(package: str) -> str:
    spec = find_spec(package)
    if spec is None or not spec.submodule_search_locations:
        raise ModuleNotFoundError(package)
    return spec.submodule_search_locations[0]


def apply() -> None:
    config.is_installed = is_installed
    config.get_installed_path = get_installed_path
