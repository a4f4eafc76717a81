"""The training loop and its step, the schedule, the optimiser, and hooks that watch and save."""
