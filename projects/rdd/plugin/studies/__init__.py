"""`rdd study` and `rdd compare`: many runs, and their table."""
