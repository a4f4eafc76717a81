"""Saving, loading, fitting and importing weights."""
