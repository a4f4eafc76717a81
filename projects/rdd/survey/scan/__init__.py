"""Chooses frames, runs the detector on them and follows each damage. It knows no map."""
