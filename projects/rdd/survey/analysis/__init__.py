"""Defects, stretches, streets and change: pure functions of what a survey holds."""
