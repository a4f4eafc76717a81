"""Every patch to OpenMMLab. Importing this package applies them; each module gives its reasons."""

from rdd.plugin.compat import checkpoints, config_links, mmcv_ops, model_zoo, noise

for _patch in (mmcv_ops, noise, config_links, checkpoints, model_zoo):
    _patch.apply()
