"""Choosing frames, and counting each defect in them once."""
