"""Every patch to OpenMMLab. Importing this package applies them; each module gives its reasons."""

from importlib import import_module

from rdd.plugin.compat import slow_imports

with slow_imports.deferred():
    from rdd.plugin.compat import (
        channels_last,
        checkpoints,
        config_links,
        dataset_wrappers,
        environment,
        mmcv_ops,
        model_zoo,
        noise,
        ssd,
        zoo_detector,
    )

    for _patch in (mmcv_ops, noise, config_links, checkpoints, model_zoo, zoo_detector):  # in this order
        _patch.apply()
    for _patch in (channels_last, dataset_wrappers, environment, ssd):
        _patch.apply()
    import_module("mmdet.visualization")  # which any Runner would import later
