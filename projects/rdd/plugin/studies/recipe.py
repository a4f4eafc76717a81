"""What decides a run's result, as its folder records it."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any

from rdd.io.cache import digest_files
from rdd.plugin.compat.config_links import walk
from rdd.plugin.settings.stored import NAME, NOT_PLAIN, THIS_RUN, read_settings
from rdd.scoring.comparing.runs import Training

# These do not affect the result. `links` only repeats the values of other settings.
INCIDENTAL = {*THIS_RUN, "resume", "experiment_name", "links", "workers", "cache_dir"}
INCIDENTAL_ANYWHERE = {"num_workers", "persistent_workers", "pin_memory"}


def read_recipe(folder: Path) -> dict[str, Any]:
    """Each setting by its dotted name, and a digest of each module of the user's that was copied there."""
    settings = {
        ".".join(map(str, keys)): value
        for keys, value in walk(read_settings(folder / NAME))
        if not isinstance(value, dict | list) and keys[0] not in INCIDENTAL and keys[-1] not in INCIDENTAL_ANYWHERE
    }
    return settings | {path.name: digest_files(path)[:8] for path in folder.glob("*.py") if path.name != NAME}


def training_of(folder: Path) -> Training:
    """Identifies how a run was trained. A run without a plain config is equal to no other."""
    try:
        recipe = read_recipe(folder)
    except (OSError, *NOT_PLAIN):
        return Training(folder)
    seed, country = recipe.pop("randomness.seed", None), recipe.pop("val_country", None)
    number, count = recipe.pop("fold", None) or (recipe.pop("fold.0", None), recipe.pop("fold.1", None))
    text = json.dumps([recipe, count, country is None], sort_keys=True, default=repr)
    return Training(sha256(text.encode()).hexdigest(), seed, country or number)
