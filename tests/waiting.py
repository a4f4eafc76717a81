"""What would stall a GPU, seen on any device."""

from collections import Counter

import torch
from torch.utils._python_dispatch import TorchDispatchMode

WAITING = {"_local_scalar_dense", "item", "nonzero", "masked_select", "_unique2", "unique_dim", "bincount", "equal"}
WAITING |= {"lift_fresh"}  # a tensor made of Python numbers has to be uploaded


class Waits(TorchDispatchMode):
    """Counts the calls that make a host wait for its GPU."""

    def __init__(self):
        super().__init__()
        self.calls = Counter()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        name = function.overloadpacket.__name__
        masks = name.startswith("index") and isinstance(args[1], list | tuple)
        if name in WAITING or (masks and any(each is not None and each.dtype == torch.bool for each in args[1])):
            self.calls[name] += 1

        return function(*args, **kwargs or {})
