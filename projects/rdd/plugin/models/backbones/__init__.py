"""Backbones beside mmyolo's own."""
