"""Fetching RDD2022."""
