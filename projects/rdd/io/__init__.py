"""Readers and writers of images, labels, predictions and model files."""
