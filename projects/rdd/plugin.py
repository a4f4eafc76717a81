"""`import rdd.plugin` patches OpenMMLab and registers every component. Our configs do it through `custom_imports`."""

import rdd.compat  # noqa: I001  (first: mmdet's models cannot be imported without it)

# An `rdd` registry does not trigger its parents' lazy imports.
import mmyolo.datasets
import mmyolo.models  # noqa: F401

import rdd.datasets
import rdd.engine.components
import rdd.evaluation
import rdd.models
import rdd.registry  # noqa: F401
