"""Clips, photos and their clocks."""
