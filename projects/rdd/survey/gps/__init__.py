"""A reader for each source of positions, and the cleaned track."""
