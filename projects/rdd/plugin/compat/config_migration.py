"""Migrates configs written for release 0.1: work folders' `config.py`, and users' own.

In that release, hooks drove mmengine's stock loop. Their settings now belong to our loop.
"""

import re
from typing import Any

MOVED_HOOK = re.compile(r"^default_hooks\.(?=(schedule|ema)\b)")
LOOP_SETTINGS = ("schedule", "ema", "precision", "max_hours", "compile_network")


def migrated_key(key: str) -> str:
    """The current name of a key in `--cfg-options`, or in a checkpoint's flags."""
    return MOVED_HOOK.sub("", key)


def migrate(root: dict[str, Any]) -> None:
    """Migrates a config in place. Its links must still be placeholders."""
    hooks, loop = root.get("default_hooks") or {}, root.get("train_cfg") or {}
    if hooks.pop("start", None) and loop:  # only a whole config of that release has this hook
        loop.update({name: f"${{{name}}}" for name in LOOP_SETTINGS})
        hooks["loaded"] = {"type": "LoadedWeightsHook"}
        root["optim_wrapper"]["type"] = "OptimWrapper"
        root["optim_wrapper"].pop("precision", None)
        root["env_cfg"]["mp_cfg"]["mp_start_method"] = None
        root.setdefault("ema", None)
    if loop.get("type") == "EpochBasedTrainLoop" and "schedule" in loop:
        loop["type"] = "RDDTrainLoop"
    for name in ("schedule", "ema"):
        if name in hooks:
            given = hooks.pop(name)
            root[name] = None if given is None else {**(root.get(name) or {}), **given}
            for key in ("type", "_delete_") if given else ():
                root[name].pop(key, None)
    if (hours := (root.get("schedule") or {}).pop("max_hours", "${max_hours}")) != "${max_hours}":
        root["max_hours"] = hours
    if "min_share" in (anchors := hooks.pop("anchors", None) or {}):
        root["model"]["bbox_head"]["min_matched_share"] = anchors["min_share"]
