"""The registries of the `rdd` scope, in the module where mmengine looks for them.

They are empty children of mmyolo's, so that `scope='rdd'` finds whatever mmyolo finds. Components are registered in
`mmengine.registry`: only there do mmyolo's configs and plain mmdet's both see them.
"""

from mmengine.registry import Registry
from mmyolo import registry as mmyolo


def child_of(parent: Registry) -> Registry:
    return Registry(parent.name, parent=parent, scope="rdd")


DATA_SAMPLERS = child_of(mmyolo.DATA_SAMPLERS)
DATASETS = child_of(mmyolo.DATASETS)
HOOKS = child_of(mmyolo.HOOKS)
METRICS = child_of(mmyolo.METRICS)
MODELS = child_of(mmyolo.MODELS)
TASK_UTILS = child_of(mmyolo.TASK_UTILS)
TRANSFORMS = child_of(mmyolo.TRANSFORMS)
VISBACKENDS = child_of(mmyolo.VISBACKENDS)
VISUALIZERS = child_of(mmyolo.VISUALIZERS)
