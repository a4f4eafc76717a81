"""Hooks that watch a run and save it. None changes what is learnt."""
