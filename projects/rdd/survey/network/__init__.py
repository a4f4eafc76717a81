"""The network of `--roads`: reading it, forming its streets, and matching a drive to it."""
