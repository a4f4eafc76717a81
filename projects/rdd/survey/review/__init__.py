"""Corrections, and the training data that they give."""
