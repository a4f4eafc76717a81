"""The network of `--roads`: reading it, and matching a drive to it."""
