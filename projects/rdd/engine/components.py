"""Importing this module registers the engine's hooks, loops and optimiser parts."""

from rdd.engine import loops, muon, optim
from rdd.engine.hooks import anchors, checkpoint, ema, pictures, progress, schedule, start

__all__ = ["anchors", "checkpoint", "ema", "loops", "muon", "optim", "pictures", "progress", "schedule", "start"]
