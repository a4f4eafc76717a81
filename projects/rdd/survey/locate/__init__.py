"""Gives what a scan found its place, by the clocks, the tracks and the camera."""
