"""Layers and losses that any family can use."""
