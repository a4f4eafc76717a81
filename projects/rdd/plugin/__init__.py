"""`import rdd.plugin` patches OpenMMLab and registers every component. Our configs do it through `custom_imports`."""

from rdd.plugin import compat  # noqa: I001  (first: mmdet's models cannot be imported without it)

# An `rdd` registry does not trigger its parents' lazy imports.
import mmyolo.datasets
import mmyolo.models

import rdd.registry
from rdd.plugin import dataset, loader, metric, models, sampler, transforms
from rdd.plugin.train import evaluation, loop
from rdd.plugin.train.hooks import checkpoint, loaded, pictures, progress
from rdd.plugin.train.optim import groups, muon
